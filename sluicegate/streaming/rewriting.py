"""Makes the bytes that the client gets: the upstream's own, unless something must be left out."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from math import inf
from operator import itemgetter
from typing import Any

from sluicegate.apis import jsonio, sse
from sluicegate.apis.base import DONE, WireFormat
from sluicegate.apis.decoding import WireEvent
from sluicegate.apis.jsonio import Json
from sluicegate.apis.reply import ODD_SHAPE, Ending
from sluicegate.core import Field
from sluicegate.core.edits import spliced
from sluicegate.streaming.protocol import Fault
from sluicegate.streaming.queue import HeldEvent
from sluicegate.streaming.texts import ALL, Piece

_TOKEN_LISTS = ("logprobs", "token_ids")


class Rewriter:
    def __init__(
        self,
        api: WireFormat,
        request: Json,
        ending: Ending,
        annotation: Callable[[], Json] | None,
        starting_after: int | None,
    ) -> None:
        self.is_redacting = False  # some text has a redaction
        self.sent_last = False  # the event after which clients stop reading has gone
        self._api = api
        self._writer = api.writer(request)
        self._ending = ending
        self._annotation = annotation
        self._starting_after = starting_after
        self._dropped: list[Hashable] = []
        self._said_something = False
        self._signatures_hold = True

    @property
    def finished(self) -> bool:
        return self._writer.finished

    @property
    def dropped_a_unit(self) -> bool:
        return bool(self._dropped)

    def note_sent(self, wire: WireEvent) -> None:
        if wire.is_repeat:
            self._writer.note_repeat_sent(wire.payload)
            return
        if wire.understood:
            with suppress(*ODD_SHAPE):
                self._writer.note_sent(wire.payload)
        elif wire.payload is DONE and not self._api.named_events:
            self._writer.finished = True
        self.sent_last = self.finished and (self._api.named_events or wire.payload is DONE)

    def frame(self, event: HeldEvent, *, shorten: bool = False) -> bytes:
        """An event of a stream, as it is to go out."""
        wire, payload = event.wire, event.wire.payload
        if not self._said_something:
            self._said_something = _has_content(event.contents.pieces)
        parts = event.contents.parts
        if parts and any(unit.is_dropped and place is None for unit, place in parts):
            self._drop_units(event)
            return b""
        changed = self._edit(event, shorten)
        self.note_sent(wire)
        if wire.understood:
            if (
                self._starting_after is not None
                and payload.get("sequence_number", inf) <= self._starting_after
            ):
                return b""
            if self._annotation and self.finished:
                payload |= self._annotation()
                changed = True
        if not changed:
            return wire.raw
        if isinstance(payload, dict | list):
            return sse.encode(jsonio.dump(payload), wire.name)
        return sse.encode(DONE) if payload is DONE else b""

    def body(self, event: HeldEvent) -> bytes:
        """A whole reply that is not cut."""
        changed, annotation = self._edit(event, False), self._annotation() if self._annotation else {}
        return jsonio.dump(event.wire.payload | annotation) if changed or annotation else event.wire.raw

    def cut_body(self, event: HeldEvent) -> bytes:
        """A whole reply with only its cleared content."""
        wire, pieces = event.wire, event.contents.pieces
        self._edit(event, True)
        self._said_something = _has_content(pieces)
        ids_are_clean = wire.understood and all(piece.text.cleared == ALL for piece in pieces[:1])
        try:
            reply = self._writer.end_whole(wire.payload if ids_are_clean else {}, self._closing())
        except ODD_SHAPE:
            reply = self._api.writer({}).end_whole({}, self._closing())
        return jsonio.dump(reply | (self._annotation() if self._annotation else {}))

    def cut_stream(self, unsent: Sequence[HeldEvent]) -> bytes:
        """The cleared start of the event in hand, then the wire format's ending."""
        start, held = b"", unsent[0] if unsent else None
        if held and held.wire.understood and not held.contents.parts:
            pieces = held.contents.pieces
            ids_are_clean = all(
                piece.text.cleared >= piece.end for piece in pieces if piece.slot is None and piece.end < ALL
            )
            begun = any(piece.slot and piece.text.cleared > piece.start for piece in pieces)
            has_call = any(piece.text.field is Field.ARGUMENTS for piece in pieces)
            if ids_are_clean and begun and not has_call and self._writer.as_plain_delta(held.wire.payload):
                start = self.frame(held, shorten=True)
        for event in list(unsent)[bool(start) :]:
            for piece in event.contents.pieces:
                piece.text.withhold(piece.start)
        try:
            events = self._writer.end_stream(self._closing())
        except ODD_SHAPE:  # in what has gone, so the ending is built on none of it
            events = self._api.writer({}).end_stream(self._closing())
        if self._annotation:
            events[-1] |= self._annotation()
        self._writer.finished = True
        return start + self._api.encode(events)

    def error(self, fault: Fault) -> bytes:
        return self._api.encode([self._writer.error_event(self._api.error(*fault))], last=False)

    def keep_alive(self, as_progress: bool) -> bytes:
        event = self._writer.keep_alive(as_progress)
        return self._api.encode([event], last=False) if event else sse.KEEP_ALIVE

    def _closing(self) -> Ending:
        message = self._ending.message
        return (
            self._ending._replace(message="\n\n" + message)
            if message and self._said_something
            else self._ending
        )

    def _edit(self, event: HeldEvent, shorten: bool) -> bool:
        """Returns whether the payload changed."""
        wire, pieces = event.wire, event.contents.pieces
        changed = (shorten or self.is_redacting) and _keep_cleared(pieces)
        if changed:
            # Logprobs and token ids spell out the text that was just removed.
            _empty(wire.payload, _TOKEN_LISTS)
            self._signatures_hold &= not any(_is_redacted_reasoning(piece) for piece in pieces)
        if not self._signatures_hold and not self._api.named_events:
            # Gateways pass signed reasoning on in chat chunks, where nothing marks its blocks.
            changed |= _empty(wire.payload, ("signature",))
        if event.contents.parts:
            self._drop_units(event)
        if wire.understood and self._dropped:
            with suppress(*ODD_SHAPE):
                self._writer.close_gaps(wire.payload, self._dropped)
            changed = True
        return changed | (wire.understood and not wire.is_repeat and self._writer.erase_note(wire.payload))

    def _drop_units(self, event: HeldEvent) -> None:
        for unit, place in event.contents.parts:
            if unit.is_dropped:
                if unit.text:
                    unit.text.withhold(0)
                if unit.key not in self._dropped:
                    self._dropped.append(unit.key)
                if place and isinstance(holder := place[0], list):
                    holder[:] = [member for member in holder if member is not place[1]]
                elif place:
                    place[0].pop(place[1], None)
                _empty(event.wire.payload, _TOKEN_LISTS)


