import { h } from "../dom.js";
import { moment, words } from "../format.js";
import { loadPage } from "../listing.js";
import { card, empty, table } from "../widgets.js";

export async function audit({ offset }) {
  const { entries, pager } = await loadPage("audit", {}, offset, "entries");
  const row = ({ time, operator, address, action, tenant, subject }) =>
    h(
      "tr",
      h("td.note", moment(time)),
      h("td.name", operator),
      h("td", h("b", words(action))),
      h("td.name", tenant),
      h("td.wide", subject),
      h("td.mono", address),
    );
  const list = entries.length
    ? table(["Time", "Operator", "Action", "Tenant", "Of what", "Address"], entries.map(row))
    : empty(
        "Nothing yet",
        "Reading text, exporting, labelling, unblocking, erasing and failed sign-ins are listed here.",
      );
  return { title: "Audit log", content: card(null, null, list, pager) };
}
