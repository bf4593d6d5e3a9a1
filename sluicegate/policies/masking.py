"""What a policy does with a masked value: whether it refuses the request, and where it is put back."""

from sluicegate.core import Action, Conversation, Finding, Role, Segment
from sluicegate.filters.masking.stand_ins import Reach
from sluicegate.policies.decision import Decider
from sluicegate.policies.enforcement import overlap
from sluicegate.policies.modes import Stages
from sluicegate.policies.schema import Policy


class MaskDecider:
    def __init__(self, policy: Policy, output: Decider) -> None:
        self._refused, self._redacted = policy.input.mask_refuse, policy.output.pii
        self._guards_output = "output" in Stages.of(policy).enforcing
        # A masked secret has no rule of the `secret` filter, so it is held to the strictest.
        self._guards_secrets = output.strongest("secret").rank > Action.FLAG.rank

    def refusals(self, conversation: Conversation, values: list[tuple[str, Segment]]) -> list[Finding]:
        """Of each value's kind and place, those that the user has just written and must not."""
        said = conversation.just_said() if self._refused else []
        return [
            Finding("mask", kind, 1.0, at.start, at.end, action=Action.BLOCK, index=at.message)
            for kind, at in values
            if kind in self._refused and overlap([at], said)
        ]

    def reach(self, kind: str, role: Role) -> Reach:
        """Restoring follows the output filters, so it must not hand out what they would keep back."""
        if not self._guards_output or role is Role.USER:
            return Reach.ANYWHERE
        if kind == "secret" and role in (Role.SYSTEM, Role.DEFINITION):
            return Reach.NOWHERE if self._guards_secrets else Reach.ANYWHERE
        return Reach.CALLS if kind in self._redacted else Reach.ANYWHERE
