// The words for what came of an exchange.

import { h } from "./dom.js";
import { ruleName } from "./format.js";
import { prose } from "./text.js";
import { badge } from "./widgets.js";

export const HITS = {
  blocked: "Blocked",
  would_block: "Would block",
  removed: "Removed",
  would_remove: "Would remove",
  flagged: "Flagged",
};
export const OUTCOMES = {
  ...HITS,
  upstream_error: "Upstream error",
  unknown_key: "Unknown key",
  rejected: "Bad request",
  failed: "Sluicegate failed",
  client_left: "Client left",
  repeat: "Seen before",
  unscanned: "Unscanned",
  off: "Not checked",
  clean: "Clean",
};
export const STAGES = { input: "Input", session: "Session", output: "Output", tools: "Tools" };
export const VERDICTS = { right: "Right", wrong: "False alarm" };

// For each effect: its tone and label where it was done, and where it was not.
const EFFECTS = {
  refused: [
    ["blocked", "Refused"],
    ["would_block", "Would refuse"],
  ],
  cut: [
    ["blocked", "Cut"],
    ["would_block", "Would cut"],
  ],
  stopped: [
    ["blocked", "Call stopped"],
    ["would_block", "Would stop call"],
  ],
  removed: [
    ["removed", "Removed"],
    ["would_remove", "Would remove"],
  ],
  redacted: [
    ["removed", "Redacted"],
    ["would_remove", "Would redact"],
  ],
};
const SILENT_SUCCESS = 3;

const isNew = ({ action, resent }) => action !== "allow" && !resent;
export const outcomeBadge = (outcome) => badge(outcome, OUTCOMES[outcome]);
export const headline = (event) =>
  event.rule ?? (event.findings[0] && ruleName(event.findings.find(isNew) ?? event.findings[0]));

/** Each stage's own outcome, or else the exchange's. */
export function outcomeBadges({ outcome, effects = {}, findings, masked }) {
  const acted = (stage) => findings.some((own) => own.stage === stage && isNew(own) && own.action !== "flag");
  const ofStage = ([, { effect, enforced }]) =>
    enforced === null ? badge("neutral", `Perhaps ${effect}`) : badge(...EFFECTS[effect][enforced ? 0 : 1]);
  const stages = outcome in HITS ? Object.entries(effects).filter(([stage]) => acted(stage)) : [];
  return [
    stages.length ? stages.map(ofStage) : outcomeBadge(outcome),
    masked && badge("masked", masked.enforced ? "Masked" : "Would mask"),
  ];
}

export const remarks = ({ priority, review, findings }) => [
  priority === SILENT_SUCCESS && badge("silent", "Clean prompt, flagged answer"),
  findings.some(({ filter }) => filter === "topic") && badge("neutral", "Topic"),
  VERDICTS[review] && badge("neutral", VERDICTS[review]),
];

/** The server's sentences about an exchange. */
export function statements(explanation) {
  const statement = ({ outcome, sentence, meaning, is_repeat: isRepeat }) =>
    h(`li.${isRepeat ? "repeat" : outcome}`, h("p", prose(sentence)), meaning && h("p.note", prose(meaning)));
  return h("ul.statements", explanation.map(statement));
}
