"""What an API's module provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sluicegate.apis import jsonio, sse
from sluicegate.apis.jsonio import Json
from sluicegate.apis.reply import ReplyReader
from sluicegate.apis.request import ParsedRequest

DONE = b"[DONE]"


def openai_error(status: int, code: str, message: str) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


@dataclass(frozen=True, slots=True)
class WireFormat:
    name: str
    path: str  # the POST route, below /v1
    read: Callable[[ParsedRequest], None]  # raises InputError
    plant: Callable[[Json, str], None] | None  # adds a note to a request's system prompt
    reader: type[ReplyReader]
    compose: Callable[[str, Any], Json]  # a whole reply, from its text and model
    replay: Callable[[Json], list[Json]]  # the events that would have streamed a whole reply
    named_events: bool = False  # events carry their `type` as a name, and no [DONE] follows them
    stores: bool = False  # the upstream keeps its replies, under their ids
    error: Callable[[int, str, str], Json] = openai_error
    passed: tuple[str, ...] = ()  # its other routes, which generate nothing

    def encode(self, events: Sequence[Json], *, last: bool = True) -> bytes:
        if self.named_events:
            return b"".join(sse.encode(jsonio.dump(event), event["type"].encode()) for event in events)
        frames = b"".join(sse.encode(jsonio.dump(event)) for event in events)
        return frames + sse.encode(DONE) if last else frames
