// Charts drawn with plain boxes, so that they stretch with the page and their text does not.

import { h } from "./dom.js";

const TICKS = [4, 3, 2, 1, 0];

/** The least round number, from `largest` up, whose quarters are round too. */
function ceiling(largest) {
  const unit = 10 ** Math.floor(Math.log10(largest / 4));
  return 4 * unit * [1, 2, 2.5, 5, 10].find((step) => 4 * unit * step >= largest);
}

/** Each bar is a list of {kind, value, title, link}, stacked from the bottom. `labels` are spread along the base. */
export function barChart(bars, { labels, format, least, logarithmic = false, overlay = [] }) {
  const total = (bar) => bar.reduce((sum, { value }) => sum + (value || 0), 0);
  const largest = Math.max(least, ...bars.map(total));
  const decades = Math.ceil(Math.log10(largest));
  // On a logarithmic scale, a count of 1 stands a step above the base.
  const share = (value) => (logarithmic ? (Math.log10(value) + 1) / (decades + 1) : value / ceiling(largest));
  const ticks = logarithmic
    ? [...Array.from({ length: decades + 1 }, (_, step) => 10 ** (decades - step)), 0]
    : TICKS.map((step) => (ceiling(largest) * step) / 4);

  const part = ({ kind, value, title, link }) =>
    value > 0 &&
    h(`${link ? "a" : ""}.fill.${kind}`, { title, href: link, style: { height: `${share(value) * 100}%` } });
  const column = (bar) => h(".bar", bar.map(part));
  const label = ([at, text]) => h("span", { style: { left: `${at * 100}%` } }, text);
  return h(
    ".chart",
    h(
      ".ticks",
      ticks.map((tick) => h("div", h("span", format(tick)))),
    ),
    h(".plot", bars.map(column), overlay),
    h(".labels", labels.map(label)),
  );
}

export function legend(kinds) {
  return h(
    ".legend",
    Object.entries(kinds).map(([kind, label]) => h("span", h(`i.swatch.${kind}`), label)),
  );
}
