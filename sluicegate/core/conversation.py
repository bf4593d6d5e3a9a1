"""A request as detectors see it, whatever API it came by."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum, auto
from hashlib import sha256
from typing import Any, NamedTuple, Self

from sluicegate.core.pausing import pause_point

EMPTIED = "[removed]"  # for a string that an edit leaves with no text, since providers refuse an empty part

# How coding agents open the notes that they put beside the user's words. Anyone can write these tags,
# so they only choose between refusing a hit and replacing it, and never excuse one.
_CLIENT_NOTE = re.compile(r"\s*<(?:system-reminder|environment_context|user_instructions|turn_aborted)>")

_ID_PREFIX = re.compile("[a-z]{2,8}_")  # providers check it, as in `fc_` and `srvtoolu_`
_PIECE = 1 << 16  # characters


class Origin(StrEnum):
    """Who wrote a text. The application and the user may give orders; data may not."""

    APPLICATION = "application"
    USER = "user"
    MODEL = "model"
    DATA = "data"


class Role(StrEnum):
    """The part that a text plays in a request."""

    SYSTEM = "system"  # the application's own instructions
    DEFINITION = "definition"  # tool descriptions and schemas, possibly a third party's
    USER = "user"  # unknown roles too
    ASSISTANT = "assistant"  # replayed by the caller, so forgeable
    TOOL = "tool"  # tool results and documents, the least trusted

    @property
    def origin(self) -> Origin:
        return _ORIGINS[self]


_ORIGINS = {
    Role.SYSTEM: Origin.APPLICATION,
    Role.DEFINITION: Origin.DATA,
    Role.USER: Origin.USER,
    Role.ASSISTANT: Origin.MODEL,
    Role.TOOL: Origin.DATA,
}


class Field(StrEnum):
    """The kinds of text in an answer."""

    CONTENT = "content"
    REFUSAL = "refusal"
    REASONING = "reasoning"
    ARGUMENTS = "arguments"  # a tool call's, held until whole
    OTHER = "other"  # tool names, citations, and fields that we do not know
    METADATA = "metadata"  # ids, headers and logprobs, which are read only for canaries and credentials


class ToolCall(NamedTuple):
    """A whole call, in a request's history or in an answer."""

    name: str
    arguments: Any  # parsed JSON, or the text as it came where that is not JSON
    id: str | None = None


def scannable(text: str) -> str:
    """Replace lone surrogates, which JSON allows and UTF-8 does not. The length is kept."""
    if text.isascii():
        return text
    if len(text) <= _PIECE:
        return text.encode("utf-8", "replace").decode()
    if all(scannable(piece) == piece for piece in _pieces(text)):
        return text
    return "".join(map(scannable, _pieces(text)))


def is_client_note(text: str) -> bool:
    return _CLIENT_NOTE.match(text) is not None


def _pieces(text: str) -> Iterator[str]:
    """One call over the whole of a huge text would copy it, and stop every other thread meanwhile."""
    for start in range(0, len(text), _PIECE):
        yield text[start : start + _PIECE]
        pause_point()


class TextKind(IntEnum):
    """What one string of a request is for."""

    CONTENT = auto()  # a message's own words, or one text part of them
    OTHER = auto()  # any other free text, such as a title or an argument
    NAME = auto()  # a key, id, enum or other single word, which the upstream may depend on


class Segment(NamedTuple):
    """The span of a message's text that one string of the request fills."""

    message: int  # its index in the conversation
    start: int
    end: int
    kind: TextKind


class Message:
    """The text of one message from one origin, its parts joined by line breaks. Spans index `text`."""

    __slots__ = ("_layout", "call_id", "calls", "digest", "parts", "role", "standalone", "text", "tool")

    def __init__(
        self,
        role: Role,
        parts: str | Iterable[str],
        *,
        calls: tuple[ToolCall, ...] = (),
        tool: str | None = None,
        call_id: str | None = None,
        standalone: bool = False,
        layout: Sequence[tuple[int, TextKind]] = (),
    ) -> None:
        """`layout` is the length and kind of each string in `text`. By default each part is content."""
        self.role = role
        self.standalone = standalone  # it sits outside the history that clients resend
        self._layout = layout
        self.calls = calls  # that the model made in this message
        self.tool = tool  # whose result or definition this is
        self.call_id = call_id  # of the call that this result answers
        self.parts = tuple(map(scannable, (parts,) if isinstance(parts, str) else parts))
        self.text = "\n".join(self.parts)
        # 0xFF occurs in no UTF-8 text, so different splits never share a digest.
        digest = sha256(role.encode())
        for part in self.parts:
            digest.update(b"\xff")
            for piece in _pieces(part) if len(part) > _PIECE else (part,):
                digest.update(piece.encode())
        self.digest = digest.digest()

    def segments(self, index: int) -> list[Segment]:
        """`index` is this message's place in its conversation."""
        segments, start = [], 0
        for length, kind in self._layout or [(len(part), TextKind.CONTENT) for part in self.parts]:
            segments.append(Segment(index, start, start + length, kind))
            start += length + 1
        return segments


