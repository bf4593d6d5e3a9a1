// Small pieces that several pages share.

import { h, svg } from "./dom.js";
import { clock, number } from "./format.js";
import { change } from "./navigation.js";

const ICONS = {
  overview: "M4 20V10M10 20V4M16 20v-7M22 20H2",
  review: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  events: "M8 6h13M8 12h13M8 18h13M3.5 6h.1M3.5 12h.1M3.5 18h.1",
  thresholds: "M3 7h9M16 7h5M3 17h4M11 17h10M14 4v6M9 14v6",
  people: "M12 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8M4 21c0-8 16-8 16 0",
  audit: "M6 3h12v18H6zM9 8h6M9 12h6M9 16h3",
  try: "M4 5h16v14H4zM8 10l3 2-3 2M13 15h3",
};
const ROLES = ["view", "review", "admin"];

export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24" }, svg("path", { d: ICONS[name] }));
export const badge = (kind, label) => h(`span.badge.${kind}`, label);
export const empty = (title, advice, role) => h(".empty", { role }, h("strong", title), h("p", advice));
export const may = (status, role) => ROLES.indexOf(status?.operator.role ?? "view") >= ROLES.indexOf(role);
export const asOf = ({ now }) => h("span.note", `As of ${clock(now, true)}`);

/** The second click of a double one would land on the next page. */
export function keyButton(label, key, action, attributes = {}) {
  return h(
    "button",
    { onclick: ({ detail }) => detail < 2 && action(), ...attributes },
    label,
    h("kbd", key.toUpperCase()),
  );
}

export function card(title, aside, ...content) {
  return h("section.card", title && h("header", h("h2", title), aside && h(".aside", aside)), content);
}

export function stat(label, value, { note, kind, link }) {
  const heading = h(".label", kind && h(`i.swatch.${kind}`), label);
  const shown = typeof value === "number" ? number(value) : value;
  return h(`${link ? "a" : ""}.card.stat`, { href: link }, heading, h(".value", shown), h(".note", note));
}

/** `columns` are headings; one that starts with # is of numbers. On a phone, each number shows its own heading. */
export function table(columns, rows) {
  const heading = (name) => (name.startsWith("#") ? h("th.number", name.slice(1)) : h("th", name));
  for (const row of rows)
    columns.forEach((name, at) => name.startsWith("#") && row.cells[at].setAttribute("data-label", name.slice(1)));
  return h(".scroll", h("table", h("thead", h("tr", columns.map(heading))), h("tbody", rows)));
}

/** For the mouse. One of the cells has the same link, for the keyboard. */
export function clickableRow(link, ...cells) {
  return h("tr.clickable", { onclick: ({ target }) => target.closest("a") || location.assign(link) }, cells);
}

export function pasteAdvice(file) {
  return h(
    "p.note",
    file
      ? ["Paste this, as it is, at the end of ", h("code", file), "."]
      : "Save this as a file, and start the server with --policy FILE.",
  );
}

export function yamlBox(yaml) {
  const text = h("pre.text", yaml);
  // Without HTTPS a page may not write to the clipboard, but the text can still be selected.
  const onclick = () => {
    getSelection().selectAllChildren(text);
    navigator.clipboard?.writeText(yaml).then(() => toast("Copied"));
  };
  return h(".yaml", text, h("button", { onclick }, navigator.clipboard ? "Copy" : "Select"));
}

export function meter(share, kind = "accent") {
  return h(".meter", h(`.fill.${kind}`, { style: { width: `${share * 100}%` } }));
}

/** Buttons that set a parameter of the page. `options` maps each value to its label. */
export function tabs(parameter, options, chosen) {
  const button = ([value, label]) =>
    h(
      "button",
      {
        name: `${parameter} ${value}`,
        "aria-pressed": String(value === chosen),
        onclick: () => change({ [parameter]: value }),
      },
      label,
    );
  return h(".tabs", { role: "group", "aria-label": parameter }, Object.entries(options).map(button));
}

export const periodTabs = (period) =>
  tabs("period", { "1h": "1 h", "24h": "24 h", "7d": "7 d", "30d": "30 d" }, period);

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
