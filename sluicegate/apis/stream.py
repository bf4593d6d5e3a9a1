"""Holds a reply's events, in order and as they came, until the gates have released all of their text."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Any

from sluicegate.apis import jsonio, sse
from sluicegate.apis.answer import Piece, Text
from sluicegate.apis.base import DONE, WireFormat
from sluicegate.apis.jsonio import MB, Json, TooLarge
from sluicegate.apis.repeats import Pattern
from sluicegate.apis.reply import ODD_SHAPE, ReplyReader
from sluicegate.apis.rewriting import rewrite
from sluicegate.core import Field


@dataclass(slots=True)
class _Held:
    frame: bytes
    name: bytes | None
    payload: Any
    pieces: list[Piece]
    understood: bool  # the reader knew its shape
    since: float
    repeat: bool = False  # it differs from the event before only in its text


class Stream:
    """Call `take` with bytes, feed the answer's gates, then send what `release` returns."""

    def __init__(
        self,
        api: WireFormat,
        reader: ReplyReader,
        event_mb: int,
        held_mb: int,
        annotation: Callable[[], Json] | None,
    ) -> None:
        self._api = api
        self._reader = reader
        self._answer = reader.answer
        self._event_mb = event_mb
        self._held_mb = held_mb
        self._annotation = annotation
        self._splitter = sse.Splitter()
        self._pattern: Pattern | None = None
        self._held_bytes = 0
        self.held: deque[_Held] = deque()
        self.is_cut = False  # and the client has been given the ending
        self.texts_released = 0
        self.seconds_held = 0.0
        self.observe: Callable[[Json], None] | None = None
        self.starting_after: int | None = None  # events up to this number are judged, and not sent

    @property
    def is_finished(self) -> bool:
        """The client has had the upstream's own ending."""
        return self._reader.finished and not self.held

    def take(self, data: bytes) -> bool:
        """Returns whether it is worth feeding the gates yet. Raises TooLarge."""
        if self._held_bytes > self._held_mb * MB:
            raise TooLarge(f"Over {self._held_mb} MB of the answer had to be held (`limits.held_mb`).")
        now, worth = monotonic(), False
        for frame in self._splitter.feed(data):
            if (pattern := self._pattern) and (payload := pattern.read(frame)):
                pieces = self._answer.take_pieces()
                self._held_bytes += len(frame)
                self.held.append(_Held(frame, pattern.name, payload, pieces, True, now, True))
                worth = worth or len(pieces) != 1 or pieces[0][2] >= pieces[0][0].wakes_at
            else:
                self._read(frame, now)
                worth = True
        if len(self._splitter.rest) > self._event_mb * MB:
            raise TooLarge(f"The upstream sent an event of over {self._event_mb} MB (`limits.event_mb`).")
        return worth

    def take_end(self) -> None:
        """No more will come. Text is judged as it stands, but a tool call that is not whole never leaves."""
        rest = bytes(self._splitter.rest)
        _, data, _ = sse.parse(rest)
        if rest.isspace():
            self._read(rest, monotonic())
        elif data == DONE or (data and jsonio.load_object(data)):
            self._read(rest.rstrip(b"\r\n") + b"\n\n", monotonic())
        self._answer.end_all(calls=False)

    def release(self) -> bytes:
        """The events that are clear and, at a cut, the ending."""
        frames, answer = [], self._answer
        if ready := self._count_ready():
            now = monotonic()
            untouched = not answer.redacting and self.starting_after is None
            for _ in range(ready):
                event = self.held.popleft()
                self._held_bytes -= len(event.frame)
                if event.pieces:
                    self.texts_released += 1
                    self.seconds_held += now - event.since
                if event.repeat and untouched:
                    self._reader.note_sent_again(event.payload)
                    frames.append(event.frame)
                else:
                    frames.append(self._send(event, answer.redacting))
        if answer.cut:
            frames.append(answer.canaries.erased_from(self._cut()))
        return b"".join(frames)

    def discard(self) -> None:
        """The client has had these bytes already."""
        for event in self.held:
            if not event.repeat:
                self._note_sent(event)
        self.held.clear()
        self._held_bytes = 0

    def _cut(self) -> bytes:
        """The clean start of the event in hand, then the API's own ending."""
        start = b""
        if self.held and (event := self.held[0]).understood:
            texts = [piece[0] for piece in event.pieces]
            begun = any(text.cleared > first for text, first, *_ in event.pieces)
            has_call = any(text.field is Field.ARGUMENTS for text in texts)
            if begun and not has_call and self._reader.unfinish(event.payload):
                start = self._send(event, True)
        try:
            events = self._reader.cut_events()
        except ODD_SHAPE:  # in what has gone, so the ending is built on none of it
            events = self._api.reader(self._answer, {}).cut_events()
        if self._annotation:
            events[-1] |= self._annotation()
        self.is_cut = self._reader.finished = True
        return start + self._api.encode(events)

    def fail(self, status: int, code: str, message: str) -> bytes:
        event = self._reader.error_event(self._api.error(status, code, message))
        return self._api.encode([event], last=False)

    def _count_ready(self) -> int:
        """How many events may go. They never end inside a tool call, since clients repair half of one."""
        ready, cut = 0, self._answer.cut
        calls: set[Text] = set()
        for count, event in enumerate(self.held, 1):
            for text, _, end, _, _ in event.pieces:
                if text.cleared < end:
                    return ready
                if text.gate is None:  # a call's own mark, from `Answer.hold`
                    if cut:
                        return ready
                    (calls.discard if end else calls.add)(text)
            if not calls:
                ready = count
        return ready

    def _read(self, frame: bytes, now: float) -> None:
        answer, reader = self._answer, self._reader
        name, data, others = sse.parse(frame)
        if others:
            frame, data = self._read_other_lines(frame, data, others)
        payload: Any = None
        understood = False
        if data is None:
            pass
        elif data.startswith(DONE):
            payload = DONE
            answer.whole(Field.OTHER, [data[len(DONE) :].decode(errors="replace")], 0)
            answer.end_all()
        else:
            payload = _payload(data)
            if name and type(payload) is dict and self._api.named_events:
                payload.setdefault("type", name.decode(errors="replace"))
            if self.observe:
                self.observe(payload)
            understood = reader.read_safely(reader.read_event, payload)
        answer.stamps(payload, frame, reader.echoed)
        pieces = answer.take_pieces()
        self.held.append(_Held(frame, name, payload, pieces, understood, now))
        self._held_bytes += len(frame)
        self._pattern = (
            Pattern.of(reader, frame, name, payload, pieces) if understood and not others else None
        )

    def _read_other_lines(
        self, frame: bytes, data: bytes | None, lines: list[bytes]
    ) -> tuple[bytes, bytes | None]:
        for line in lines:
            if line.startswith(b"error:") and data is None:  # older llama.cpp; clients would miss it
                data = jsonio.dump({"error": _payload(line[6:])})
                return sse.encode(data), data
            if line.startswith(b"id:"):  # after one, a comment crashes OpenAI's Python client
                frame = b"".join(kept for kept in frame.splitlines(True) if not kept.startswith(b"id:"))
            else:
                self._answer.whole(Field.OTHER, [line.decode(errors="replace")], 0)
        return frame, data

    def _send(self, event: _Held, rewriting: bool) -> bytes:
        reader, payload = self._reader, event.payload
        changed = rewriting and rewrite(payload, event.pieces)
        self._note_sent(event)
        if event.understood:
            if self.starting_after is not None and payload.get("sequence_number", inf) <= self.starting_after:
                return b""
            changed |= reader.erase_echo(payload)
            if self._annotation and reader.finished:
                payload |= self._annotation()
                changed = True
        if not changed:
            return event.frame
        if isinstance(payload, dict | list):
            return sse.encode(jsonio.dump(payload), event.name)
        return sse.encode(DONE) if payload is DONE else b""

    def _note_sent(self, event: _Held) -> None:
        if event.understood:
            with suppress(*ODD_SHAPE):
                self._reader.note_sent(event.payload)
        elif event.payload is DONE and not self._api.named_events:
            self._reader.finished = True


def _payload(data: bytes) -> Any:
    try:
        return jsonio.load(data)
    except ValueError:
        return data.decode(errors="replace")
