"""The events that a `ResponseInspector` takes, and the commands that it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sluicegate.apis.deltas import HostedResult
from sluicegate.apis.jsonio import Json
from sluicegate.core import ToolCall
from sluicegate.streaming.output import OutputStage


class Fault(NamedTuple):
    """Why a stream cannot go on, as the client is to be told."""

    status: int
    code: str
    message: str


class UnreadableReply(Exception):
    """A successful reply is not a JSON object."""


@dataclass(slots=True)
class HeadersReceived:
    """Comes first."""

    status: int
    headers: Mapping[str, str]
    is_stream: bool


@dataclass(slots=True)
class DataReceived:
    """More of a stream, or of a body that the client is getting as it comes."""

    data: bytes


@dataclass(slots=True)
class BodyReceived:
    """All of a reply that is not a stream."""

    body: bytes


@dataclass(slots=True)
class UpstreamClosed:
    fault: Fault | None = None


@dataclass(slots=True)
class CheckFailed:
    """The last event raised or was interrupted, so nothing that is held may go."""

    fault: Fault


@dataclass(slots=True)
class ClientIdle:
    """The client has had nothing for a while. It may come while another event is being handled."""


@dataclass(slots=True)
class ToolsChecked:
    """Answers `CheckTools`."""

    stopped: Sequence[bool]


@dataclass(slots=True)
class CatchUp:
    """The reply has gone. Judge whatever it did not have to wait for."""

    output: OutputStage | None


ReplyEvent = (
    HeadersReceived
    | DataReceived
    | BodyReceived
    | UpstreamClosed
    | CheckFailed
    | ClientIdle
    | ToolsChecked
    | CatchUp
)


@dataclass(slots=True)
class Send:
    data: bytes
    is_last: bool = False  # a client takes the reply for complete once it has this


@dataclass(slots=True)
class Finish:
    """Send this and no more. For a whole reply, it is the body."""

    data: bytes
    error: str | None = None


@dataclass(slots=True)
class SetHeader:
    name: str
    value: str | None  # None removes it


@dataclass(slots=True)
class ClaimIds:
    """This may name things that the upstream now stores for the tenant."""

    payload: Json


@dataclass(slots=True)
class CheckTools:
    """Judge these in order. It is the last command of its list, and `ToolsChecked` must come next."""

    items: Sequence[ToolCall | HostedResult]


Command = Send | Finish | SetHeader | ClaimIds | CheckTools
