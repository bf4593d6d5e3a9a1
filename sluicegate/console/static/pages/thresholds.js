import { get } from "../api.js";
import { barChart } from "../charts.js";
import { h, show } from "../dom.js";
import { compact, number, percent, plural, sum } from "../format.js";
import { card, empty, pasteAdvice, periodTabs, stat, tabs, tenantPicker, yamlBox } from "../widgets.js";

const LABELS = [0, 20, 40, 60, 80, 100].map((bin) => [bin / 101, (bin / 100).toFixed(1)]);
const [FLAGGED, REMOVED, BLOCKED] = [1, 2, 3];

export async function thresholds({ tenant, period = "24h", stage = "input" }, status) {
  tenant ??= Object.keys(status.tenants)[0];
  const scores = await get("scores", { tenant, period, stage });
  const levels = status.tenants[tenant]?.[stage];
  const nothing = empty("No scores in this period", "Send this tenant some traffic, in log mode if you like.");
  return {
    title: "Thresholds",
    tools: [
      tenantPicker(status, tenant),
      tabs("stage", { input: "Prompts", output: "Answers" }, stage),
      periodTabs(period),
    ],
    content: levels && scores.cells.length ? explorer(scores, levels) : card(null, null, nothing),
  };
}

/** Scores are counted in hundredths, and so are the thresholds here. */
function explorer({ cells, limited, file, yaml: template }, levels) {
  const now = { flag: Math.round(levels.flag * 100), block: Math.round(levels.block * 100) };
  const chosen = { ...now };
  const [stats, chart, yaml] = [h(".stats"), h("div"), h("div")];
  const [sliders, readouts] = [{}, {}];

  const move = (name, value) => {
    chosen[name] = value;
    if (chosen.flag > chosen.block) chosen.flag = chosen.block = value;
    draw();
  };
  const slider = (name, label, kind) => {
    const oninput = ({ target }) => move(name, target.valueAsNumber);
    sliders[name] = h(`input.${kind}`, { type: "range", min: 0, max: 100, "aria-label": label, oninput });
    return h("label.slider", h("span", label, (readouts[name] = h("b.number"))), sliders[name]);
  };
  const draw = () => {
    for (const name in chosen) {
      sliders[name].value = chosen[name];
      show(readouts[name], (chosen[name] / 100).toFixed(2));
    }
    show(stats, effects(cells, chosen));
    show(chart, histogram(cells, chosen, now));
    show(
      yaml,
      yamlBox(template.replace(/(flag|block): (?:FLAG|BLOCK)$/gm, (_, name) => `${name}: ${chosen[name] / 100}`)),
    );
  };

  const controls = [slider("flag", "Flag from", "flagged"), slider("block", "Block from", "would_block")];
  const counted = `${limited ? "The newest " : ""}${plural(count(cells), "exchange")}, on a log scale`;
  const advice =
    "Tool results, exact filters and session rules don't go by these thresholds, and are counted as recorded.";
  draw();
  return [
    stats,
    card("Recorded scores", counted, chart, h(".sliders", controls)),
    card("Policy", advice, h(".padded", pasteAdvice(file), yaml)),
  ];
}

const count = (cells, holds = () => true) => sum(cells.filter(holds).map((cell) => cell.count));

function effects(cells, { flag, block }) {
  const level = (cell) =>
    Math.max(cell.floor, cell.blocks_at >= block ? cell.reach : cell.flags_at >= flag ? FLAGGED : 0);
  const compared = (some, wanted) => {
    const [chosen, recorded] = [level, (cell) => cell.recorded].map((of) => count(some, (cell) => of(cell) === wanted));
    const difference = `${number(Math.abs(chosen - recorded))} ${chosen > recorded ? "more" : "fewer"} than recorded`;
    return [chosen, chosen === recorded ? "as recorded" : difference];
  };
  const ofAll = (label, wanted, kind) => {
    const [value, versus] = compared(cells, wanted);
    return stat(label, value, { note: `${percent(value, count(cells))}, ${versus}`, kind });
  };
  const ofLabelled = (label, review) => {
    const some = cells.filter((cell) => cell.review === review);
    const [value, note] = compared(some, BLOCKED);
    return some.length
      ? stat(label, `${number(value)} of ${number(count(some))}`, { note })
      : stat(label, "–", { note: "none labelled yet" });
  };
  return [
    ofAll("Would block", BLOCKED, "would_block"),
    ofAll("Would remove", REMOVED, "would_remove"),
    ofAll("Would flag", FLAGGED, "flagged"),
    ofLabelled("Confirmed hits blocked", "right"),
    ofLabelled("False alarms blocked", "wrong"),
  ];
}

function histogram(cells, chosen, now) {
  const kind = (bin) => (bin >= chosen.block ? "would_block" : bin >= chosen.flag ? "flagged" : "accent");
  const bars = Array.from({ length: 101 }, (_, bin) => {
    const value = count(cells, (cell) => cell.blocks_at === bin);
    return [{ kind: kind(bin), value, title: `${(bin / 100).toFixed(2)}: ${plural(value, "exchange")}` }];
  });
  const line = ([name, bin]) => h(".rule-line", { style: { left: `${bin / 1.01}%` } }, h("span", name));
  return barChart(bars, {
    labels: LABELS,
    format: compact,
    least: 10,
    logarithmic: true,
    overlay: Object.entries(now).map(line),
  });
}
