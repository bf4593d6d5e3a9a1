"""The `tools` section."""

from typing import Self

from pydantic import Field, model_validator

from sluicegate.core import Action
from sluicegate.core.setting_types import Mode
from sluicegate.core.settings import unknown_key
from sluicegate.filters.actions.settings import CallSettings

_BUILT_IN = ("tool", "tool.not_allowed", "tool.undeclared", "tool_rule", "trace", "trace.asked_by_data")


class ToolSettings(CallSettings):
    mode: Mode | None = None
    """This stage's own mode. Unset, it follows the tenant's."""
    actions: dict[str, Action] = Field(default_factory=dict)
    """The strongest action for a `filter` or a `filter.rule`: `allow`, `flag` or `block`."""

    @model_validator(mode="after")
    def _known_actions(self) -> Self:
        known = [*_BUILT_IN, *(f"tool_rule.{rule.id}" for rule in self.rules)]
        for key, action in self.actions.items():
            if key not in known:
                raise unknown_key(key, known, within="actions")
            if action is Action.REDACT:
                raise ValueError(f"a call cannot be redacted; set `{key}` to `allow`, `flag` or `block`")
        return self
