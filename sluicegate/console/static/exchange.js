// One exchange in full, for the event page and the try box.

import { h } from "./dom.js";
import { number, plural, ruleName, words } from "./format.js";
import { marked, visible } from "./text.js";
import { card, meter } from "./widgets.js";

const ROLES = { definition: "tool definition", tool: "tool result", content: "answer", arguments: "tool call" };
const KINDS = { block: "would_block", redact: "flagged", flag: "flagged", allow: "neutral" };
const STAGES = { input: "prompt", output: "answer" };
const FOLDED_FROM = 1500;

export function conversation(passages, { findings, enforced, effects, redacted = [] }) {
  const first = passages.find(({ stage }) => stage === "input")?.index;
  const shown = passages.filter(({ text, length }) => text || length);
  const calls = shown.filter(({ stage }) => stage === "call");
  const isSourceOf = (call) => (passage) => passage.stage === "input" && passage.index === call.source;
  const callView = (call) => {
    const done = !call.stopped ? "flagged" : effects?.tools?.enforced ? "stopped" : "block mode stops it";
    const asked = shown.some(isSourceOf(call)) ? ": the marked passage above asked for it" : "";
    const heading = h("summary", h("span.role", "tool call"), h("span.note", done + asked));
    return h("details.message.call", { open: true }, heading, h(".text", visible(call.text)));
  };
  const message = (passage) => {
    // A finding about a tool call points at the message that asked for it.
    const isOwn = ({ stage, index }) =>
      stage === "tools" ? isSourceOf({ source: index })(passage) : stage === passage.stage && (index ?? 0) === passage.index;
    const replaced = passage.stage === "input" && redacted.includes(passage.index);
    const wasCut = effects ? effects.output?.enforced : enforced;
    return [passageView(passage, findings.filter(isOwn), wasCut, replaced), calls.filter((call) => isSourceOf(call)(passage)).map(callView)];
  };
  return h(
    ".conversation",
    first > 0 && h("p.note", "Earlier messages were too many to keep."),
    shown.filter(({ stage }) => stage !== "call").map(message),
    calls.filter((call) => !shown.some(isSourceOf(call))).map(callView),
  );
}

function passageView(passage, findings, enforced, replaced) {
  const { stage, role, text, offset = 0, cut_at: cutAt, decodings = [] } = passage;
  const kept = Array.from(text).length;
  const { length = kept } = passage;
  const cutLabel = `${enforced ? "Cut" : "Block mode cuts"} here, after ${plural(cutAt ?? 0, "character")}`;
  const heading = h(
    "summary",
    h("span.role", ROLES[role] ?? role),
    replaced && h("span.note", "text was removed"),
    h("span.note.length", plural(length, "character")),
  );
  const excerpt = kept ? `Only characters ${number(offset + 1)} to ${number(offset + kept)} were kept.` : "Not kept.";
  const decoded = ({ name, text }) =>
    h(".decoded", h(".label", `Decoded: ${name.replaceAll(">", " → ")}`), h(".text", visible(text)));
  return h(
    `details.message.${stage}`,
    { open: findings.length > 0 || kept < FOLDED_FROM },
    heading,
    kept < length && h("p.note", excerpt),
    h(".text", marked(passage, findings, cutLabel)),
    decodings.map(decoded),
  );
}

export function findingsCard({ findings, findings_omitted: omitted = 0 }) {
  const rules = Map.groupBy(findings, (finding) => `${finding.stage} ${ruleName(finding)}`);
  const row = (same) => {
    const [{ stage, score, action, view }] = same;
    const facts = [stage, action === "allow" ? "evidence" : action, view && `in ${view}`, same[1] && `×${same.length}`];
    return h(
      "li",
      h(`i.swatch.${KINDS[action]}`),
      h("div", h("code", ruleName(same[0])), h(".note", facts.filter(Boolean).join(" · "))),
      h("span.number", score.toFixed(2)),
    );
  };
  const list = findings.length ? h("ul.findings", [...rules.values()].map(row)) : h("p.note.padded", "None.");
  return card("Findings", omitted > 0 && `${number(omitted)} more not kept`, list);
}

/** `levels` are the tenant's thresholds for each stage, which colour the bars. */
export function scoresCard(scores, levels) {
  const row = ([layer, score]) => {
    const { flag, block } = levels?.[layer] ?? levels?.input ?? {};
    const kind = score >= block ? "would_block" : score >= flag ? "flagged" : "accent";
    return [h(layer in STAGES ? "dt.total" : "dt", STAGES[layer] ?? words(layer)), h("dd.gauge", meter(score, kind), h("span.number", score.toFixed(2)))];
  };
  const layers = Object.entries(scores).sort(([a], [b]) => (b in STAGES) - (a in STAGES));
  return layers.length > 0 && card("Score by layer", null, h("dl.facts", layers.map(row)));
}