class Edit(NamedTuple):
    """A span of a message's text, and what is to stand in its place.

    It changes a segment of the kind NAME only if it lies wholly inside that segment.
    """

    message: int  # its index in the conversation
    start: int
    end: int
    text: str


def stand_in(name: str) -> str:
    """What replaces an id or a key. Equal names get equal ones, so references still match."""
    prefix = match[0] if (match := _ID_PREFIX.match(name)) else ""
    return f"{prefix}removed_{sha256(name.encode('utf-8', 'replace')).hexdigest()[:12]}"


@dataclass(slots=True)
class Conversation:
    """Messages in the order that the model reads them. Every assistant message has one, even if empty."""

    messages: list[Message]
    user: str | None = None
    model: str | None = None
    previous_response_id: str | None = None
    unscanned: list[str] = field(default_factory=list)
    tools: Set[str] = frozenset()  # the names that the request declares

    def newest_turn(self) -> int:
        """Where the newest turn starts: after the last assistant message that is not a prefill."""
        index = len(self.messages)
        while index and self.messages[index - 1].role not in (Role.USER, Role.TOOL):
            index -= 1
        while index and self.messages[index - 1].role is not Role.ASSISTANT:
            index -= 1
        return index

    def system_prompt(self) -> set[int]:
        """The system messages that come before anyone has spoken. Later ones may relay others' text."""
        indexes = set()
        for index, message in enumerate(self.messages):
            if message.role is Role.SYSTEM and not message.standalone:
                indexes.add(index)
            elif message.role is not Role.DEFINITION and not message.standalone:
                break
        return indexes

    def just_said(self) -> list[Segment]:
        """The user's last text with its attachments, unless the model has answered it.

        Clients keep a refused text, and send the next one after it, as a new message or a new part.
        """
        turn = list(enumerate(self.messages))[self.newest_turn() :]
        own = [(index, message) for index, message in turn if message.role is Role.USER]
        segments = [segment for index, message in own for segment in message.segments(index)]
        history = [segment for segment in segments if not self.messages[segment.message].standalone]
        said = [segment for segment in history if not is_client_note(self.text_of(segment))]
        if not any(message.role is Role.TOOL and not message.standalone for _, message in turn):
            said = said or history
        last = [segment for segment in said if segment.message == said[-1].message]
        contents = [at for at, segment in enumerate(last) if segment.kind is TextKind.CONTENT]
        last = last[contents[-2] + 1 :] if len(contents) > 1 else last
        return sorted([segment for segment in segments if self.messages[segment.message].standalone] + last)

    def text_of(self, segment: Segment) -> str:
        return self.messages[segment.message].text[segment.start : segment.end]

    def texts(self, *roles: Role) -> list[str]:
        return [message.text for message in self.messages if message.role in roles]

    def characters(self) -> int:
        return sum([len(message.text) for message in self.messages])


class Identity(NamedTuple):
    """Whom session state follows, within a tenant."""

    hash: str
    shared: bool  # only an API key to go on, so it may stand for many people and is never blocked

    @classmethod
    def of(cls, tenant: str, user: str | None, key: str | None = None) -> Self:
        names = (tenant, "user", user) if user else (tenant, "key", key or "")
        return cls(sha256("\0".join(names).encode("utf-8", "surrogatepass")).hexdigest()[:32], not user)


class MessageScores(NamedTuple):
    """What the input stage made of one message, for the layers after it."""

    attack: float
    harm: float
    hit: bool  # flagged or blocked
    signature_hits: dict[str, int]  # by family, such as fake_turns
