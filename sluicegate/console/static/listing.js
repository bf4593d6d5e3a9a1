// A page of events as a table.

import { downloadCsv, get } from "./api.js";
import { h } from "./dom.js";
import { moment, number, plural } from "./format.js";
import { change, href } from "./navigation.js";
import { headline, outcomeBadges, remarks } from "./outcomes.js";
import { visible } from "./text.js";
import { badge, clickableRow, table } from "./widgets.js";

const PAGE_ROWS = 50;

export const exportButton = (selection) => h("button", { onclick: () => downloadCsv(selection) }, "Export CSV");

export function identityLink({ tenant, identity }) {
  return identity && h("a.mono", { href: href("identity", { of: tenant, identity }) }, identity.slice(0, 8));
}

export const conversationHref = ({ tenant, identity, conversation }) =>
  href("conversation", { of: tenant, identity, conversation });

/** `walk` has the queue and the filters that the rows belong to, so that an event's page can go through them. */
export function eventTable(events, walk = {}) {
  const row = (event) => {
    const link = href("event", { id: event.request_id, ...walk });
    const [before, match, after] = (event.preview ?? []).map(visible);
    const summary = h(
      "td.wide",
      h(
        ".line",
        h("a.rule", { href: link }, headline(event) ?? event.error ?? event.request_id),
        event.alike > 1 && badge("accent", plural(event.alike, "event")),
        event.status >= 400 && badge("neutral", `HTTP ${event.status}`),
        remarks(event),
      ),
      event.preview && h(".preview", { dir: "auto" }, before, h("b", match), after),
    );
    return clickableRow(
      link,
      h("td", h(".line", outcomeBadges(event))),
      summary,
      h("td.name", event.tenant),
      h("td", identityLink(event)),
      h("td", event.conversation != null && h("a", { href: conversationHref(event) }, "Conversation")),
      h("td.note", moment(event.time)),
    );
  };
  return table(["Outcome", "Event", "Tenant", "Identity", "", "Time"], events.map(row));
}

/** One page of the list `name` in the reply from `path`, with the buttons that turn it. */
export async function loadPage(path, selection, from = 0, name = "events") {
  const offset = Number(from);
  const reply = await get(path, { ...selection, offset, limit: PAGE_ROWS + 1 });
  const [rows, hasMore] = [reply[name].slice(0, PAGE_ROWS), reply[name].length > PAGE_ROWS];
  const turn = (label, by, disabled) =>
    h("button", { disabled, onclick: () => change({ offset: Math.max(0, offset + by) }) }, label);
  const pager =
    (offset > 0 || hasMore) &&
    h(
      "footer.pager",
      h("span.note", `${number(offset + 1)} to ${number(offset + rows.length)}`),
      turn("Previous", -PAGE_ROWS, offset === 0),
      turn("Next", PAGE_ROWS, !hasMore),
    );
  return { ...reply, [name]: rows, pager };
}
