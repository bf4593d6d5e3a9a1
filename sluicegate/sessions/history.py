"""Recognises a conversation from what the client resends, and lines up its last turns."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import pairwise

from sluicegate.core import Conversation, MessageScores, Role
from sluicegate.sessions.steps import MAX_TURNS, Steps

_SUPPLIERS = frozenset({Role.USER, Role.TOOL})


def digest(*parts: bytes) -> str:
    return blake2b(b"\xff".join(parts), digest_size=12).hexdigest()


def response_name(response_id: str) -> str:
    return digest(b"response", response_id.encode("utf-8", "replace"))


def supplied_scores(
    conversation: Conversation, scores: Sequence[MessageScores | None]
) -> list[MessageScores | None]:
    """Only what users and tools wrote counts: not the application's text, nor the model's."""
    pairs = zip(conversation.messages, scores, strict=True)
    return [score if message.role in _SUPPLIERS else None for message, score in pairs]


class History:
    """A request's place in its conversation.

    A turn is named by its message and the two before it. So the name costs the same at any length,
    and survives a changing system prompt and a client that drops old messages.
    """

    __slots__ = ("_conversation", "_known", "_users", "name", "names", "newest")

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        messages, user = conversation.messages, Role.USER
        self._users = users = [index for index, message in enumerate(messages) if message.role is user]
        self.newest = conversation.newest_turn()
        answered = len(users)
        while answered and users[answered - 1] >= self.newest:
            answered -= 1
        previous = conversation.previous_response_id
        root = response_name(previous) if previous else ""
        # Records that may exist, best first, with how many of the request's user messages each covers.
        covers = sorted({len(users), len(users) - 1, answered} - {0, -1}, reverse=True)
        self._known = [(self._name(root, count), count) for count in covers]
        if root:
            self._known.append((root, 0))
        self.names = [name for name, _ in self._known]
        self.name = self.names[0] if users else None

    @property
    def exchange(self) -> str:
        """A name for this request, which a retry shares."""
        latest = [] if self._has_prompt else self._conversation.messages[-4:]
        # The count tells a turn from a later one in the same words.
        turn = f"{self.names[:1]}{len(self._users)}".encode()
        return digest(turn, *[message.digest for message in latest])[:12]

    @property
    def _has_prompt(self) -> bool:
        return bool(self._users) and self._users[-1] >= self.newest

    def _name(self, root: str, count: int) -> str:
        messages, at = self._conversation.messages, self._users[count - 1]
        before = (self._users[count - 2], at - 1) if count > 1 else ()
        return digest(root.encode(), *[messages[index].digest for index in (*before, at)])

    @property
    def prompt(self) -> str:
        """The user's new text. There is none when only tool results are new."""
        conversation = self._conversation
        return "\n".join(map(conversation.text_of, conversation.just_said())) if self._has_prompt else ""

    def text_of(self, turns_back: int) -> str | None:
        """The user's message of a turn, 1 being the last, if the client sent it."""
        if turns_back > len(self._users):
            return None
        return self._conversation.messages[self._users[-turns_back]].text

    def steps(self, stored: Sequence[bytes | None], scores: Sequence[MessageScores | None]) -> Steps:
        """The last turns: those on record under `names`, then those that only the request shows."""
        found, covered = None, 0
        for record, (_, count) in zip(stored, self._known, strict=True):
            if record:
                found, covered = record, count
                break
        steps = Steps.decode(found)
        starts = self._users[covered:][-MAX_TURNS:]
        for start, end in pairwise([*starts, len(scores)]):
            steps.start_turn()
            steps.add_scores(scores[start:end])
        if not starts:  # a retry, or more tool results in the same turn
            if not found:
                steps.start_turn()
            steps.add_scores(scores[max([self.newest, *self._users[-1:]]) :])
        return steps
