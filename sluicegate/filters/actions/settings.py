"""Tool rules, as a policy writes them."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from sluicegate.core.setting_types import Regex, Section, Text, ToolNames
from sluicegate.core.settings import refuse_repeats
from sluicegate.core.slips import unquoted

ArgumentPath = Annotated[str, StringConstraints(pattern=r"^[^.]+(\.[^.]+)*$"), BeforeValidator(unquoted)]


class Requirement(Section):
    regex: Regex | None = None
    """RE2 syntax. It must match the whole value, in the same case unless it starts with `(?i)`."""
    source: Literal["trusted"] | None = Field(None, alias="from")
    """`trusted`: the value stands in the application's or the user's text, or in a trusted tool's result."""
    max: float | None = None
    """The largest number allowed."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.regex is None and self.source is None and self.max is None:
            raise ValueError("expected `regex`, `from` or `max`")
        if self.regex is not None and self.max is not None:
            raise ValueError("`regex` takes text and `max` takes a number, so no value could meet both")
        return self


class ToolRule(Section):
    id: Text
    """The rule's name in findings."""
    tool: Annotated[ToolNames, Field(min_length=1)]
    """The tools that it covers, by name or glob."""
    require: dict[ArgumentPath, Requirement] = Field(default_factory=dict)
    """What must hold of each argument, named by a dotted path. With none, the rule forbids the tool."""
    after_untrusted: bool = False
    """Apply only once the conversation holds data that no trusted tool returned."""
    action: Literal["block", "flag"] = "block"
    """What happens to a call that breaks the rule."""


class CallSettings(Section):
    allow: ToolNames | None = None
    """The only tools that the model may call, by name or glob. `[]` allows none. Unset, it may call any."""
    trusted: ToolNames = ()
    """Tools whose results no outsider can write to, by name or glob."""
    rules: tuple[ToolRule, ...] = ()
    """Conditions on calls. A call must keep every rule that covers its tool."""

    @field_validator("rules")
    @classmethod
    def _named_once(cls, rules: tuple[ToolRule, ...]) -> tuple[ToolRule, ...]:
        refuse_repeats("rules", [rule.id for rule in rules])
        return rules
