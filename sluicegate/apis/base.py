"""What an API's module provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from sluicegate.apis import jsonio, sse
from sluicegate.apis.jsonio import Json
from sluicegate.apis.reply import ReplyReader, ReplyWriter
from sluicegate.apis.request import ParsedRequest

DONE = b"[DONE]"


def openai_error(status: int, code: str, message: str) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


class RouteKind(Enum):
    GENERATE = auto()
    RETRIEVE = auto()  # a stored answer, checked on its way out
    SUBMIT_ITEMS = auto()  # history that a model reads later, checked like any request
    LIST_ITEMS = auto()  # stored history, checked on its way out
    PASS = auto()  # generates nothing
    SCAN = auto()
    UNLISTED = auto()
    MALFORMED = auto()


class Storage(ABC):
    """What the proxy must know of an API whose upstream keeps answers, and history as lists of items."""

    resume_parameter: str  # of a query: the number of the last event that the client has had

    @abstractmethod
    def answer_path(self, answer_id: str) -> str: ...

    @abstractmethod
    def input_path(self, answer_id: str) -> str:
        """It lists the newest item first."""

    @abstractmethod
    def cancel_path(self, answer_id: str) -> str: ...

    @abstractmethod
    def keeps(self, request: Json) -> bool: ...

    @abstractmethod
    def history_of(self, request: Json) -> tuple[str, str] | None:
        """The id of the stored history that a request continues, and the path to its latest items."""

    @abstractmethod
    def conversation_of(self, request: Json) -> str | None:
        """The id of the stored conversation that a request adds to."""

    @abstractmethod
    def handles_used(self, request: Json) -> list[str]:
        """What a request sends in the place of earlier turns: ids, and encrypted summaries."""

    @abstractmethod
    def handles_made(self, payload: Json, is_kept: bool) -> list[str]:
        """Those that a whole reply or an event gives out. `is_kept` is what `keeps` said of its request."""

    @abstractmethod
    def lasting_prompts(self, request: ParsedRequest) -> list[str]:
        """Its system messages that the upstream carries into later turns."""

    @abstractmethod
    def given_paths(self, payload: Json, conversation: str | None) -> list[str]:
        """Where the system messages that were just given can be fetched, if this reply or event shows it."""

    @abstractmethod
    def page_query(self, *, oldest: bool) -> str:
        """For as many items as can be had from one end of a list."""

    @abstractmethod
    def has_more(self, page: Json) -> bool: ...

    @abstractmethod
    def answer_open_calls(self, request: Json, history: Json, result: str) -> bool:
        """Add `result` for each call in that history that has none. Returns whether there was one."""

    @abstractmethod
    def runs_unattended(self, request: Json) -> bool:
        """Whether the answer goes on after its connection is closed."""

    @abstractmethod
    def read_items(self, request: ParsedRequest) -> None:
        """As `WireFormat.read`, for a SUBMIT_ITEMS route."""

    @abstractmethod
    def request_of(self, answer: Json, items: list[Json]) -> Json:
        """The request that a stored answer and its input items came from."""

    @abstractmethod
    def items_in(self, page: Json) -> list[Json]: ...

    @abstractmethod
    def is_generated(self, item: Json) -> bool: ...

    @abstractmethod
    def answer_of(self, items: list[Json]) -> Json:
        """A whole reply that says what these generated items do."""

    @abstractmethod
    def stand_in(self, item: Json, judged: Json, notice: str) -> Json:
        """What is sent for an item whose `answer_of` came back from the checks as `judged`."""


@dataclass(frozen=True, slots=True, eq=False)
class WireFormat:
    name: str
    path: str  # the POST route that generates, below /v1
    read: Callable[[ParsedRequest], None]  # raises InputError
    plant: Callable[[Json, str], None] | None  # adds a note to a request's system prompt
    reader: type[ReplyReader]
    writer: type[ReplyWriter]
    compose: Callable[[str, Any], Json]  # a whole reply, from its text and model
    replay: Callable[[Json], list[Json]]  # the events that would have streamed a whole reply
    is_reply: Callable[[Json], bool]  # whether a whole reply has this API's shape
    named_events: bool = False  # events carry their `type` as a name, and no [DONE] follows them
    error: Callable[[int, str, str], Json] = openai_error
    other_routes: Mapping[str, RouteKind] = field(default_factory=dict)  # `{id}` is one path segment
    makes_ids: Callable[[Json], bool] = lambda request: True  # whether the reply may name something stored
    storage: Storage | None = None
    key_headers: tuple[str, ...] = ("authorization", "api-key")  # the usual one, and last Azure's
    account_headers: tuple[str, ...] = ("openai-organization", "openai-project")  # choose what a key reaches
    client_header: str | None = None  # only its clients send this, which tells them apart on shared routes
    adds_version: bool = False  # its clients add `/v1` to their base URL

    @property
    def routes(self) -> Mapping[str, RouteKind]:
        return {f"POST {self.path}": RouteKind.GENERATE, **self.other_routes}

    def encode(self, events: Sequence[Json], *, last: bool = True) -> bytes:
        if self.named_events:
            return b"".join(sse.encode(jsonio.dump(event), event["type"].encode()) for event in events)
        frames = b"".join(sse.encode(jsonio.dump(event)) for event in events)
        return frames + sse.encode(DONE) if last else frames
