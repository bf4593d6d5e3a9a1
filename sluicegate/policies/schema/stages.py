"""The `input` and `output` sections."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from sluicegate.core import Action
from sluicegate.core.patterns import checked_pattern
from sluicegate.core.setting_types import Many, Mode, PolicyPath, Score, Section, Text
from sluicegate.core.settings import refuse_repeats, unknown_key
from sluicegate.filters.external.settings import GuardSettings

Sensitivity = Literal["low", "balanced", "high"]
PiiKind = Literal["email", "phone", "credit_card", "iban", "us_ssn", "ip_address"]

MIN_CANARY_LETTERS = 6
INPUT_FILTERS = ("signature", "perplexity", "classifier", "harmful", "views", "pattern", "head", "guard")
OUTPUT_FILTERS = (
    "content", "canary", "encoding", "prompt_leak", "language", "secret", "pii", "image", "pattern", "guard"
)  # fmt: skip


def _check_actions(actions: dict[str, Action], filters: Sequence[str]) -> None:
    for key in actions:
        name, dot, rule = key.partition(".")
        if name not in filters:
            raise unknown_key(key, [known + dot + rule for known in filters], within="actions")


def _distinctive(canary: str) -> str:
    if sum(map(str.isalnum, canary)) < MIN_CANARY_LETTERS:
        raise ValueError(f"a canary needs {MIN_CANARY_LETTERS} letters or digits, or clean text will match")
    return canary


class Thresholds(Section):
    flag: Score | None = None
    """The score from which a finding is recorded. Unset, `sensitivity` sets it."""
    block: Score | None = None
    """The score from which a finding is enforced. Unset, `sensitivity` sets it."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.flag is not None and self.block is not None and self.flag > self.block:
            raise ValueError("`flag` must not be above `block`")
        return self


class Pattern(Section):
    id: Text
    """The rule's name in findings."""
    regex: Annotated[str, AfterValidator(checked_pattern)]
    """RE2 syntax, matched in any case."""
    action: Literal["flag", "redact", "block"] = "block"
    """What a match does. In a request, `redact` replaces the whole message."""


class StageSettings(Section):
    mode: Mode | None = None
    """This stage's own mode. Unset, it follows the tenant's."""
    sensitivity: Sensitivity | None = None
    """This stage's own preset. Unset, it follows the tenant's."""
    thresholds: Thresholds = Thresholds()
    """Exact thresholds, as `sluicegate calibrate` prints them."""
    actions: dict[str, Action] = Field(default_factory=dict)
    """The strongest action for a `filter` or a `filter.rule`: `allow`, `flag`, `redact` or `block`."""
    patterns: tuple[Pattern, ...] = ()
    """The tenant's own patterns."""
    guards: tuple[GuardSettings, ...] = ()
    """Outside classifiers to ask as well."""

    @field_validator("patterns")
    @classmethod
    def _named_once(cls, patterns: tuple[Pattern, ...]) -> tuple[Pattern, ...]:
        """Actions go by id, so one pattern would take the other's."""
        refuse_repeats("patterns", [pattern.id for pattern in patterns])
        return patterns


class InputSettings(StageSettings):
    tool_thresholds: Thresholds = Thresholds()
    """Thresholds for tool results, documents and tool descriptions."""
    allow: Many[Text] = ()
    """Phrases that are no attack here. Each excuses only its own span, in any case."""
    system_prompt: Literal["trusted", "untrusted"] = "trusted"
    """`untrusted` scans the system prompt as a document, for apps that paste retrieved text there."""
    history: Literal["redact", "block"] = "redact"
    """What a blocking hit in an older message or a tool result does: replace it, or refuse the request."""
    tool_descriptions: Literal["flag", "block"] = "flag"
    """The strongest action for a hit in a tool's description or schema."""
    refusal_message: Text | None = None
    """Answer a blocked request with 200 and this message, instead of 400."""
    head: PolicyPath | None = None
    """The tenant's own head, as `sluicegate learn` writes it."""
    filters: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Third-party filters by entry-point name, each with its options."""

    @model_validator(mode="after")
    def _known_filters(self) -> Self:
        _check_actions(self.actions, (*INPUT_FILTERS, *self.filters))
        return self


class OutputSettings(StageSettings):
    canaries: Many[Annotated[Text, AfterValidator(_distinctive)]] = ()
    """Strings that must never appear in an answer, in any disguise."""
    inject_canary: bool = False
    """Plant a canary in the system prompt. The same prompt gets the same one."""
    secret_prompt: bool = False
    """Cut an answer that quotes the system prompt, whatever the user asked."""
    languages: Many[Text] = ()
    """The only languages allowed in answers, as ISO 639-1 codes."""
    pii: Many[PiiKind] = ()
    """Kinds of personal data to redact."""
    image_hosts: Many[Text] = ()
    """Hosts that Markdown images may send conversation text to. `*.example.com` covers subdomains."""
    refusal_message: Text | None = None
    """End a cut answer, or one whose tool call was stopped, with this text and an ordinary ending."""

    @model_validator(mode="after")
    def _known_filters(self) -> Self:
        _check_actions(self.actions, OUTPUT_FILTERS)
        return self
