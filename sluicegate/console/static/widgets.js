// Small pieces that several pages share.

import { h, svg } from "./dom.js";
import { number } from "./format.js";
import { change } from "./navigation.js";

const ICONS = {
  overview: "M4 20V10M10 20V4M16 20v-7M22 20H2",
  review: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  events: "M8 6h13M8 12h13M8 18h13M3.5 6h.1M3.5 12h.1M3.5 18h.1",
  thresholds: "M3 7h9M16 7h5M3 17h4M11 17h10M14 4v6M9 14v6",
  try: "M4 5h16v14H4zM8 10l3 2-3 2M13 15h3",
};
const OUTCOMES = { blocked: "Blocked", would_block: "Would block", flagged: "Flagged", clean: "Clean" };

export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24" }, svg("path", { d: ICONS[name] }));
export const badge = (kind, label = OUTCOMES[kind]) => h(`span.badge.${kind}`, label);
export const empty = (title, advice) => h(".empty", h("strong", title), h("p", advice));

export function outcome({ action, enforced, unscanned, mode, resent }) {
  if (resent) return badge("neutral", "Seen before");
  if (action === "block") return badge(enforced ? "blocked" : "would_block");
  if (action === "flag") return badge("flagged", enforced ? "Redacted" : "Flagged");
  return unscanned || mode === "off" ? badge("neutral", "Unscanned") : badge("clean");
}

export function card(title, aside, ...content) {
  return h("section.card", title && h("header", h("h2", title), aside && h(".aside", aside)), content);
}

export function stat(label, value, note, kind) {
  const heading = h(".label", kind && h(`i.swatch.${kind}`), label);
  return h(".card.stat", heading, h(".value", typeof value === "number" ? number(value) : value), h(".note", note));
}

/** `columns` are headings; one that starts with # is of numbers. */
export function table(columns, rows) {
  const heading = (name) => (name.startsWith("#") ? h("th.number", name.slice(1)) : h("th", name));
  return h(".scroll", h("table", h("thead", h("tr", columns.map(heading))), h("tbody", rows)));
}

export function meter(share, kind = "accent") {
  return h(".meter", h(`.fill.${kind}`, { style: { width: `${share * 100}%` } }));
}

/** Buttons that set a parameter of the page. `options` maps each value to its label. */
export function tabs(parameter, options, chosen) {
  const button = ([value, label]) =>
    h("button", { "aria-pressed": String(value === chosen), onclick: () => change({ [parameter]: value }) }, label);
  return h(".tabs", { role: "group", "aria-label": parameter }, Object.entries(options).map(button));
}

export const periodTabs = (period) => tabs("period", { "1h": "1 h", "24h": "24 h", "7d": "7 d", "30d": "30 d" }, period);

/** `everyone` labels the choice of no tenant, on pages that allow it. */
export function tenantPicker(status, chosen, everyone) {
  const names = new Set([...Object.keys(status.tenants), chosen].filter(Boolean));
  const options = [...names].map((name) => h("option", { value: name, selected: name === chosen }, name));
  const onchange = (event) => change({ tenant: event.target.value });
  return h("select", { "aria-label": "Tenant", onchange }, everyone && h("option", { value: "" }, everyone), options);
}

export function toast(message) {
  document.querySelector(".toast")?.remove();
  const note = document.body.appendChild(h(".toast", { role: "status" }, message));
  setTimeout(() => note.remove(), 4000);
}
