// Blocks and tightenings of an end user.

import { send } from "./api.js";
import { h } from "./dom.js";
import { duration, moment } from "./format.js";
import { reload } from "./navigation.js";
import { badge, may, toast } from "./widgets.js";

export function sanctionView({ rule, until, tighten_by: by, enforced }, now) {
  const [kind, label] =
    by == null ? [enforced ? "blocked" : "would_block", "Blocked"] : ["flagged", `Tightened by ${by}`];
  const end = until > now ? `until ${moment(until)}, in ${duration(until - now)}` : `until ${moment(until)}`;
  return h(
    ".line.sanction",
    badge(kind, enforced ? label : `Would be ${label.toLowerCase()}`),
    h("code", rule),
    h("span.note", end),
  );
}

export function liftButton({ tenant, identity }, sanctions, status) {
  const isBlocked = sanctions.some(({ tighten_by: by }) => by == null);
  const onclick = async () => {
    await send("DELETE", "identity/block", { tenant, identity });
    toast(isBlocked ? "Unblocked" : "Lifted");
    reload();
  };
  const label = isBlocked ? "Unblock" : "Lift";
  return (
    sanctions.length > 0 &&
    may(status, "admin") &&
    h("button", { onclick, "aria-label": `${label} ${identity.slice(0, 8)}` }, label)
  );
}
