import { send } from "../api.js";
import { h, show } from "../dom.js";
import { conversation, findingsCard, scoresCard } from "../exchange.js";
import { outcomeBadges, statements } from "../outcomes.js";
import { card, tenantPicker } from "../widgets.js";

// Kept while the tenant is changed, so that one text can be tried against several policies.
const prompt = h("textarea", { rows: 5, spellcheck: "false", dir: "auto", name: "prompt" });
const answer = h("textarea", { rows: 3, spellcheck: "false", dir: "auto", name: "answer" });
const isToolResult = h("input", { type: "checkbox", name: "role" });

export async function tryPage({ tenant }, status) {
  tenant ??= Object.keys(status.tenants)[0];
  const result = h("div", { "aria-live": "polite" });
  let latest = 0;
  const clear = () => {
    show(result);
    return ++latest;
  };
  const judge = async () => {
    const turn = clear();
    const trial = { tenant, text: prompt.value, response: answer.value, role: isToolResult.checked ? "tool" : "user" };
    const judged = await send("POST", "try", {}, trial);
    if (turn === latest) show(result, verdictView(judged, trial, status.tenants[tenant]));
  };
  const form = h(
    ".form.padded",
    { oninput: clear, onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && judge() },
    h("label", "Prompt", prompt),
    h("label", h("span", "Answer ", h("span.note", "(optional)")), answer),
    h(
      ".toolbar",
      h("label.line", isToolResult, "The prompt is a tool result or a document"),
      h("button.primary", { onclick: judge }, "Judge", h("kbd", "Ctrl ↵")),
    ),
  );
  return {
    title: "Try a prompt",
    tools: tenantPicker(status, tenant),
    content: [card("As block mode would judge it", "Nothing goes upstream or is recorded", form), result],
  };
}

function verdictView({ verdict, passages, explanation, topic }, trial, levels) {
  const isUnasked = trial.response && verdict.effects?.input?.effect === "refused";
  const summary = card(
    "Verdict",
    h(".line", outcomeBadges(verdict)),
    statements(explanation),
    topic && nearestTopic(topic),
    isUnasked && h("p.note.padded", "So there would be no answer. To judge this one alone, clear the prompt."),
  );
  return h(
    ".split",
    h(".stack", summary, conversation(passages, verdict)),
    h(".stack", findingsCard(verdict), scoresCard(verdict.scores, levels)),
  );
}

function nearestTopic({ name, list, match, score, threshold }) {
  const fit = `(${list === "allow" ? "allowed" : "denied"}), with a match of ${match.toFixed(2)}`;
  const bounds = `The topic score is ${score.toFixed(2)}, and it refuses from ${threshold.toFixed(2)}.`;
  return h("p.padded.topic", "Nearest topic: ", h("code", name), ` ${fit}. ${bounds}`);
}
