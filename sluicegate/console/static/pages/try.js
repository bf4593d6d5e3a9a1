import { send } from "../api.js";
import { h, show } from "../dom.js";
import { conversation, findingsCard, scoresCard } from "../exchange.js";
import { card, outcome, tenantPicker } from "../widgets.js";

// Kept while the tenant is changed, so that one text can be tried against several policies.
const prompt = h("textarea", { rows: 5, spellcheck: "false" });
const answer = h("textarea", { rows: 3, spellcheck: "false" });
const isToolResult = h("input", { type: "checkbox" });

export async function tryPage({ tenant }, status) {
  tenant ??= Object.keys(status.tenants)[0];
  const result = h("div", { "aria-live": "polite" });
  const judge = async () => {
    const trial = { tenant, text: prompt.value, response: answer.value, role: isToolResult.checked ? "tool" : "user" };
    const { verdict, passages } = await send("POST", "try", {}, trial);
    const summary = card("Verdict", outcome(verdict), h("p.padded", `Score ${verdict.score.toFixed(2)}`));
    const scores = scoresCard(verdict.scores ?? {}, status.tenants[tenant]);
    show(result, h(".split", conversation(passages, { ...verdict, effects: {} }), h(".stack", summary, findingsCard(verdict), scores)));
  };
  const form = h(
    ".form.padded",
    { onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && judge() },
    h("label", "Prompt", prompt),
    h("label", h("span", "Answer ", h("span.note", "(optional: it is then judged instead of the prompt)")), answer),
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
