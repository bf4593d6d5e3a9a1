import { get, send } from "../api.js";
import { h } from "../dom.js";
import { conversation, findingsCard, scoresCard } from "../exchange.js";
import { moment, number, ruleName, words } from "../format.js";
import { VERDICTS, identityLink, isSilentSuccess } from "../listing.js";
import { go, here, reload } from "../navigation.js";
import { badge, card, empty, outcome, toast } from "../widgets.js";

const QUEUE_WINDOW = 1000;

// The queue as it stood when the walk began. Labelled events keep their place, so that K can go back to one.
let walk = [];
addEventListener("hashchange", () => {
  if (here().page !== "event") walk = [];
});

export async function event({ id, queue, tenant }, status) {
  const path = `events/${encodeURIComponent(id)}`;
  const { event, passages } = await get(path);
  if (queue && !walk.includes(id)) {
    const { events } = await get("events", { tenant, review: queue, limit: QUEUE_WINDOW });
    walk = events.map((queued) => queued.request_id);
  }
  const place = queue ? walk.indexOf(id) : -1;
  const step = (by) => {
    const next = walk[place + by];
    if (place >= 0) next ? go("event", { id: next, queue }) : go("review", { review: queue });
  };
  const label = async (review) => {
    if (!event.review) return;
    await send("PUT", `${path}/review`, {}, { review });
    toast(review === "open" ? "Label removed" : `Labelled: ${VERDICTS[review].toLowerCase()}`);
    place >= 0 && review !== "open" ? step(1) : reload();
  };
  const keys = { r: () => label("right"), w: () => label("wrong"), u: () => label("open"), j: () => step(1), k: () => step(-1) };
  const button = (text, key, pressed) =>
    h("button", { onclick: keys[key], "aria-pressed": pressed?.toString() }, text, h("kbd", key.toUpperCase()));

  const [strongest] = event.findings;
  const textless = event.resent
    ? empty("Seen before", "The client sent this history again. Its text is kept with the event that first had it.")
    : event.review
    ? empty("No text", "It has expired, or this tenant keeps none.")
    : empty("Scores only", "The text of a clean exchange is never stored.");
  return {
    section: queue ? "review" : "events",
    title: strongest ? ruleName(strongest) : "Exchange",
    badges: [outcome(event), isSilentSuccess(event) && badge("silent", "Clean prompt, flagged answer")],
    tools: [
      place >= 0 && h(".tabs", button("Previous", "k"), button("Next", "j")),
      event.review && [
        button(VERDICTS.right, "r", event.review === "right"),
        button(VERDICTS.wrong, "w", event.review === "wrong"),
        event.review !== "open" && button("Undo", "u"),
      ],
    ],
    content: h(
      ".split",
      passages ? conversation(passages, event) : card(null, null, textless),
      h(".stack", findingsCard(event), scoresCard(event.scores, status.tenants[event.tenant]), details(event)),
    ),
    keys,
  };
}

function details(event) {
  const ms = (value) => value != null && `${number(+value.toPrecision(3))} ms`;
  const facts = {
    ended: moment(event.time),
    request: h("span.mono", event.request_id),
    tenant: event.tenant,
    mode: event.mode,
    identity: identityLink(event),
    API: `${event.api}, HTTP ${event.status}`,
    model: event.model,
    ...Object.fromEntries(Object.entries(event.timings).map(([layer, value]) => [`${words(layer)} time`, ms(value)])),
    duration: ms(event.duration_ms),
    "held back": ms(event.hold_ms),
    "extra calls": event.extra_calls,
    unscanned: event.unscanned?.join("; "),
    sessions: event.session_degraded && "local state only: Redis was away",
    error: event.error,
  };
  const row = ([name, value]) => (value ? [h("dt", name), h("dd", value)] : null);
  return card("Details", null, h("dl.facts", Object.entries(facts).map(row)));
}
