"""Puts a reply's deltas together into texts and units, and notes what each event has of them."""

import dataclasses
import sys
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from sluicegate.apis import deltas, jsonio
from sluicegate.apis.deltas import Author
from sluicegate.apis.jsonio import Slot
from sluicegate.core import Field, ToolCall
from sluicegate.filters.leaks.canary import ends_part_way
from sluicegate.streaming.gate import Gate

ALL = sys.maxsize  # the offset of a text's end, before its length is known

# Nothing marks the end of reasoning in a chat stream, and its held tail would stall the answer behind it.
# So it counts as ended once this many deltas of the answer have come, doubled each time that it resumes.
_IDLE_DELTAS = 3
_SHORT_TEXT = 4096  # characters that may be read again however often the text resumes
_TAIL = 1024  # characters in which the start of a canary is looked for
_BYTES_A_TEXT = 4096  # what a text's gate counts for towards the size of an answer
_SIDE_FIELDS = (Field.REASONING, Field.OTHER, Field.METADATA)
# The field of the one text that an event's loose strings of each kind are joined into.
_LOOSE: dict[Field | Author, Field] = {
    Field.OTHER: Field.OTHER,
    Field.METADATA: Field.METADATA,
    Author.TOOL: Field.OTHER,
    Author.OPERATOR: Field.METADATA,
}


class TextState(Enum):
    """A closed text that gets more after all is read again as a new one, which finds what spans the gap."""

    OPEN = auto()
    BETWEEN_BLOCKS = auto()  # the next block of its field will continue it
    CLOSED = auto()  # its gate is told that no more will come


@dataclass(slots=True, eq=False)
class Text:
    field: Field
    author: Author | None = None  # if not the model
    state: TextState = TextState.OPEN
    parts: list[str] = dataclasses.field(default_factory=list)
    length: int = 0
    block_start: int = 0  # the first of the parts in its current block
    idle_deltas: int = 0
    resumptions: int = 0
    repeats: int = 0  # events that said all of it again
    # Set as it is judged.
    gate: Gate | None = None
    judged_parts: int = 0
    cleared: int = -1  # how much may go out; ALL once it has ended clean
    redactions: Sequence[tuple[int, int, str]] = ()
    withheld_from: int = ALL  # where what the client got of it ends

    @property
    def is_closed(self) -> bool:
        return self.state is TextState.CLOSED

    def withhold(self, start: int) -> None:
        self.withheld_from = min(self.withheld_from, start)

    def take_unjudged(self) -> str:
        first, self.judged_parts = self.judged_parts, len(self.parts)
        return "".join(self.parts[first:])


class UnitState(Enum):
    OPEN = auto()
    UNCHECKED = auto()  # a whole call, waiting for its verdict
    PASSED = auto()
    STOPPED = auto()


@dataclass(slots=True, eq=False)
class Unit:
    """A tool call or a block of signed reasoning."""

    key: Hashable
    group: Hashable
    state: UnitState = UnitState.OPEN
    text: Text | None = None  # its streamed arguments, or its reasoning

    @property
    def is_dropped(self) -> bool:
        # A signature does not hold for redacted text.
        return self.state is UnitState.STOPPED or bool(self.text and self.text.redactions)


@dataclass(slots=True)
class Piece:
    """A span of a text, and the place in an event that holds it, if it can be edited."""

    text: Text
    start: int
    end: int
    slot: Slot | None = None


@dataclass(slots=True)
class Contents:
    """What one event has of the answer."""

    pieces: list[Piece]
    parts: list[tuple[Unit, tuple[Any, Any] | None]]  # each with its place, as in `UnitPart`
    ended: list[Unit]
    turns: list[list[Unit]]  # the calls of each choice that it finishes


