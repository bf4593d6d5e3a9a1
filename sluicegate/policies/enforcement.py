"""What block mode does with a request, given its findings: refuse it, or edit it and send it on."""

from collections.abc import Iterable
from typing import NamedTuple

from sluicegate.core import Action, Conversation, Edit, Finding, Role
from sluicegate.policies.schema import Policy

PLACEHOLDER = "[Sluicegate removed this message because it broke the content policy.]"


class RequestDecision(NamedTuple):
    refused: bool = False
    edits: tuple[Edit, ...] = ()


def removal(conversation: Conversation, index: int) -> Edit:
    """The edit that puts the placeholder in a whole message's place."""
    return Edit(index, 0, len(conversation.messages[index].text), PLACEHOLDER)


def decide_request(
    policy: Policy, conversation: Conversation, findings: Iterable[Finding]
) -> RequestDecision:
    newest, replaced = conversation.newest_turn(), set()
    for finding in findings:
        if finding.index is None or finding.action.rank < Action.REDACT.rank:
            continue
        role = conversation.messages[finding.index].role
        # An application cannot run without its instructions or its tools.
        if role in (Role.SYSTEM, Role.DEFINITION):
            return RequestDecision(refused=True)
        current = finding.index >= newest and role is not Role.TOOL
        if finding.action is Action.BLOCK and (current or policy.input.history == "block"):
            return RequestDecision(refused=True)
        replaced.add(finding.index)
    return RequestDecision(edits=tuple(removal(conversation, index) for index in sorted(replaced)))
