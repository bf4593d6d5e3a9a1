"""What the stages of one exchange share."""

import time
from collections.abc import Awaitable, Callable, Set
from dataclasses import dataclass, field
from typing import TypeVar

import structlog

from sluicegate.core import Conversation, DetectorError, Message, Stage
from sluicegate.engine.documents import TaggedDocuments
from sluicegate.engine.masking import ExchangeMasking
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.screening import Screener
from sluicegate.engine.workers import Workers
from sluicegate.filters.leaks.upstream_key import KeyFinder
from sluicegate.policies.modes import Stages
from sluicegate.policies.schema import Policy

T = TypeVar("T")

log = structlog.get_logger()


@dataclass(slots=True)
class ExchangeContext:
    request_id: str
    policy: Policy
    stages: Stages
    pipeline: Pipeline
    documents: TaggedDocuments
    screener: Screener
    workers: Workers
    masking: ExchangeMasking | None = None  # if the tenant asks for it
    stored_turns: Callable[[], Awaitable[list[Message]]] | None = None  # fetches what the upstream keeps
    stored_prompts: tuple[str, ...] = ()  # the system messages among them
    stored_quotes: tuple[str, ...] = ()  # what users and tools also wrote of those
    upstream_key: KeyFinder | None = None  # finds the one that Sluicegate sent
    milliseconds: dict[str, float] = field(default_factory=dict)  # by step
    unscanned: list[str] = field(default_factory=list)  # why, for each thing that was not read

    @property
    def conversation(self) -> Conversation:
        """With each tagged document as a message of its own, once the request has been split."""
        return self.documents.conversation

    def note_unscanned(self, reason: str) -> None:
        if reason not in self.unscanned:
            self.unscanned.append(reason)

    def add_time(self, step: str, seconds: float) -> None:
        self.milliseconds[step] = self.milliseconds.get(step, 0.0) + seconds * 1000

    def depends_on(self, stages: Set[Stage]) -> bool:
        """Whether the exchange must stop if work for these stages fails."""
        return self.policy.on_error == "block" and not self.stages.enforcing.isdisjoint(stages)

    async def run(self, step: str, work: Awaitable[T], *, required: bool) -> T | None:
        """A step that fails is recorded as unscanned. If it is `required`, it raises DetectorError too."""
        started = time.perf_counter()
        try:
            return await work
        except Exception as error:
            failure = DetectorError.wrapping(error)
            self.note_unscanned(str(failure))
            if failure.__cause__:
                log.exception("detector_failed", request_id=self.request_id, step=step)
            if required:
                raise failure from None
            return None
        finally:
            self.add_time(step, time.perf_counter() - started)
