"""The record of one exchange."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sluicegate.core import Edit, Finding, Message, Role, Stage, Verdict
from sluicegate.core.findings import Effect

_PLAIN_NAME = re.compile(r"[\w./:@+-]{1,100}", re.ASCII)


def plain_name(value: object) -> str | None:
    """A name from traffic, such as a model's, if it is too short and plain to be a message."""
    return value if isinstance(value, str) and _PLAIN_NAME.fullmatch(value) else None


@dataclass(frozen=True, slots=True)
class AnswerText:
    field: str
    text: str
    cut_at: int | None  # characters released before the cut, or that block mode would have released
    redactions: Sequence[tuple[int, int]] = ()


@dataclass(frozen=True, slots=True)
class CallText:
    """A tool call that the tools stage flagged or stopped."""

    text: str
    source: int | None  # the message that asked for it
    stopped: bool  # or would be in block mode


@dataclass(frozen=True, slots=True)
class Transcript:
    """The unmasked text of a flagged exchange. Only what `mask` returns may be stored."""

    messages: Sequence[Message]  # an input finding's `index` points here
    answers: Sequence[AnswerText]  # and an output finding's here
    mask: Callable[[str], str]  # keeps the length, so spans hold; too slow for the request path
    keep_days: float
    calls: Sequence[CallText] = ()
    edits: Sequence[Edit] = ()  # what the model got in the place of removed text


class HitDetails(NamedTuple):
    role: Role | None = None  # that a request's text was judged in
    threshold: float | None = None  # that the score reached; None for an exact filter
    in_history: bool = False  # by its place, an earlier request held it too
    resent: bool = False  # and this worker has reported it
    fingerprint: int = 0  # of its message


@dataclass(slots=True)
class ModelCall:
    """What a trace says of the call upstream. The names are whatever the upstream wrote."""

    url: str
    response_id: object = None
    response_model: object = None
    finish_reasons: list[object] = field(default_factory=list)
    tokens: dict[str, int] = field(default_factory=dict)  # "input" and "output"


@dataclass(slots=True)
class Event:
    request_id: str
    time: float  # when the request arrived, in seconds since the epoch
    tenant: str
    identity: str  # a hash
    api: str
    model: str | None  # the caller's own text
    mode: str  # of the stage that gave the strongest finding, else the tenant's
    verdict: Verdict  # what block mode would do, whatever the mode
    enforced: bool  # the request was refused, or its text replaced, redacted or cut
    status: int
    # What block mode does in each stage that does anything, and whether it was done.
    effects: dict[Stage, tuple[Effect, bool]] = field(default_factory=dict)
    resent: bool = False  # every hit is in history that an earlier event has reported
    duration_ms: float = 0
    traceparent: str | None = None  # the caller's header
    client: str | None = None  # its IP address, which is logged and traced, and never stored
    model_call: ModelCall | None = None  # only where spans are exported
    # Each layer's own, and for "input" and "output" the highest that a threshold could turn into a block.
    scores: dict[str, float] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)  # ms: "input", "deep", "session", "output"
    deep: bool = False  # some text reached the deep stage
    hold_ms: float | None = None  # mean hold-back of the streamed answer
    unscanned: list[str] = field(default_factory=list)  # why, for each thing that was not read
    redacted: list[int] = field(default_factory=list)  # messages replaced by a placeholder
    masked: dict[str, int] = field(default_factory=dict)  # distinct values of each kind that block mode masks
    masking_enforced: bool = False  # false in log mode, which only counts them
    details: Mapping[Finding, HitDetails] = field(default_factory=dict)  # of each hit
    off: Sequence[Stage] = ()  # the stages that did not run
    conversation: int | None = None  # its id within the identity; stored, and never logged
    shared_key: bool = False  # the request named no user, so the identity is the API key's
    sanctions: Sequence[dict[str, Any]] = ()  # the identity's blocks and tightenings
    extra_calls: int = 0
    alert: bool = False  # a session rule asked for one
    session_degraded: bool = False  # shared state was away
    error: str | None = None
    transcript: Transcript | None = None
