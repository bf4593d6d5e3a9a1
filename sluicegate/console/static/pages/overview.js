import { get } from "../api.js";
import { barChart, legend } from "../charts.js";
import { h } from "../dom.js";
import { clock, compact, day, moment, number, percent, plural, sum } from "../format.js";
import { endWalk } from "../labelling.js";
import { eventTable } from "../listing.js";
import { href } from "../navigation.js";
import { HITS, OUTCOMES } from "../outcomes.js";
import { asOf, badge, card, empty, periodTabs, stat, table, tenantPicker } from "../widgets.js";

const FIRST_IN_QUEUE = 3;
const OTHERS = {
  upstream_error: "Upstream errors",
  unknown_key: "Unknown keys",
  rejected: "Bad requests",
  failed: "Sluicegate failed",
  unscanned: "Unscanned",
  off: "Not checked",
};

export async function overview({ tenant, period = "24h" }, status) {
  const [traffic, queue] = await Promise.all([
    get("traffic", { tenant, period }),
    get("queue", { tenant, limit: FIRST_IN_QUEUE }),
  ]);
  endWalk();
  const found = (filters) => href("events", { period, ...filters });
  const total = (name) => sum(traffic.series.map((bar) => bar[name]));
  const tile = ([outcome, label]) =>
    stat(label, total(outcome), {
      note: percent(total(outcome), total("total")),
      kind: outcome,
      link: found({ outcome }),
    });
  // A request with an unknown key is no tenant's.
  const others = Object.entries(OTHERS).filter(
    ([name]) => name !== "unknown_key" || (status.operator.sees_all && !tenant),
  );
  const reviewAll = h("a", { href: href("review") }, `Review ${plural(queue.reviews.open, "item")}`);
  return {
    title: "Overview",
    isLive: true,
    badges: h("span.note", `Policy loaded ${moment(status.policy.loaded)}`),
    tools: [asOf(status), tenantPicker(status, tenant, "All tenants"), periodTabs(period)],
    content: [
      h(
        ".stats",
        stat("Requests", total("total"), { note: `${number(total("clean"))} clean`, link: found() }),
        Object.entries(HITS).map(tile),
      ),
      h(".stats.minor", others.map(tile)),
      total("total")
        ? [charts(traffic), h(".halves", tenantsCard(traffic.tenants, status, found), rulesCard(traffic.rules, found))]
        : card(null, null, empty("No traffic in this period", "Point a client's base_url at the proxy port.")),
      queue.events.length > 0 && card("First in the queue", reviewAll, eventTable(queue.events, { queue: "open" })),
    ],
  };
}

function charts({ series, step }) {
  const when = step > 3600 ? day : clock;
  const every = Math.ceil(series.length / 5);
  const labels = series
    .map((bar, at) => [(at + 0.5) / series.length, when(bar.start)])
    .filter((_, at) => at % every === 1);
  const part = (bar, kind, value, text, outcome) => ({
    kind,
    value,
    title: `${day(bar.start)}, ${clock(bar.start)}: ${text}`,
    link: href("events", { since: bar.start, before: bar.start + step, outcome }),
  });
  const volume = series.map((bar) => [part(bar, "accent", bar.total, plural(bar.total, "request"))]);
  const share = (bar, name) =>
    part(bar, name, bar[name] / bar.total, `${number(bar[name])} ${OUTCOMES[name].toLowerCase()}`, name);
  const rates = series.map((bar) => Object.keys(HITS).map((name) => share(bar, name)));
  return h(
    ".halves",
    card("Requests", null, barChart(volume, { labels, format: compact, least: 4 })),
    card(
      "Share of requests",
      legend(HITS),
      barChart(rates, { labels, format: (rate) => percent(rate, 1), least: 0.004 }),
    ),
  );
}

const countCell = (count, link) => h("td.number", count ? h("a", { href: link }, number(count)) : h("span.note", "0"));

/** The kinds of hit that some row has. Blocks, removals and flags are always there. */
const hitColumns = (rows) =>
  Object.keys(HITS).filter((name) => !name.startsWith("would") || rows.some((row) => row[name]));

function tenantsCard(tenants, status, found) {
  const columns = hitColumns(tenants);
  const row = ({ tenant, ...counts }) => {
    const mode = status.tenants[tenant]?.mode;
    return h(
      "tr",
      h(
        "td.wide",
        h(
          ".line",
          h("a", { href: found({ tenant }) }, tenant),
          mode && badge(mode === "block" ? "accent" : "neutral", mode),
        ),
      ),
      countCell(counts.total, found({ tenant })),
      columns.map((outcome) => countCell(counts[outcome], found({ tenant, outcome }))),
    );
  };
  return card(
    "Tenants",
    null,
    h(".capped", table(["Tenant", "#Requests", ...columns.map((name) => `#${HITS[name]}`)], tenants.map(row))),
  );
}

function rulesCard(rules, found) {
  const columns = hitColumns(rules);
  const row = ({ rule, ...counts }) =>
    h(
      "tr",
      h("td.wide", h("a.mono", { href: found({ rule }) }, rule)),
      columns.map((outcome) => countCell(counts[outcome], found({ rule, outcome }))),
      countCell(counts.wrong, found({ rule, review: "wrong" })),
    );
  const list = h(
    ".capped",
    table(["Rule", ...columns.map((name) => `#${HITS[name]}`), "#False alarms"], rules.map(row)),
  );
  return card("Busiest rules", null, rules.length ? list : empty("Nothing flagged", "No rule fired in this period."));
}
