"""From a reply's bytes to its events, each with its deltas."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sluicegate.apis import jsonio, sse
from sluicegate.apis.base import DONE, WireFormat
from sluicegate.apis.deltas import Complete, Delta, Deltas, Metadata, Unscanned
from sluicegate.apis.jsonio import Json
from sluicegate.apis.reply import ODD_SHAPE
from sluicegate.apis.templates import Template
from sluicegate.core import Field


@dataclass(slots=True)
class WireEvent:
    """One event of a stream, or a whole reply."""

    raw: bytes
    payload: Any
    deltas: list[Delta]
    name: bytes | None = None
    understood: bool = True  # the wire format's reader knew its shape
    is_repeat: bool = False  # it differs from the event before only in its text


class ReplyDecoder:
    def __init__(self, api: WireFormat, request: Json) -> None:
        self._named_events = api.named_events
        self._reader = api.reader(request)
        self._splitter = sse.Splitter()
        self._template: Template | None = None
        self._name: bytes | None = None  # of the template's event

    @property
    def response_id(self) -> str | None:
        return self._reader.response_id

    @property
    def unfinished_bytes(self) -> int:
        return len(self._splitter.rest)

    def whole(self, raw: bytes, payload: Json) -> WireEvent:
        deltas = Deltas()
        understood = _read_safely(self._reader.read_whole, payload, deltas)
        self._reader.read_done(deltas)
        return WireEvent(raw, payload, _with_the_rest(deltas, payload, raw), understood=understood)

    def feed(self, data: bytes) -> list[WireEvent]:
        events = []
        for frame in self._splitter.feed(data):
            if self._template and (repeat := self._template.read(frame)):
                events.append(WireEvent(frame, repeat[0], repeat[1], self._name, True, True))
            else:
                events.append(self._event(frame))
        return events

    def finish(self) -> list[WireEvent]:
        """The last event, if it lacks only its blank line."""
        rest = bytes(self._splitter.rest)
        data = sse.parse(rest)[1]
        if rest.isspace():
            return [self._event(rest)]
        if data == DONE or (data and jsonio.load_object(data)):
            return [self._event(rest.rstrip(b"\r\n") + b"\n\n")]
        return []

    def _event(self, frame: bytes) -> WireEvent:
        name, data, others = sse.parse(frame)
        deltas, understood = Deltas(), False
        payload: Any = None
        for line in others:
            if line.startswith(b"error:") and data is None:  # older llama.cpp; clients would miss it
                data = jsonio.dump({"error": _parsed(line[6:])})
                frame = sse.encode(data)
                break
            if line.startswith(b"id:"):  # after one, a comment crashes OpenAI's Python client
                frame = b"".join(kept for kept in frame.splitlines(True) if not kept.startswith(b"id:"))
            else:
                deltas.add(Complete(Field.OTHER, line.decode(errors="replace"), None))
        if data is not None and data.startswith(DONE):
            payload = DONE
            deltas.complete(Field.OTHER, [data[len(DONE) :].decode(errors="replace")], 0)
            self._reader.read_done(deltas)
        elif data is not None:
            payload = _parsed(data)
            if name and type(payload) is dict and self._named_events:
                payload.setdefault("type", name.decode(errors="replace"))
            understood = _read_safely(self._reader.read_event, payload, deltas)
        event = WireEvent(frame, payload, _with_the_rest(deltas, payload, data, name), name, understood)
        is_plain = understood and not others
        self._template = Template.of(frame, payload, event.deltas, self._reader.varying) if is_plain else None
        self._name = name
        return event


def loose_deltas(payload: Any, raw: bytes) -> list[Delta]:
    """For a body in no wire format, such as an error."""
    deltas = Deltas()
    deltas.complete(Field.OTHER, [payload], 0)
    return _with_the_rest(deltas, payload, raw)


def _read_safely(read: Callable[[Json, Deltas], None], payload: Any, deltas: Deltas) -> bool:
    """Whatever has a shape that the reader does not expect is scanned as loose text."""
    try:
        read(payload, deltas)
    except ODD_SHAPE:
        deltas.complete(Field.OTHER, [payload], 0)
        deltas.add(Unscanned("any tool calls in an event of an unknown shape"))
        return False
    return True


def _with_the_rest(deltas: Deltas, payload: Any, raw: bytes | None, name: bytes | None = None) -> list[Delta]:
    found = deltas.with_metadata(payload)
    metadata = found[0]
    assert isinstance(metadata, Metadata)
    if name:
        metadata.strings.append(name.decode(errors="replace"))
    # Parsing hides the first of two equal keys, and some clients would show it.
    if raw and type(payload) is dict and raw.count(b":") > jsonio.dump(payload).count(b":"):
        metadata.strings.append(raw.decode(errors="replace"))
    return found


def _parsed(data: bytes) -> Any:
    try:
        return jsonio.load(data)
    except ValueError:
        return data.decode(errors="replace")
