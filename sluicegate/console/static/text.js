// Hostile text: shown with its findings marked, and with nothing in it hidden or able to reorder the page.

import { h } from "./dom.js";
import { plural, ruleName } from "./format.js";

// Invisible and control characters. A lone joiner or selector after a letter or emoji is ordinary writing.
const UNSEEN = /((?:(?![\t\n\r])[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}])+)/u;
const ORDINARY = /^(?:[\u200c\u200d\ufe0f]|\ufe0f\u200d)$/;
const MAX_CHIPS = 2000;
const SEVERITY = ["allow", "flag", "redact", "block"];

function chip(run) {
  const points = Array.from(run, (unseen) => `U+${unseen.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
  const label = points.length === 1 ? points[0] : plural(points.length, "hidden character");
  return h("span.unseen", { title: points.slice(0, 40).join(" ") }, label);
}

export function visible(text) {
  const pieces = text.split(UNSEEN);
  const isOrdinary = (at) => ORDINARY.test(pieces[at]) && /[^\0-\x7f]$/.test(pieces[at - 1].slice(-1));
  const show = (piece, at) => (at % 2 === 0 || isOrdinary(at) ? piece : chip(piece));
  const rest = pieces.slice(2 * MAX_CHIPS).map((piece, at) => (at % 2 ? "\ufffd" : piece));
  return [pieces.slice(0, 2 * MAX_CHIPS).map(show), rest.join("")];
}

/** The server's sentences have code between backticks. */
export const prose = (text) => text.split("`").map((piece, at) => (at % 2 ? h("code", visible(piece)) : piece));

/**
 * A passage's text, with its findings, masks and changes drawn in. `labels` word the changes.
 * Offsets count code points, as Python does, so the text is taken apart by code point and not by UTF-16 unit.
 */
export function marked(passage, findings, labels) {
  const {
    text,
    offset = 0,
    cut_at: cutAt,
    removed = [],
    redactions = [],
    masks = [],
    stand_ins: standIns = [],
  } = passage;
  const characters = Array.from(text);
  const place = (at) => Math.min(Math.max(at - offset, 0), characters.length);
  const span = (start, end, rest) => ({ start: place(start), end: place(end), ...rest });
  const found = findings.map((finding) => span(finding.start, finding.end, { finding }));
  const hidden = masks.map(([start, end]) => span(start, end));
  const changes = [
    ...removed.map(([start, end, instead]) => span(start, end, { instead, label: "Removed", reader: "The model got" })),
    ...standIns.map(([start, end, instead]) => span(start, end, { instead, label: "Masked", reader: "The model got" })),
    ...redactions.map(([start, end]) => span(start, end, labels.redaction)),
  ].sort((a, b) => a.start - b.start);

  const stretch = (from, to) => {
    const near = (spans) => spans.filter(({ start, end }) => start < to && from < end);
    const [marks, stars] = [near(found), near(hidden)];
    const inner = [...marks, ...stars].flatMap(({ start, end }) => [start, end]).filter((at) => from < at && at < to);
    const edges = [...new Set([from, ...inner, to])].sort((a, b) => a - b);
    return edges.slice(1).map((end, at) => {
      const over = (spans) => spans.filter((own) => own.start <= edges[at] && end <= own.end);
      const piece = characters.slice(edges[at], end).join("");
      return mark(
        over(stars).length ? mask(end - edges[at]) : visible(piece),
        over(marks).map(({ finding }) => finding),
      );
    });
  };
  const cut = cutAt == null ? characters.length : place(cutAt);
  const pieces = [];
  let done = 0;
  for (const { start, end, ...change } of changes) {
    const [from, to] = [Math.max(start, done), Math.min(end, cut)];
    if (from >= to) continue;
    pieces.push(stretch(done, from), changed(stretch(from, to), change));
    done = to;
  }
  pieces.push(stretch(done, cut));
  const rest = h(labels.wasCut ? "span.withheld" : "span.delivered", stretch(cut, characters.length));
  return [pieces, cutAt != null && [h(".cut", h("span", labels.cut)), rest]];
}

const mask = (length) => h("span.mask", { title: `${plural(length, "character")} never stored` }, "masked");

/** Without `instead`, the change is only what block mode would make. */
function changed(content, { label, reader, instead }) {
  const tag = h("span.tag", label);
  if (instead == null) return h("span.change", tag, content);
  return h("span.change", tag, h("del", content), h("span.tag.instead", reader), h("ins", visible(instead)));
}

function mark(content, findings) {
  if (!findings.length) return content;
  const severity = SEVERITY[Math.max(...findings.map(({ action }) => SEVERITY.indexOf(action)))];
  // A classifier points at a whole window. An exact match inside it should still stand out.
  const exact = findings.some(({ filter }) => !["classifier", "content", "harmful", "guard", "topic"].includes(filter));
  const title = findings.map(ruleName).join("\n");
  return h(`mark.${severity}.${exact ? "exact" : "broad"}`, { title }, content);
}