def _has_content(pieces: Sequence[Piece]) -> bool:
    return any(piece.text.field is Field.CONTENT and piece.text.cleared > 0 for piece in pieces)


def _is_redacted_reasoning(piece: Piece) -> bool:
    return bool(piece.text.redactions) and piece.text.field in (Field.REASONING, Field.OTHER)


def _keep_cleared(pieces: Sequence[Piece]) -> bool:
    """Make an event's redactions, and drop all that follows what is cleared. Returns whether it changed."""
    changed = stopped = False
    for piece in pieces:
        text, start, end, slot = piece.text, piece.start, piece.end, piece.slot
        stop = start if stopped else min(end, max(text.cleared, start))
        if stop < end:
            stopped = True
            text.withhold(stop)
        first = bisect_right(text.redactions, start, key=itemgetter(1))
        spans = text.redactions[first : bisect_right(text.redactions, stop - 1, key=itemgetter(0))]
        if slot and (spans or stop < end):
            holder, key = slot
            # A redaction that began in an earlier event has had its marker there.
            edits = [
                (max(a, start) - start, b - start, marker if a >= start else "") for a, b, marker in spans
            ]
            holder[key] = spliced(holder[key][: stop - start], edits)
        changed |= bool(spans)
    return changed or stopped


def _empty(value: Any, keys: tuple[str, ...]) -> bool:
    """Empty these keys at any depth. Returns whether any held something."""
    found = False
    for key in jsonio.keys_of(value):
        if key not in keys:
            found |= _empty(value[key], keys)
        elif value[key]:
            value[key], found = [] if isinstance(value[key], list) else None, True
    return found
