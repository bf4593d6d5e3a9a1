"""Holds a reply's events, in order, until all that they say has been cleared."""

from collections import deque
from dataclasses import dataclass
from time import monotonic

from sluicegate.apis.decoding import WireEvent
from sluicegate.core import Field
from sluicegate.streaming.texts import Contents, Unit, UnitState


@dataclass(slots=True)
class HeldEvent:
    wire: WireEvent
    contents: Contents
    since: float

    @property
    def is_clean_error(self) -> bool:
        """It is the upstream's own report of a failure, and nothing in it has to be withheld."""
        payload, contents = self.wire.payload, self.contents
        is_error = self.wire.understood and bool(payload.get("error") or payload.get("type") == "error")
        has_answer = contents.parts or any(
            own.slot and own.text.field is not Field.OTHER for own in contents.pieces
        )
        return is_error and not has_answer and all(own.text.cleared >= own.end for own in contents.pieces)

    @property
    def leaves_no_call(self) -> bool:
        """It finishes a turn in which every tool call was stopped."""
        return any(calls and all(call.is_dropped for call in calls) for calls in self.contents.turns)


class HoldQueue:
    def __init__(self) -> None:
        self.events: deque[HeldEvent] = deque()
        self.bytes = 0
        self._released = 0
        self._seconds = 0.0

    @property
    def mean_seconds(self) -> float | None:
        """For how long the events that had text were held."""
        return self._seconds / self._released if self._released else None

    def add(self, wire: WireEvent, contents: Contents) -> None:
        self.events.append(HeldEvent(wire, contents, monotonic()))
        self.bytes += len(wire.raw)

    def pop(self) -> HeldEvent:
        event = self.events.popleft()
        self.bytes -= len(event.wire.raw)
        if event.contents.pieces:
            self._released += 1
            self._seconds += monotonic() - event.since
        return event

    def count_ready(self, is_cut: bool) -> int:
        """How many events may go. They never end inside a unit, since clients repair half a call."""
        ready = 0
        begun: set[Unit] = set()
        for count, event in enumerate(self.events, 1):
            contents = event.contents
            for piece in contents.pieces:
                if piece.text.cleared < piece.end:
                    return ready
            for unit, _ in contents.parts:
                if is_cut or unit.state in (UnitState.OPEN, UnitState.UNCHECKED):
                    return ready
                begun.add(unit)
            if begun:
                begun.difference_update(contents.ended)
            if not begun:
                ready = count
        return ready
