// Going through the queue. The walk and the labels given are kept in the tab, so that a reload loses neither.

import { get, send } from "./api.js";
import { h } from "./dom.js";
import { filtersOf, selectionOf } from "./filters.js";
import { number, plural } from "./format.js";
import { go, here, href, reload } from "./navigation.js";
import { VERDICTS } from "./outcomes.js";
import { recall, remember } from "./session.js";
import { keyButton, may, toast } from "./widgets.js";

const QUEUE_WINDOW = 1000;
const MOST_UNDOS = 50;

const labelsGiven = () => recall("labels") ?? [];
const put = (id, label) => send("PUT", `events/${encodeURIComponent(id)}/review`, {}, { group: true, ...label });

export const endWalk = () => remember("walk", null);

/** The queue as it stood when the walk began. Labelled events keep their place, so that K can go back to one. */
async function placeOf(event, parameters) {
  const isIt = ({ group }) => group === event.group;
  if (!recall("walk")?.groups.some(isIt)) {
    const selection = { ...selectionOf(parameters), review: parameters.queue, limit: QUEUE_WINDOW, previews: "false" };
    const { events, reviews } = await get("queue", selection);
    remember("walk", {
      groups: events.map(({ request_id: id, group }) => ({ id, group })),
      total: reviews[parameters.queue],
    });
  }
  const { groups, total } = recall("walk");
  return { groups, total, at: groups.findIndex(isIt) };
}

export async function undo() {
  const labels = labelsGiven();
  const last = labels.pop();
  if (!last) return toast("There is no label to undo.");
  remember("labels", labels);
  const { events } = await put(last.parameters.id, { review: last.was, stamp: last.stamp });
  toast(events ? `Label taken back from ${plural(events, "event")}` : "That label has since been changed.");
  go("event", { tenant: null, ...last.parameters });
}

export const undoButton = () => keyButton("Undo", "u", undo, { disabled: !labelsGiven().length });

/** After W, the next event is on show, so the last one's fix is a link away. */
export function lastLabel(id) {
  const last = labelsGiven().at(-1);
  if (last?.review !== "wrong" || last.parameters.id === id) return null;
  return h(
    "p.note",
    "You last labelled a false alarm. ",
    h("a", { href: href("event", last.parameters) }, "See its fix"),
  );
}

/** The bar and the keys of an event's page. Every button is always there, so that none moves. */
export async function labelling(event, parameters, status) {
  const { queue } = parameters;
  const { groups, total, at } = queue && event.review ? await placeOf(event, parameters) : { at: -1 };
  let isBusy = false;
  const once = (action) => async () => {
    if (isBusy) return;
    isBusy = true;
    await action().catch((error) => {
      isBusy = false;
      throw error;
    });
  };
  const step = (by) => {
    const next = groups[at + by];
    next ? go("event", { ...parameters, id: next.id }) : go("review", { ...filtersOf(parameters), review: queue });
  };
  const label = (review) => async () => {
    const { events, stamp } = await put(event.request_id, { review });
    const given = { parameters: here().parameters, review, was: event.review, stamp };
    remember("labels", [...labelsGiven(), given].slice(-MOST_UNDOS));
    toast(review === "open" ? "Label removed" : `${VERDICTS[review]}: ${plural(events, "event")}`);
    at >= 0 && review !== "open" ? step(1) : reload();
  };
  const toggle = (review) => once(label(at < 0 && event.review === review ? "open" : review));

  const keys = {
    ...(at >= 0 && { j: () => step(1), k: () => step(-1) }),
    ...(event.review && may(status, "review") && { r: toggle("right"), w: toggle("wrong"), u: once(undo) }),
  };
  const verdict = (review, key) =>
    keyButton(VERDICTS[review], key, keys[key], { "aria-pressed": String(event.review === review) });
  const toolbar =
    (keys.j || keys.r) &&
    h(
      ".toolbar.pinned",
      keys.j &&
        h(
          ".line",
          keyButton("Previous", "k", keys.k),
          keyButton("Next", "j", keys.j),
          h("span.place", `${number(at + 1)} of ${number(total)}`),
        ),
      keys.r && h(".line", verdict("right", "r"), verdict("wrong", "w"), undoButton()),
    );
  return { keys, toolbar };
}
