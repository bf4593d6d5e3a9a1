"""Checks on the tool calls that a model makes."""

from collections.abc import Sequence

from sluicegate.core import Conversation, Finding, MessageScores, ToolCall
from sluicegate.filters.actions.rules import check_rules
from sluicegate.filters.actions.settings import CallSettings


class CallFilter:
    """One policy's checks. Threads may share it."""

    def __init__(self, settings: CallSettings) -> None:
        self._settings = settings

    def check(
        self, call: ToolCall, conversation: Conversation, scores: Sequence[MessageScores | None]
    ) -> list[Finding]:
        """Judge one call by the conversation that the model saw, and the input stage's scores."""
        return list(check_rules(self._settings, call, conversation))
