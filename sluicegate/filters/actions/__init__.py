"""Checks on the tool calls that a model makes: a tenant's rules, and tracing a call to who asked for it."""

from collections.abc import Sequence
from functools import partial

from sluicegate.core import Conversation, Finding, MessageScores, ToolCall
from sluicegate.filters.actions.provenance import CallTrace
from sluicegate.filters.actions.rules import check_rules
from sluicegate.filters.actions.sentences import IndexCache
from sluicegate.filters.actions.settings import CallSettings
from sluicegate.filters.actions.tracing import TracingModel

_INDEXES = IndexCache()


class CallFilter:
    """One policy's checks. Threads may share it."""

    def __init__(self, settings: CallSettings, model: TracingModel | None = None) -> None:
        self._settings = settings
        self._model = model or TracingModel.load()
        self._index_of = partial(_INDEXES.get, object())

    def check(
        self, call: ToolCall, conversation: Conversation, scores: Sequence[MessageScores | None]
    ) -> list[Finding]:
        """Judge one call by the conversation that the model saw, and the input stage's scores."""
        trace = CallTrace(call, conversation, scores, self._settings.trusted, self._index_of)
        return [*check_rules(self._settings, call, conversation), *self._model.judge(trace.passages())]
