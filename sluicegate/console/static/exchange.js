// One exchange in full, for the event page and the try box.

import { h, show } from "./dom.js";
import { number, plural, ruleName, words } from "./format.js";
import { marked } from "./text.js";
import { badge, card, meter } from "./widgets.js";

const ROLES = { definition: "tool definition", tool: "tool result", content: "answer", arguments: "tool call" };
const KINDS = { block: "would_block", redact: "removed", flag: "flagged", allow: "neutral" };
const TOTALS = { input: "request", output: "answer" };
const LAYERS = { ...TOTALS, prompt: "without data" };
const FOLDED_FROM = 1500; // characters
const FOLDED_RUN = 3;

const isSourceOf = (passage, index) => passage.stage === "input" && passage.index === index;

/** A finding about a tool call points at the message that asked for it. */
const isIn =
  (passage) =>
  ({ stage, index }) =>
    stage === "tools" ? isSourceOf(passage, index) : stage === passage.stage && (index ?? 0) === passage.index;

export function conversation(passages, event) {
  const shown = passages.filter(({ text, length }) => text || length);
  const [calls, texts] = [true, false].map((isCall) => shown.filter(({ stage }) => (stage === "call") === isCall));
  const askedBy = (passage) => calls.filter((call) => isSourceOf(passage, call.source));
  const unasked = calls.filter((call) => !texts.some((passage) => isSourceOf(passage, call.source)));
  // A stopped call's own view has its name and arguments already.
  const isOfCall = ({ role, text, cut_at: cutAt }) =>
    calls.some(
      (call) =>
        call.stopped &&
        (role === "arguments" ? cutAt === 0 : role === "other" && call.text.startsWith(`${text.trim()}(`)),
    );
  const isRepeat = (passage) => isOfCall(passage) && !event.findings.some(isIn(passage));
  return h(
    ".conversation",
    folded(
      texts.filter((passage) => !isRepeat(passage)),
      (passage) => passage.stage === "output" || passage.removed || event.findings.some(isIn(passage)),
      (passage) => [passageView(passage, event), askedBy(passage).map((call) => callView(call, event, true))],
    ),
    unasked.map((call) => callView(call, event, false)),
  );
}

/** A long run of messages that don't matter is folded, but for the one that leads to what does. */
function folded(passages, matters, view) {
  const runs = [[]];
  passages.forEach((passage, at) => {
    const next = passages[at + 1];
    matters(passage) || !next || matters(next) ? runs.push([passage], []) : runs.at(-1).push(passage);
  });
  const fold = (run) => {
    const content = h(".conversation");
    const ontoggle = () => show(content, run.map(view));
    return h("details.fold", { ontoggle }, h("summary", `${plural(run.length, "message")} with no finding`), content);
  };
  return runs.map((run) => (run.length < FOLDED_RUN ? run.map(view) : fold(run)));
}

/** A long text scrolls in its own box, which starts at the first finding. */
function scrolledToMark(box) {
  requestAnimationFrame(() => {
    const first = box.querySelector("mark.exact, .change, .cut") ?? box.querySelector("mark");
    box.scrollTop = first ? first.offsetTop - box.clientHeight / 4 : 0;
  });
  return box;
}

function callView(call, { effects }, hasSource) {
  const [kind, label, fate] = !call.stopped
    ? ["flagged", "Flagged", "The client got this call."]
    : effects?.tools?.enforced
      ? ["blocked", "Stopped", "The client got nothing of this call."]
      : ["would_block", "Would stop", "The client got this call."];
  return h(
    `section.message.call.${kind}`,
    h("header", h("span.role", "tool call"), badge(kind, label)),
    h(".text", marked(call, [], {})),
    h("p.note", hasSource && "The marked passage above asked for it. ", fate),
  );
}

function passageView(passage, { findings, effects, redacted = [] }) {
  const { stage, role, index, text, offset = 0, cut_at: cutAt, removed, decodings = [] } = passage;
  const own = findings.filter(isIn(passage));
  const kept = Array.from(text).length;
  const { length = kept } = passage;
  // A text with no hit of its own has a cut only where it was really withheld.
  const wasCut = effects?.output?.enforced || !own.some(({ action }) => action === "block" || action === "redact");
  const isUnknown = effects?.output?.enforced === null;
  const labels = {
    wasCut,
    cut: wasCut
      ? `Cut here: the client got ${plural(cutAt ?? 0, "character")}`
      : `Block mode would cut here${isUnknown ? "" : ". The client got all of it"}`,
    redaction: wasCut
      ? { label: "Redacted", reader: "The client got", instead: "[redacted]" }
      : { label: "Would redact" },
  };
  const heading = h(
    "summary",
    h("span.role", ROLES[role] ?? role),
    stage === "input" && (removed || redacted.includes(index)) && badge("removed", "Text removed"),
    h("span.note.length", plural(length, "character")),
  );
  const excerpt = kept ? `Only characters ${number(offset + 1)} to ${number(offset + kept)} were kept.` : "Not kept.";
  const decoded = (view) =>
    h(".decoded", h(".label", `Decoded: ${view.name.replaceAll(">", " → ")}`), h(".text", marked(view, [], {})));
  return h(
    `details.message.${stage}`,
    { open: own.length > 0 || kept < FOLDED_FROM },
    heading,
    kept < length && h("p.note", excerpt),
    scrolledToMark(h(".text", marked(passage, own, labels))),
    decodings.map(decoded),
  );
}

export function findingsCard({ findings, findings_omitted: omitted = 0 }) {
  const rules = Map.groupBy(findings, (finding) => `${finding.stage} ${ruleName(finding)}`);
  const row = (same) => {
    const [{ stage, filter, score, action, view, threshold, resent, category }] = same;
    const facts = [
      stage,
      action === "allow" ? "evidence" : action,
      threshold != null && `from ${threshold.toFixed(2)}`,
      filter === "topic" && category && `nearest: ${category}`,
      view && `in ${view}`,
      resent && "seen before",
      same[1] && `×${same.length}`,
    ];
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
    return [
      h(layer in TOTALS ? "dt.total" : "dt", LAYERS[layer] ?? words(layer)),
      h("dd.gauge", meter(score, kind), h("span.number", score.toFixed(2))),
    ];
  };
  const layers = Object.entries(scores).sort(([a], [b]) => (b in TOTALS) - (a in TOTALS));
  return layers.length > 0 && card("Score by layer", null, h("dl.facts", layers.map(row)));
}