class AnswerTexts:
    def __init__(self, canaries: tuple[str, ...], hold_signed: bool) -> None:
        self.size = 0
        self.due: dict[Text, None] = {}  # the texts with something new to judge, in order
        self.unchecked: list[tuple[Unit | None, ToolCall | deltas.HostedResult]] = []
        self.unscanned: dict[str, None] = {}
        self._canaries = canaries
        self._hold_signed = hold_signed
        self._groups: dict[Hashable, dict[Hashable, Text]] = {}
        self._last_block: dict[Field, Text] = {}
        self._side_texts: list[tuple[Hashable, Text]] = []
        self._said: dict[tuple[Field | Author, str], tuple[Text, int]] = {}  # so that a repeat costs nothing
        self._metadata: set[str] = set()
        self._units: dict[Hashable, Unit | None] = {}
        self._calls: dict[Hashable, list[Unit]] = {}  # by group
        self._event = Contents([], [], [], [])
        self._loose: dict[Field | Author, Text] = {}

    def add(self, found: Iterable[deltas.Delta]) -> Contents:
        """Take in the deltas of one event."""
        self._event = Contents([], [], [], [])
        for delta in found:
            if type(delta) is deltas.Append:
                self._append(delta.group, delta.name, delta.field, delta.text, delta.slot)
            else:
                self._apply(delta)
        while self._loose:
            self._close(self._loose.popitem()[1])
        return self._event

    def _apply(self, delta: deltas.Delta) -> None:
        match delta:
            case deltas.Metadata(strings, opaque):
                self._add_metadata(strings, opaque)
            case deltas.UnitPart():
                self._add_part(delta)
            case deltas.Complete(kind, text, slot):
                self._complete(kind, text, slot)
            case deltas.Quoted(author, text, slot):
                self._complete(author, text, slot)
            case deltas.Block(kind, text, slot, may_repeat) if may_repeat and (kind, text) in self._said:
                self._complete(kind, text, slot)
            case deltas.Block(kind, text, slot):
                self._append("block", kind, kind, text, slot)
                self._end_block("block", None)
            case deltas.Unknown():
                self._add_unknown(delta)
            case deltas.UnitEnd():
                self._end_unit(delta)
            case deltas.HostedResult():
                self.unchecked.append((None, delta))
            case deltas.BlockEnd(group, name):
                self._end_block(group, name)
            case deltas.GroupEnd(group):
                for own in self._groups.get(group, {}).values():
                    self._close_early(own)
                self._event.turns.append(self._calls.get(group, []))
            case deltas.Interruption():
                if paused := self._last_block.get(Field.CONTENT):
                    self._close_early(paused)
            case deltas.ReplyEnd(finished):
                self._end_reply(finished)
            case deltas.Unscanned(reason):
                self.unscanned[reason] = None

    def _append(self, group: Hashable, name: Hashable, kind: Field, more: str, slot: Slot | None) -> None:
        texts = self._groups.get(group) or self._groups.setdefault(group, {})
        text = texts.get(name)
        if text is None or text.is_closed:
            text = texts[name] = self._open(group, kind, self._last_block.pop(kind, text))
        self._extend(text, more, slot)
        if self._event.parts and kind in (Field.ARGUMENTS, Field.REASONING):
            self._event.parts[-1][0].text = text
        if self._side_texts and kind not in _LOOSE:
            self._close_idle(group, kind)

    def _open(self, group: Hashable, kind: Field, earlier: Text | None) -> Text:
        if earlier and not earlier.is_closed:
            earlier.state = TextState.OPEN
            return earlier
        text = Text(kind)
        if kind in _SIDE_FIELDS:
            self._side_texts.append((group, text))
        if earlier:
            text.resumptions = earlier.resumptions + 1
            self._extend(text, "".join(earlier.parts), None)
            text.block_start = min(earlier.block_start, 1)
        return text

    def _extend(self, text: Text, more: str, slot: Slot | None) -> None:
        self.size += len(more) if text.parts else len(more) + _BYTES_A_TEXT
        start = text.length
        text.length = end = start + len(more)
        self._event.pieces.append(Piece(text, start, end, slot))
        text.parts.append(more)
        text.idle_deltas = 0
        self.due[text] = None

    def _complete(self, kind: Field | Author, whole: str, slot: Slot | None) -> None:
        if said := self._said.get((kind, whole)):
            self._event.pieces.append(Piece(*said, said[1] + len(whole), slot))
        elif isinstance(kind, Author) or kind in _LOOSE:
            author = kind if isinstance(kind, Author) else None
            text = self._loose.get(kind) or self._loose.setdefault(kind, Text(_LOOSE[kind], author))
            self._said[kind, whole] = text, text.length
            self._extend(text, whole, slot)
            self._extend(text, "\n", None)
        else:
            self._extend(text := Text(kind), whole, slot)
            self._close(text)

    def _add_metadata(self, strings: list[str], opaque: list[str]) -> None:
        if self._canaries:  # only as written, since long random blobs match disguises by chance
            strings = strings + [canary for canary in self._canaries for blob in opaque if canary in blob]
        if new := [string for string in dict.fromkeys(strings) if string not in self._metadata]:
            self._metadata.update(new)
            self._extend(text := Text(Field.METADATA), "\n".join([*new, ""]), None)
            self._close(text)
            self.size -= _BYTES_A_TEXT  # it seldom needs a gate

    def _add_unknown(self, delta: deltas.Unknown) -> None:
        text = self._groups.get(delta.group, {}).get(delta.name)
        if text and text.length == len(delta.text) and "".join(text.parts) == delta.text:
            text.repeats += 1
            self._event.pieces.append(Piece(text, 0, text.length, delta.slot))
            return
        if text and text.repeats:  # they were deltas after all
            skipped, text.repeats = "".join(text.parts) * text.repeats, 0
            self._append(delta.group, delta.name, Field.OTHER, skipped, None)
        self._append(delta.group, delta.name, Field.OTHER, delta.text, delta.slot)

    def _add_part(self, part: deltas.UnitPart) -> None:
        if part.unit not in self._units:
            self._units[part.unit] = (
                Unit(part.unit, part.group) if part.is_call or self._hold_signed else None
            )
            self.size += _BYTES_A_TEXT
        if unit := self._units[part.unit]:
            self._event.parts.append((unit, part.place))

    def _end_unit(self, end: deltas.UnitEnd) -> None:
        if not (unit := self._units.get(end.unit)):
            return
        self._event.ended.append(unit)
        if end.tool is None:
            unit.state = UnitState.PASSED
            return
        if unit.state is UnitState.OPEN:
            self._calls.setdefault(unit.group, []).append(unit)
            arguments = "".join(unit.text.parts) if unit.text else end.arguments
            unit.state = UnitState.UNCHECKED
            self.unchecked.append((unit, ToolCall(end.tool, _parsed(arguments), end.call_id)))

    def _end_block(self, group: Hashable, only: Hashable) -> None:
        texts = self._groups.get(group, {})
        for name in list(texts) if only is None else texts.keys() & {only}:
            text = texts[name]
            if text.field is not Field.CONTENT:
                self._close_early(text)
            if not text.is_closed:
                block = "".join(text.parts[text.block_start :])
                self._said.setdefault((text.field, block), (text, text.length - len(block)))
                text.block_start = len(text.parts)
                if (last := self._last_block.get(text.field)) is None or last.is_closed:
                    text.state, self._last_block[text.field] = TextState.BETWEEN_BLOCKS, texts.pop(name)

    def _end_reply(self, finished: bool) -> None:
        for texts in (*map(dict.values, self._groups.values()), self._last_block.values()):
            for text in texts:
                if not text.is_closed and (finished or text.field is not Field.ARGUMENTS):
                    self._close(text)
        if finished:
            self._event.turns += self._calls.values()

    def _close_idle(self, group: Hashable, speaking: Field) -> None:
        for own_group, text in self._side_texts:
            if own_group in (group, None) and text.field is not speaking:
                text.idle_deltas += 1
                if text.idle_deltas == _IDLE_DELTAS << text.resumptions and not text.is_closed:
                    self._close_unless_in_canary(text)
        self._side_texts = [side for side in self._side_texts if not side[1].is_closed]

    def _close_early(self, text: Text) -> None:
        # A long text that keeps resuming stays open, so that the work stays linear.
        if not text.is_closed and (text.resumptions < 2 or text.length < _SHORT_TEXT):
            self._close_unless_in_canary(text)

    def _close_unless_in_canary(self, text: Text) -> None:
        """A text that stops inside a canary may yet resume with the rest, so it waits for the reply's end."""
        may_wait = self._canaries and text.field is not Field.ARGUMENTS
        if not (may_wait and ends_part_way("".join(text.parts[-_TAIL:])[-_TAIL:], self._canaries)):
            self._close(text)

    def _close(self, text: Text) -> None:
        text.state = TextState.CLOSED
        self.due[text] = None
        if not text.author:
            self._said.setdefault((text.field, "".join(text.parts)), (text, 0))
        # The event that ends a text waits for the verdict on all of it.
        self._event.pieces.append(Piece(text, text.length, ALL))


def _parsed(arguments: Any) -> Any:
    if not isinstance(arguments, str):
        return {} if arguments is None else arguments
    try:
        return jsonio.load_with_duplicates(arguments)
    except ValueError:
        return arguments
