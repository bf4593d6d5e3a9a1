import { get } from "../api.js";
import { h, show } from "../dom.js";
import { conversation, findingsCard, scoresCard } from "../exchange.js";
import { moment, number, plural, words } from "../format.js";
import { labelling, lastLabel } from "../labelling.js";
import { conversationHref, identityLink } from "../listing.js";
import { headline, outcomeBadges, remarks, statements } from "../outcomes.js";
import { sanctionView } from "../sanctions.js";
import { prose } from "../text.js";
import { badge, card, empty, may, pasteAdvice, yamlBox } from "../widgets.js";

export async function event(parameters, status) {
  const path = `events/${encodeURIComponent(parameters.id)}`;
  const { event, passages, explanation } = await get(path);
  const sanctions = (event.sanctions ?? []).map((sanction) => sanctionView(sanction, status.now));
  return {
    ...(await labelling(event, parameters, status)),
    section: parameters.queue ? "review" : "events",
    title: explanation.find(({ rule }) => rule)?.rule ?? headline(event) ?? "Exchange",
    badges: [
      outcomeBadges(event),
      remarks(event),
      event.alike > 1 && badge("accent", `Same text in ${plural(event.alike, "event")}`),
    ],
    tools: parameters.queue && lastLabel(event.request_id),
    content: h(
      ".split",
      h(
        ".stack",
        card("What happened", null, statements(explanation), sanctions.length > 0 && h(".padded", sanctions)),
        event.review === "wrong" && may(status, "review") && fixCard(path),
        passages ? conversation(passages, event) : card(null, null, textless(event, status)),
      ),
      h(".stack", findingsCard(event), scoresCard(event.scores, status.tenants[event.tenant]), details(event)),
    ),
  };
}

function textless(event, status) {
  if (event.resent)
    return empty(
      "Seen before",
      "The client sent this history again. Its text is kept with the event that first had it.",
    );
  if (!event.review) return empty("No text", "Text is stored only when a rule finds something.");
  if (!may(status, "review")) return empty("No text", "Reading it needs the role “review”.");
  return empty("No text", "It has expired, or this tenant keeps none.");
}

/** It fills in later, since each exception is tried on recorded events. */
function fixCard(path) {
  const body = h(".padded.stack.fixes", h("p.note", "Trying exceptions on recorded events…"));
  const offer = ({ title, yaml, changes, labelled_right: right, is_partial: isPartial }, at) =>
    h(
      "details",
      { open: at === 0 },
      h("summary", at === 0 ? "Narrowest: " : "Wider: ", prose(title)),
      h(
        "p",
        `It would change ${isPartial ? "at least " : ""}${plural(changes, "recorded event")}. `,
        right > 0 && h("span.problem", `${number(right)} of them ${right === 1 ? "is" : "are"} labelled right.`),
      ),
      yamlBox(yaml),
    );
  get(`${path}/exceptions`).then(({ file, exceptions }) =>
    show(
      body,
      exceptions.length
        ? [pasteAdvice(file), exceptions.map(offer)]
        : h("p.note", "No exception fits this hit. Change the setting that caused it."),
    ),
  );
  return card("Fix this false alarm", null, body);
}

function details(event) {
  const ms = (value) => value != null && `${number(+value.toPrecision(3))} ms`;
  const facts = {
    ended: moment(event.time),
    request: h("span.mono", event.request_id),
    tenant: event.tenant,
    identity: event.identity && [identityLink(event), event.shared_key && " (an API key, not a named user)"],
    conversation: event.conversation != null && h("a", { href: conversationHref(event) }, "Read as one timeline"),
    API: `${event.api}, HTTP ${event.status}`,
    model: event.model,
    ...Object.fromEntries(Object.entries(event.timings).map(([layer, value]) => [`${words(layer)} time`, ms(value)])),
    duration: ms(event.duration_ms),
    "held back": ms(event.hold_ms),
    "extra calls": event.extra_calls,
    sessions: event.session_degraded && "local state only: Redis was away",
    error: event.error,
  };
  const row = ([name, value]) => (value ? [h("dt", name), h("dd", value)] : null);
  return card("Details", null, h("dl.facts", Object.entries(facts).map(row)));
}
