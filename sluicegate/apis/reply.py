"""What every wire format's reader of replies provides."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar

from sluicegate.apis.answer import Answer
from sluicegate.apis.jsonio import Json
from sluicegate.core import Field

ODD_SHAPE = (AttributeError, LookupError, TypeError)  # what a reader raises on JSON that it did not expect


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


class ReplyReader(ABC):
    """Reads one reply: it points an `Answer` at the text, and knows how its API ends one early."""

    varying: ClassVar[frozenset[str]] = frozenset()  # keys of a delta event that change, and hold no text
    echoed: frozenset[str] = frozenset()  # keys under which a reply returns the caller's own request

    def __init__(self, answer: Answer, request: Json) -> None:
        self.answer = answer
        self.model = request.get("model")
        self.response_id: str | None = None  # of an answer that the upstream stores
        self.stored_ids: set[str] = set()  # that id and its items', as they are read
        self.finished = False  # the client has been told that the stream is over

    @abstractmethod
    def read_whole(self, reply: Json) -> None: ...

    @abstractmethod
    def read_event(self, event: Json) -> None: ...

    @abstractmethod
    def note_sent(self, event: Json) -> None:
        """An event has gone to the client, perhaps long after it was read."""

    def note_sent_again(self, event: Json) -> None:  # noqa: B027
        """As `note_sent`, for an event that differs from the one before only in its text."""

    @abstractmethod
    def cut_whole(self, reply: Json) -> Json:
        """A reply marked as filtered, with only the content of this one, which holds released text."""

    @abstractmethod
    def cut_events(self) -> list[Json]:
        """The events that end the stream as filtered, from where the client stands."""

    @abstractmethod
    def unfinish(self, event: Json) -> bool:
        """Whether this is a plain delta, whose start may go out alone. If so, clear its finish reason."""

    def erase_echo(self, payload: Json) -> bool:
        """Take our canaries out of a reply's echo of the request. Returns whether it changed."""
        return False

    def error_event(self, error: Json) -> Json:
        return error

    def read_safely(self, read: Callable[[Json], None], payload: Any) -> bool:
        """Whatever has a shape that the reader does not expect is scanned as loose text."""
        try:
            read(payload)
        except ODD_SHAPE:
            self.answer.whole(Field.OTHER, [payload], 0)
            return False
        return True

    def read_tokens(self, group: Hashable, tokens: Sequence[str], spoken: Sequence[Any]) -> None:
        """Logprobs travel with their text. They need a gate of their own only where they say more."""
        joined = "".join(tokens)
        if joined not in spoken:
            self.answer.delta(group, "logprobs", Field.OTHER, [joined], 0)
