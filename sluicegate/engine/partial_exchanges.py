"""Exchanges that do only part of the work."""

from collections.abc import Set
from dataclasses import replace

from sluicegate.core import Stage
from sluicegate.core.findings import StageOutcome
from sluicegate.engine.exchange import Admission, Exchange
from sluicegate.events.record import Event
from sluicegate.policies.modes import Stages


class MaskingExchange(Exchange):
    """For text that no model will act on, which needs no check but masking."""

    async def admit(self) -> Admission:
        self.context.stages = Stages._make(own & {"input"} for own in self.context.stages)
        return await super().admit()

    async def _check_request(self, stages: Set[Stage]) -> None:
        await self._find_values_to_mask(stages)


class ReplyExchange(Exchange):
    """An earlier exchange admitted and recorded the request, which is now only the reply's context."""

    @property
    def has_hit(self) -> bool:
        return self.reply.has_hit

    def conclude(self, status: int = 200, error: str | None = None, finished: float | None = None) -> Event:
        event = super().conclude(status, error, finished)
        event.masked = {}
        return event

    def _admission(self) -> Admission:
        return replace(super()._admission(), refused=False, retry_after=None)

    def _outcomes(self) -> dict[Stage, StageOutcome]:
        in_results = StageOutcome(self.reply.result_findings)
        return super()._outcomes() | {"input": in_results, "session": StageOutcome()}

    def _count_in_session(self, output: StageOutcome) -> StageOutcome:
        return StageOutcome(super()._count_in_session(output).findings[len(self._session.turn.findings) :])
