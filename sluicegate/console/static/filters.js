// The filter bar of Events and Review. Its fields are the URL's parameters, and the API's.

import { h } from "./dom.js";
import { localTime } from "./format.js";
import { change, here, href } from "./navigation.js";
import { OUTCOMES, STAGES } from "./outcomes.js";
import { may } from "./widgets.js";

const PERIODS = {
  "1h": "Last hour",
  today: "Today",
  "24h": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
};
const NAMES = [
  ...["words", "user", "request_id", "tenant", "outcome", "stage", "rule", "model"],
  ...["period", "since", "before", "identity", "conversation"],
];

let isOpen = matchMedia("(width >= 700px)").matches;

export const filtersOf = (parameters) =>
  Object.fromEntries(NAMES.filter((name) => parameters[name]).map((name) => [name, parameters[name]]));

/** As the API takes them. The day starts at the viewer's midnight. */
export function selectionOf(parameters) {
  const filters = filtersOf(parameters);
  return filters.period === "today"
    ? { ...filters, period: null, since: new Date().setHours(0, 0, 0, 0) / 1000 }
    : filters;
}

/** `events` are those on the page, whose rules and models are suggested. */
export function filterBar(parameters, status, events) {
  const filters = filtersOf(parameters);
  const field = (label, control) => h("label", h("span.note", label), control);
  const text = (name, label, suggestions = []) => {
    const list = h(
      "datalist",
      { id: `${name}-list` },
      [...new Set(suggestions)].filter(Boolean).map((value) => h("option", { value })),
    );
    return [
      field(label, h("input", { type: "search", name, value: filters[name], list: list.id, autocomplete: "off" })),
      list,
    ];
  };
  const choice = (name, label, options) => {
    const all = Object.entries({ ...(filters[name] && { [filters[name]]: filters[name] }), ...options });
    const option = ([value, shown]) => h("option", { value, selected: value === filters[name] }, shown);
    return field(label, h("select", { name, "aria-label": label, onchange: apply }, [["", "Any"], ...all].map(option)));
  };
  const time = (name, label) =>
    field(label, h("input", { type: "datetime-local", name, step: 1, value: localTime(filters[name]) }));

  function apply(cause) {
    cause.preventDefault();
    const chosen = Object.fromEntries(new FormData(form));
    for (const name of ["since", "before"]) chosen[name] &&= new Date(chosen[name]).getTime() / 1000;
    if (chosen.period !== (filters.period ?? "")) chosen.since = chosen.before = null;
    else if (chosen.since || chosen.before) chosen.period = null;
    // An id names one event, which the other filters could only hide.
    const isNewId = chosen.request_id && chosen.request_id !== filters.request_id;
    change(
      isNewId ? { ...Object.fromEntries(NAMES.map((name) => [name, null])), request_id: chosen.request_id } : chosen,
    );
  }

  const count = Object.keys(filters).length;
  const form = h(
    "form.filters",
    { onsubmit: apply, role: "search" },
    may(status, "review") && text("words", "Words in kept text"),
    text("user", "End user"),
    text("request_id", "Request id"),
    text(
      "rule",
      "Rule",
      events.map(({ rule }) => rule),
    ),
    text(
      "model",
      "Model",
      events.map(({ model }) => model),
    ),
    choice("tenant", "Tenant", Object.fromEntries(Object.keys(status.tenants).map((name) => [name, name]))),
    choice("outcome", "Outcome", OUTCOMES),
    choice("stage", "Stage", STAGES),
    choice("period", "Time", PERIODS),
    time("since", "From"),
    time("before", "Until"),
    h(
      ".line",
      h("button.primary", "Search"),
      count > 0 && h("a", { href: href(here().page, { tenant: null }) }, "Clear"),
    ),
  );
  const within = filters.identity && ` · one ${filters.conversation ? "conversation" : "identity"}`;
  const summary = h("summary", { "aria-label": "Filters" }, "Filters", count > 0 && h("span.count", count), within);
  return h("details.card", { open: isOpen, ontoggle: ({ target }) => (isOpen = target.open) }, summary, form);
}
