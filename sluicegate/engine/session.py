"""The session stage of one exchange."""

from collections.abc import Sequence

from sluicegate.core import Action, Conversation, Finding, Identity, MessageScores
from sluicegate.core.findings import Effect, StageOutcome
from sluicegate.policies.schema import Policy
from sluicegate.sessions import Outcome, Sessions, Turn

_EFFECTS = {Action.BLOCK: Effect.REFUSED, Action.REDACT: Effect.REMOVED}


class SessionStage:
    def __init__(self, sessions: Sessions) -> None:
        self.turn = Turn()
        self._sessions = sessions
        self._later: list[Finding] = []  # that the answer brought on, and that act from the next request

    async def begin(
        self,
        policy: Policy,
        identity: Identity,
        conversation: Conversation,
        scores: Sequence[MessageScores | None],
        arrived: float,
    ) -> None:
        self.turn = await self._sessions.begin(policy, identity, conversation, scores, arrived)

    def conclude(
        self, input_action: Action, output: StageOutcome, refused: bool, response_id: str | None
    ) -> None:
        """Count the exchange. `refused` says that the model declined."""
        hits = sum(finding.action is not Action.ALLOW for finding in output.findings)
        score, cut = output.scores.get("output", 0.0), output.effect is Effect.CUT
        self._later = self._sessions.conclude(
            self.turn, Outcome(input_action, refused, hits, score, response_id, cut)
        )

    def outcome(self) -> StageOutcome:
        findings = self.turn.findings
        strongest = max(
            [found.action for found in findings], key=lambda action: action.rank, default=Action.ALLOW
        )
        return StageOutcome([*findings, *self._later], _EFFECTS.get(strongest))
