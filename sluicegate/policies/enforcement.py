"""What block mode does with a request, given its findings: refuse it, or edit it and send it on."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sluicegate.core import (
    EMPTIED,
    Action,
    Conversation,
    Edit,
    Finding,
    Message,
    Role,
    Segment,
    TextKind,
    stand_in,
)
from sluicegate.filters.topics.settings import FILTER as TOPIC
from sluicegate.policies.schema import Policy

# The same on every turn, so that providers' prompt caches keep working.
PLACEHOLDER = (
    "[Sluicegate, a security filter, removed text here. Continue without it. "
    "If it is needed, tell the user, who can reword it or ask their administrator.]"
)
# For an order inside a document. It needs no escape in JSON, YAML or a repr.
MARKER = "(Sluicegate removed a suspected prompt injection here)"


class Suspect(NamedTuple):
    """Some segments of a conversation, and the findings that they are to blame for."""

    segments: Sequence[Segment]
    findings: Sequence[Finding]

    @property
    def action(self) -> Action:
        return max((found.action for found in self.findings), key=lambda own: own.rank, default=Action.ALLOW)


class RequestDecision(NamedTuple):
    refused: bool = False
    edits: tuple[Edit, ...] = ()


def removal(conversation: Conversation, index: int, marker: str | None = None) -> Edit:
    """The edit that puts the placeholder in the place of a message's text. Its keys and ids stay."""
    return Edit(index, 0, len(conversation.messages[index].text), marker or PLACEHOLDER)


def decide_request(
    policy: Policy,
    conversation: Conversation,
    suspects: Iterable[Suspect],
    refused_values: Sequence[Finding] = (),
) -> RequestDecision:
    if refused_values:
        return RequestDecision(refused=True)
    enforced = [suspect for suspect in suspects if suspect.action.rank >= Action.REDACT.rank]
    if not enforced:
        return RequestDecision()
    said, system_prompt = conversation.just_said(), conversation.system_prompt()
    newest = conversation.newest_turn()
    edits: dict[Segment, Edit] = {}
    for suspect in enforced:
        index = suspect.segments[0].message
        if conversation.messages[index].role is Role.DEFINITION:
            refused = policy.input.tool_descriptions == "block"
        else:
            is_prefill = conversation.messages[index].role is Role.ASSISTANT and index >= newest
            # Straying from the subject once must not end a conversation.
            is_strict = policy.input.history == "block" and suspect.findings[0].filter != TOPIC
            # An application cannot run without its instructions.
            refused = index in system_prompt or (
                suspect.action is Action.BLOCK
                and (is_strict or is_prefill or overlap(suspect.segments, said))
            )
        if refused:
            return RequestDecision(refused=True)
        text = policy.input.removal_marker or PLACEHOLDER
        for segment in suspect.segments:
            if segment.kind is TextKind.NAME:
                edits[segment] = Edit(*segment[:3], stand_in(conversation.text_of(segment)))
            else:
                edits.setdefault(segment, Edit(*segment[:3], text))
                text = EMPTIED
    return RequestDecision(edits=tuple(sorted(edits.values())))


def resent_suspects(conversation: Conversation, suspects: Sequence[Suspect]) -> list[Suspect]:
    """Those that an earlier request held too, going by where they stand in the conversation."""
    if not suspects:
        return []
    messages, said = conversation.messages, conversation.just_said()
    history = [own for own in suspects if not _is_this_requests(messages[own.segments[-1].message])]
    # A blocked text that the user has spoken after was refused, and all before it was sent along with it.
    refused = [
        last
        for own in history
        if own.action is Action.BLOCK and messages[(last := own.segments[-1]).message].role is Role.USER
        if said and last < said[-1] and not overlap([last], said)
    ]
    newest = (conversation.newest_turn(), 0)
    resent_up_to = max([newest, *((last.message, last.end) for last in refused)])
    return [own for own in history if own.segments[-1][:2] < resent_up_to]


def _is_this_requests(message: Message) -> bool:
    """Documents and prompts beside the history change from request to request. Settings do not."""
    return message.standalone and message.role in (Role.USER, Role.TOOL)


def overlap(some: Sequence[Segment], others: Sequence[Segment]) -> bool:
    """Whether two lists of segments, each in order, share any text."""
    for one in some:
        at = bisect_right(others, (one.message, one.start), key=lambda other: (other.message, other.end))
        if at < len(others) and others[at].message == one.message and others[at].start < one.end:
            return True
    return False
