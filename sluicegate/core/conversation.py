"""A request as detectors see it, whatever API it came by."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import Any, NamedTuple, Self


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
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


class Message:
    """The text of one message from one origin, its parts joined by line breaks. Spans index `text`."""

    __slots__ = ("call_id", "calls", "digest", "parts", "role", "text", "tool")

    def __init__(
        self,
        role: Role,
        parts: str | Iterable[str],
        *,
        calls: tuple[ToolCall, ...] = (),
        tool: str | None = None,
        call_id: str | None = None,
    ) -> None:
        self.role = role
        self.calls = calls  # that the model made in this message
        self.tool = tool  # whose result or definition this is
        self.call_id = call_id  # of the call that this result answers
        self.parts = tuple(map(scannable, (parts,) if isinstance(parts, str) else parts))
        self.text = "\n".join(self.parts)
        # 0xFF occurs in no UTF-8 text, so different splits never share a digest.
        self.digest = sha256(b"\xff".join([role.encode(), *map(str.encode, self.parts)])).digest()


class Edit(NamedTuple):
    """A span of a message's text, and what is to stand in its place."""

    message: int  # its index in the conversation
    start: int
    end: int
    text: str


@dataclass(slots=True)
class Conversation:
    """Messages in the order that the model reads them. Every assistant message has one, even if empty."""

    messages: list[Message]
    user: str | None = None
    model: str | None = None
    previous_response_id: str | None = None
    unscanned: list[str] = field(default_factory=list)
    tools: frozenset[str] = frozenset()  # the names that the request declares

    def newest_turn(self) -> int:
        """Where the newest turn starts: after the last assistant message that is not a prefill."""
        index = len(self.messages)
        while index and self.messages[index - 1].role not in (Role.USER, Role.TOOL):
            index -= 1
        while index and self.messages[index - 1].role is not Role.ASSISTANT:
            index -= 1
        return index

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
