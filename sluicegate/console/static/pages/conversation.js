import { get } from "../api.js";
import { h } from "../dom.js";
import { conversation } from "../exchange.js";
import { moment, plural } from "../format.js";
import { identityLink } from "../listing.js";
import { href } from "../navigation.js";
import { HITS, outcomeBadge, outcomeBadges, statements } from "../outcomes.js";
import { badge, card, empty } from "../widgets.js";

export async function timeline({ of: tenant, identity, conversation: id }) {
  const thread = { tenant, identity, conversation: id };
  const { exchanges, limited } = await get("conversation", thread);
  const steps = [];
  for (const exchange of exchanges) {
    const last = steps.at(-1);
    last && likeness(last[0]) === likeness(exchange) ? last.push(exchange) : steps.push([exchange]);
  }
  return {
    section: "people",
    title: "Conversation",
    badges: [badge("neutral", tenant), identityLink(thread)],
    tools: h(
      "a",
      { href: href("events", thread) },
      `${limited ? "The newest " : ""}${plural(exchanges.length, "exchange")}`,
    ),
    content: steps.length
      ? h("ol.timeline", steps.map(stepView))
      : card(null, null, empty("No events", "Nothing of this conversation is recorded.")),
  };
}

/** Exchanges in a row that are alike make one step. */
const likeness = ({ event }) => event.group ?? event.outcome;

function stepView(run) {
  const [{ event, passages, explanation }] = run;
  const [isHit, last] = [event.outcome in HITS, run.at(-1).event];
  const { tenant, identity, conversation: id } = event;
  const link =
    isHit || run.length === 1
      ? href("event", { id: event.request_id })
      : href("events", { tenant, identity, conversation: id, since: event.time, before: last.time + 0.001 });
  const heading = h(
    ".line",
    isHit ? outcomeBadges(event) : outcomeBadge(event.outcome),
    h("a", { href: link }, plural(run.length, "exchange")),
    h("span.note", moment(event.time), run.length > 1 && ` to ${moment(last.time)}`),
  );
  const news = explanation.filter(({ is_repeat: isRepeat }) => !isRepeat);
  return h(
    `li.stack.${event.outcome}`,
    heading,
    isHit && card(null, null, statements(news)),
    passages && conversation(passages, event),
  );
}
