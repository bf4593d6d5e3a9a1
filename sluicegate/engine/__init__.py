"""Runs the layers for one exchange. The proxy, `scan`, evaluation and Python callers all use this."""

import os
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from weakref import WeakValueDictionary, finalize

from sluicegate.core import Conversation, Identity, Verdict
from sluicegate.core.conversation import scannable
from sluicegate.engine.backlog import Backlog
from sluicegate.engine.exchange import Admission, Exchange, Shared
from sluicegate.engine.pipeline import Detectors, Pipeline
from sluicegate.engine.record import ReportedTexts
from sluicegate.engine.rows import Judgement, judge_row
from sluicegate.engine.screening import Screener
from sluicegate.engine.topics import TopicReader, reading_cost
from sluicegate.engine.workers import Pools, Workers
from sluicegate.events.record import Event
from sluicegate.filters.external import Guard, self_test_guards
from sluicegate.policies.schema import Policy
from sluicegate.sessions import Sessions
from sluicegate.sessions.vault import Vault

__all__ = ["Admission", "Detectors", "Engine", "Exchange", "Judgement", "new_request_id"]

DRAIN_SECONDS = 10


def new_request_id() -> str:
    """Sorts by time, which keeps the event store's index cheap to add to."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"


class Engine:
    """Belongs to one event loop. Only `prepare` may be called from another thread."""

    def __init__(
        self,
        detectors: Detectors | None = None,
        sessions: Sessions | None = None,
        record: Callable[[Event], None] | None = None,
    ) -> None:
        self.detectors = detectors or Detectors.load()
        self.sessions = sessions or Sessions.open(None, None, 1)
        self.vault = Vault(self.sessions.store)
        self._shared = Shared(
            Screener(),
            Pools(),
            Backlog(record),
            self.sessions,
            ReportedTexts(),
            self.vault,
            TopicReader(),
        )
        self._pipelines: dict[int, Pipeline] = {}
        self._guards: WeakValueDictionary[str, Guard] = WeakValueDictionary()

    def prepare(self, policies: Iterable[Policy]) -> None:
        """Compile every tenant's policy now rather than on its first request. Raises PolicyError."""
        pipelines = [self._pipeline(policy) for policy in policies]
        self_test_guards(own.guard for each in pipelines for own in (*each.input_guards, *each.output_guards))

    def begin(
        self,
        policy: Policy,
        conversation: Conversation,
        *,
        request_id: str,
        api: str,
        key: str | None = None,
        kind: type[Exchange] = Exchange,
    ) -> Exchange:
        identity = Identity.of(policy.name, conversation.user, key)
        return kind(
            self._shared, policy, self._pipeline(policy), conversation, identity, request_id, api, key
        )

    def record_stranger(self, request_id: str, api: str, status: int, error: str) -> None:
        """Record a request that was refused before it had a tenant."""
        event = Event(request_id, time.time(), "", "", api, None, "block", Verdict(), False, status)
        event.error = error
        self._shared.backlog.record(event)

    async def judge(self, policy: Policy, row: Any, key: str | None = None) -> Judgement:
        """One `scan` row, as block mode would act. It is not recorded, and touches no live session."""
        pipeline, request_id = self._pipeline(policy), new_request_id()
        identity = Identity(request_id, shared=False)
        shared = self._shared._replace(sessions=Sessions.for_replay(), reported=ReportedTexts())

        def begin(variant: Policy, conversation: Conversation) -> Exchange:
            return Exchange(shared, variant, pipeline, conversation, identity, request_id, "scan", key)

        return await judge_row(begin, pipeline, row)

    async def nearest_topic(self, policy: Policy, text: str) -> dict[str, Any] | None:
        """How a conversation's first message stands to the tenant's topics, if it has any."""
        if not (topics := self._pipeline(policy).topics):
            return None
        reading = partial(topics.nearest, scannable(text))
        return await Workers(self._shared.pools, policy).scan(reading_cost(len(text)), reading)

    async def caught_up(self, timeout: float) -> None:
        """Wait until the exchanges that have finished so far are scanned and recorded."""
        await self._shared.backlog.drain(timeout)

    async def close(self) -> None:
        await self._shared.backlog.close(DRAIN_SECONDS)
        self._shared.pools.close()
        for guard in list(self._guards.values()):
            await guard.close()
        await self.sessions.close()

    def _pipeline(self, policy: Policy) -> Pipeline:
        pipeline = self._pipelines.get(id(policy))
        if pipeline is None:
            pipeline = self._pipelines[id(policy)] = Pipeline(policy, self.detectors, self._guards)
            finalize(policy, self._pipelines.pop, id(policy), None)
        return pipeline
