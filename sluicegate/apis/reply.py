"""The two halves of a wire format's reply side: one reads the upstream's reply, the other changes it."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from sluicegate.apis.deltas import Deltas, ReplyEnd
from sluicegate.apis.jsonio import Json

# What readers and writers raise on JSON of a shape that they did not expect.
ODD_SHAPE = (AttributeError, LookupError, TypeError, ValueError)
# Marks what a cut broke off, so that it is known when the client sends it back.
CUT_MARK = "sluicegate-cut"


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


class Ending(NamedTuple):
    """How a reply that we end early is to end."""

    message: str = ""  # added to the answer
    filtered: bool = True  # marked as filtered, rather than finished in the ordinary way


class ReplyReader(ABC):
    """Turns one reply's JSON into deltas."""

    varying: ClassVar[frozenset[str]] = frozenset()  # keys that differ in every event, and hold no text
    response_id: str | None = None  # of a reply that the upstream stores

    def __init__(self, request: Json) -> None:  # noqa: B027
        pass

    @abstractmethod
    def read_whole(self, reply: Json, deltas: Deltas) -> None: ...

    @abstractmethod
    def read_event(self, event: Json, deltas: Deltas) -> None: ...

    def read_done(self, deltas: Deltas) -> None:
        """The upstream has said that there is no more."""
        deltas.add(ReplyEnd())


class ReplyWriter(ABC):
    """Follows what the client has been sent, so that it can end the reply from there."""

    def __init__(self, request: Json) -> None:
        self.model = request.get("model")
        self.finished = False  # the client has been told that the reply is over

    @abstractmethod
    def note_sent(self, event: Json) -> None: ...

    def note_repeat_sent(self, event: Json) -> None:  # noqa: B027
        """As `note_sent`, for an event that differs from the one before only in its text."""

    @abstractmethod
    def end_whole(self, reply: Json, ending: Ending) -> Json:
        """A reply with only the ids and the content of this one, which holds released text alone."""

    @abstractmethod
    def end_stream(self, ending: Ending) -> list[Json]:
        """The events that end the stream from where the client stands."""

    @abstractmethod
    def as_plain_delta(self, event: Json) -> bool:
        """Whether this event only continues a text, so that its start can go alone. It loses any ending."""

    def close_gaps(self, payload: Json, dropped: Sequence[Any]) -> None:  # noqa: B027
        """Renumber an event or a whole reply as if the `dropped` units had never been there."""

    def erase_note(self, payload: Json) -> bool:
        """Take the planted canary out of a reply's echo of the request. Returns whether it was there."""
        return False

    def keep_alive(self, as_progress: bool) -> Json | None:
        """An event that says nothing, for clients that take no notice of comments or even of pings."""
        return None

    def error_event(self, error: Json) -> Json:
        return error
