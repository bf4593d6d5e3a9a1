"""The `tools` section."""

from typing import Self

from pydantic import Field, model_validator

from sluicegate.core import Action
from sluicegate.core.setting_types import Mode
from sluicegate.filters.actions.settings import CallSettings
from sluicegate.filters.registry import TOOL_FILTERS, check_actions


class ToolSettings(CallSettings):
    mode: Mode | None = None
    """This stage's own mode. Unset, it follows the tenant's."""
    actions: dict[str, Action] = Field(default_factory=dict)
    """The strongest action for a `filter` or a `filter.rule`: `allow`, `flag` or `block`."""

    @model_validator(mode="after")
    def _known_actions(self) -> Self:
        check_actions(self, TOOL_FILTERS)
        for key, action in self.actions.items():
            if action is Action.REDACT:
                raise ValueError(f"a call cannot be redacted; set `{key}` to `allow`, `flag` or `block`")
        return self
