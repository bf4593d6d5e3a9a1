"""The session stage of one exchange."""

import time
from collections.abc import Sequence

import structlog

from sluicegate.core import Action, Finding, Identity, MessageScores
from sluicegate.core.findings import Effect, StageOutcome
from sluicegate.engine.context import ExchangeContext
from sluicegate.engine.reply import ReplyStages
from sluicegate.sessions import Outcome, Sessions, Turn

_EFFECTS = {Action.BLOCK: Effect.REFUSED, Action.REDACT: Effect.REMOVED}


class SessionStage:
    def __init__(self, context: ExchangeContext, sessions: Sessions) -> None:
        self.turn = Turn()
        self._context, self._sessions = context, sessions
        self._later: list[Finding] = []  # that the answer brought on, and that act from the next request

    async def begin(self, identity: Identity, scores: Sequence[MessageScores | None], arrived: float) -> None:
        context = self._context
        work = self._sessions.begin(context.policy, identity, context.conversation, scores, arrived)
        self.turn = await context.run("session", work, required=context.depends_on({"session"})) or Turn()

    def conclude(self, input_action: Action, output: StageOutcome, reply: ReplyStages) -> StageOutcome:
        """Count the exchange."""
        started = time.perf_counter()
        try:
            # One passage is one hit, however many harm categories it may belong to.
            hits = [finding for finding in output.findings if finding.action is not Action.ALLOW]
            outcome = Outcome(
                input_action,
                refused=reply.output is not None and reply.output.is_refusal(),
                output_hits=len({(hit.filter, hit.start, hit.end) for hit in hits}),
                output_score=output.scores.get("output", 0.0),
                response_id=reply.inspector.decoder.response_id if reply.inspector else None,
                cut=output.effect is Effect.CUT,
            )
            self._later = self._sessions.conclude(self.turn, outcome)
        except Exception:
            structlog.get_logger().exception("session_update_failed", request_id=self._context.request_id)
        self._context.add_time("session", time.perf_counter() - started)
        return self.outcome()

    def outcome(self) -> StageOutcome:
        findings = self.turn.findings
        strongest = max(
            [found.action for found in findings], key=lambda action: action.rank, default=Action.ALLOW
        )
        return StageOutcome([*findings, *self._later], _EFFECTS.get(strongest))
