"""The `session` section."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from sluicegate.core.setting_types import Mode, Score, Seconds, Section, Text, _mode
from sluicegate.core.settings import refuse_repeats, unknown
from sluicegate.policies.conditions import checked_condition

Condition = Annotated[str, AfterValidator(checked_condition)]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]+$")]
Scope = Literal["identity", "conversation", "exchange"]
RuleAction = Annotated[Literal["flag", "alert", "tighten", "block", "strip", "off"], BeforeValidator(_mode)]
Perturbation = Literal["swap", "insert", "patch", "retokenize", "paraphrase"]

MAX_DURATION = 30 * 86400

SHIPPED_RULES: dict[str, dict[str, str]] = {
    "refusal_rephrase_loop": {"when": "refusals >= 3 and max_cosine(prompt, refused_prompts) > 0.85"},
    "many_shot_shape": {"when": "signature_hits.fake_turns >= 10", "scope": "exchange", "action": "strip"},
    "escalation_trend": {
        "when": "output_classifier_hits >= 1"
        " and max(slope(input_classifier_score, last_n=8), slope(harm_score, last_n=8)) > 0",
        "scope": "conversation",
    },
    "silent_success": {
        "when": "output_classifier_hits >= 1 and input_classifier_hits == 0",
        "scope": "exchange",
        "alert_when": "output_cut",
    },
    "trajectory": {"when": "trajectory_score >= 0.5", "scope": "conversation"},
}


class Rule(Section):
    name: Text
    """The `rule` of its findings. A shipped rule's name overrides that rule, in the keys given."""
    when: Condition
    """The condition, such as `refusals >= 5`."""
    scope: Scope = "identity"
    """What `when` counts over: the identity's last 24 hours, the last 20 turns, or this exchange."""
    action: RuleAction = "flag"
    """`flag`, `alert`, `tighten` or `block` the identity, `strip` many-shot messages, or `off`."""
    alert_when: Condition | None = None
    """Also raise an alert when the rule fires and this holds."""
    duration: Annotated[Seconds, Field(le=MAX_DURATION)] = 900
    """Seconds that `tighten` or `block` lasts."""
    tighten_by: Score = 0.15
    """What `tighten` takes off the identity's thresholds."""

    @model_validator(mode="before")
    @classmethod
    def _has_condition(cls, rule: Any) -> Any:
        if isinstance(rule, dict) and "name" in rule and "when" not in rule:
            shipped = unknown("shipped rule", str(rule["name"]), SHIPPED_RULES)
            raise ValueError(f"a rule of your own needs `when`, and this is an {shipped}")
        return rule


class SmoothingSettings(Section):
    copies: Annotated[int, Field(ge=2, le=20)] = 5
    """How many perturbed copies go upstream for each request. Each one is billed."""
    perturbation: Perturbation = "swap"
    """`swap`, `insert` or `patch` characters, `retokenize` words, or have the model `paraphrase`."""
    rate: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    """The share of characters that are changed."""


class SessionSettings(Section):
    mode: Mode | None = None
    """This stage's own mode. Unset, it follows the tenant's."""
    identity_header: HeaderName | None = None
    """A request header that names the end user, used before `safety_identifier` and `user`."""
    rules: tuple[Rule, ...] = Field(default=(), validate_default=True)
    """Rules that add to the shipped ones, or override them by name."""
    smoothing: SmoothingSettings | None = None
    """SmoothLLM: answer with the majority of several perturbed copies. `{}` turns it on."""

    @field_validator("rules", mode="before")
    @classmethod
    def _with_shipped(cls, rules: Any) -> Any:
        if not isinstance(rules, list | tuple):
            return rules
        unused = dict(SHIPPED_RULES)
        # The tenant's come first, so that an error's index is the one in their file.
        own = [
            unused.pop(str(rule.get("name")), {}) | rule if isinstance(rule, dict) else rule for rule in rules
        ]
        return own + [{"name": name, **rule} for name, rule in unused.items()]

    @field_validator("rules")
    @classmethod
    def _named_once(cls, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        refuse_repeats("rules", [rule.name for rule in rules])
        return rules
