import { get } from "../api.js";
import { h } from "../dom.js";
import { identityLink } from "../listing.js";
import { liftButton, sanctionView } from "../sanctions.js";
import { asOf, card, empty, table, tenantPicker } from "../widgets.js";

export async function people({ tenant }, status) {
  const { people, limited, degraded } = await get("people", { tenant });
  const row = (person) =>
    h(
      "tr",
      h("td", identityLink(person)),
      h("td.name", person.tenant),
      h(
        "td.wide",
        person.sanctions.map((sanction) => sanctionView(sanction, status.now)),
      ),
      h("td", liftButton(person, person.sanctions, status)),
    );
  const list = people.length
    ? table(["Identity", "Tenant", "By which rule, and until when", ""], people.map(row))
    : empty("Nobody", "No session rule is blocking or tightening anyone now.");
  const advice = `${limited ? "Only the newest are listed. " : ""}Names are never stored. To find someone by name, search Events.`;
  return {
    title: "People",
    isLive: true,
    tools: [asOf(status), tenantPicker(status, tenant, "All tenants")],
    content: [
      degraded && h(".banner", "The session store is away, so this is only what this machine knows."),
      card("Blocked or tightened now", advice, list),
    ],
  };
}
