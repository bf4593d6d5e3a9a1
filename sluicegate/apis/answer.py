"""The texts of one reply, each with its gate, and where each event holds a piece of them.

Texts belong to groups: a choice, an output item, a content block. `None` is the reply's envelope.
"""

from collections.abc import Callable, Hashable, Set
from typing import Any

from sluicegate.apis import jsonio
from sluicegate.apis.canary import canaries_of
from sluicegate.apis.jsonio import Json, Slot
from sluicegate.apis.keys import LABELS, SIGNATURES, is_blob, is_label, words
from sluicegate.core import Field
from sluicegate.streaming.gate import Gate

_PADDING = SIGNATURES | words("obfuscation encrypted_content")
_STAMPS = LABELS | words("object model created_at timestamp")
_MEDIA = words("data result partial_image_b64 b64_json")
_MEDIA_LENGTH = 256  # anything shorter is scanned, whatever its key
_PATIENCE = 2
_REREAD_CHARACTERS = 4096  # a text this short may be read again however often it resumes
_TAIL_CHARACTERS = 1024  # how far back a canary that has begun is looked for
_GATE_BYTES = 4096  # what a gate counts for towards the size of an answer


class Text:
    """One text of an answer. It is known up to `length`, and may go out up to `cleared`."""

    __slots__ = (
        "cleared",
        "closed",
        "fed",
        "field",
        "gate",
        "length",
        "parts",
        "patience",
        "quiet",
        "repeats",
        "sealed",
        "wakes_at",
    )

    def __init__(self, field: Field) -> None:
        self.field = field
        self.gate: Gate | None = None  # opened by its first character
        self.parts: list[str] = []
        self.fed = 0  # how many of the parts the gate has had
        self.length = 0
        self.cleared = -1  # past `length` once it has ended clean
        self.wakes_at = 0  # the length at which its gate next has something to say
        self.closed = False
        self.quiet = 0  # pieces of the main text since its own last piece
        self.patience = _PATIENCE  # how quiet it may be before it is taken to be over
        self.repeats = 0  # events that said all of it again
        self.sealed = 0  # how many of the parts came from blocks that have ended

    def take(self) -> str:
        """What the gate has not had yet."""
        fed, self.fed = self.fed, len(self.parts)
        return "".join(self.parts[fed:])


# A text, a span of it, and the place in the event that holds that span, if one does.
Piece = tuple[Text, int, int, Any, Any]


class _AsJson:
    """Lets an object be judged, and redacted, as the JSON text that a stream would have sent."""

    def __init__(self, holder: Json) -> None:
        self._holder = holder

    def __getitem__(self, key: str) -> str:
        return jsonio.dump(self._holder[key]).decode()

    def __setitem__(self, key: str, text: str) -> None:
        try:
            self._holder[key] = jsonio.load(text)
        except ValueError:
            self._holder[key] = {"redacted": text}


class Answer:
    """A `Reader` tells it where the text is. Whoever drives it feeds the gates of the texts that are due."""

    def __init__(
        self,
        open_gate: Callable[[Field], Gate],
        note_unscanned: Callable[[str], None],
        canaries: tuple[str, ...] = (),
    ) -> None:
        self.note_unscanned = note_unscanned
        self.canaries = canaries_of(canaries)
        self.last_delta: tuple[Hashable, Hashable, Field, Any, Any] | None = None  # `delta`'s arguments
        self.cut = False
        self.redacting = False
        self.size = 0
        self._open_gate = open_gate
        self._groups: dict[Hashable, dict[Hashable, Text]] = {}
        self._asides: list[tuple[Hashable, Text]] = []
        self._known: dict[tuple[Field, str], tuple[Text, int]] = {}
        self._between_blocks: dict[Field, Text] = {}
        self._wholes: Text | None = None
        self._due: dict[Text, None] = {}
        self._pieces: list[Piece] = []

    # What a reader calls.

    def delta(self, group: Hashable, name: Hashable, field: Field, holder: Any, key: Any) -> None:
        """`holder[key]` continues a text. In a list or an object, each string continues its own."""
        value = holder[key]
        if not value:
            return
        if type(value) is not str:
            for child, child_key in self._texts_in(value):
                self.delta(group, (name, _label(child_key)), field, child, child_key)
            return
        text = self._text(group, name, field)
        self._append(text, value, holder, key)
        self.last_delta = group, name, field, holder, key
        if self._asides and field is not Field.OTHER:
            self._age_asides(group, text)

    def whole(self, field: Field, holder: Any, key: Any) -> None:
        """`holder[key]` is complete. A text that was judged already, as APIs repeat them, costs nothing."""
        value = holder[key]
        if not value:
            return
        if type(value) is not str:
            if field is Field.ARGUMENTS:
                self.whole(field, _AsJson(holder), key)
            else:
                for child, child_key in self._texts_in(value):
                    self.whole(field, child, child_key)
        elif known := self._known.get((field, value)):
            text, start = known
            self._pieces.append((text, start, start + len(value), holder, key))
        elif field is Field.OTHER:
            # An event's loose strings share one gate.
            self._wholes = text = self._wholes or Text(field)
            self._known[field, value] = text, text.length
            self._append(text, value, holder, key)
            self._append(text, "\n", None, None)
        else:
            text = Text(field)
            self._append(text, value, holder, key)
            self._close(text)

    def rest(self, holder: Json, known: Set[str], field: Field = Field.OTHER) -> None:
        """The fields that a reader does not know are complete."""
        for child, key in self._texts_in(holder, known):
            self.whole(field, child, key)

    def unknown(self, group: Hashable, name: Hashable, holder: Json, known: Set[str]) -> None:
        """The fields that a reader does not know may be deltas, or the same in every event."""
        for child, key in self._texts_in(holder, known):
            value, path = child[key], (name, _label(key))
            text = self._groups.get(group, {}).get(path)
            if text and text.length == len(value) and "".join(text.parts) == value:
                text.repeats += 1
                self._pieces.append((text, 0, text.length, child, key))
                continue
            if text and text.repeats:  # they were deltas after all
                skipped, text.repeats = "".join(text.parts) * text.repeats, 0
                self.delta(group, path, Field.OTHER, [skipped], 0)
            self.delta(group, path, Field.OTHER, child, key)

    def hold(self, group: Hashable) -> None:
        """This event is part of a tool call, and waits until its group has ended clean."""
        self._pieces.append((self._text(group, "call", Field.ARGUMENTS), 0, 0, None, None))

    def end(self, group: Hashable) -> None:
        """A group's texts are over. One that stops inside a canary waits for the end of the reply."""
        for text in self._groups.get(group, {}).values():
            self._close_if_believed(text)

    def end_block(self, group: Hashable, name: Hashable = None) -> None:
        """A block is over, or one text of it. Clients join blocks, so the next of its kind continues it."""
        texts = self._groups.get(group, {})
        for own_name in list(texts) if name is None else texts.keys() & {name}:
            text = texts[own_name]
            if text.field is not Field.CONTENT:
                self._close_if_believed(text)
            if not text.closed:
                said = "".join(text.parts[text.sealed :])
                self._known.setdefault((text.field, said), (text, text.length - len(said)))
                text.sealed = len(text.parts)
                earlier = self._between_blocks.get(text.field)
                if earlier is None or earlier.closed:
                    self._between_blocks[text.field] = texts.pop(own_name)

    def block(self, field: Field, holder: Any, key: Any, *, repeated: bool) -> None:
        """`holder[key]` is a complete block. If it may be `repeated`, a stream has perhaps said it."""
        value = holder[key]
        if type(value) is not str or (repeated and (field, value) in self._known):
            self.whole(field, holder, key)
        else:
            self.delta("block", field, field, holder, key)
            self.end_block("block")

    def pause(self) -> None:
        """Something else has begun, which the held end of the last block would stall."""
        if text := self._between_blocks.get(Field.CONTENT):
            self._close_if_believed(text)

    def end_all(self, *, calls: bool = True) -> None:
        for texts in (*map(dict.values, self._groups.values()), self._between_blocks.values()):
            for text in texts:
                if not text.closed and (calls or text.field is not Field.ARGUMENTS):
                    self._close(text)

    # What its driver calls.

    def stamps(self, payload: Any, raw: bytes, echoed: Set[str]) -> None:
        """Judge each canary in an event's bytes that stands outside the texts just read."""
        if self.canaries.quoted_in(raw):
            read = {(id(holder), key) for *_, holder, key in self._pieces}
            for holder, key in self.canaries.slots_in(payload, raw, echoed):
                if (id(holder), key) not in read:
                    read.add((id(holder), key))
                    self.whole(Field.OTHER, holder, key)

    def take_pieces(self) -> list[Piece]:
        """The pieces of the event just read."""
        if self._wholes:
            self._close(self._wholes)
            self._wholes = None
        pieces, self._pieces = self._pieces, []
        return pieces

    def take_due(self) -> dict[Text, None]:
        """The texts with news. Feed each one's gate, if it has one, then call `update`."""
        due, self._due = self._due, {}
        return due

    def update(self, text: Text) -> None:
        gate = text.gate
        if text.closed and (gate is None or (gate.released >= text.length and not gate.cut)):
            text.cleared = text.length + 1
        elif gate and text.field is not Field.ARGUMENTS:
            text.cleared = gate.released
            text.wakes_at = text.length + gate.lacks
        if gate and gate.cut:
            self.cut = True
        if gate and gate.redactions:
            self.redacting = True

    def _text(self, group: Hashable, name: Hashable, field: Field) -> Text:
        texts = self._groups.get(group) or self._groups.setdefault(group, {})
        old = texts.get(name)
        if old and not old.closed:
            return old
        old = self._between_blocks.pop(field, old)
        if old and not old.closed:
            texts[name] = old
            return old
        texts[name] = text = Text(field)
        if field is Field.REASONING or field is Field.OTHER:
            self._asides.append((group, text))
        if old:
            # It had seemed over. Reading it again from its start finds what spans the gap.
            text.patience = old.patience * 2
            if old.length:
                self._append(text, "".join(old.parts), None, None)
                text.sealed = 1 if old.sealed else 0
        return text

    def _append(self, text: Text, value: str, holder: Any, key: Any) -> None:
        if text.gate is None:
            text.gate = self._open_gate(text.field)
            self.size += _GATE_BYTES
        start = text.length
        text.length = end = start + len(value)
        text.parts.append(value)
        text.quiet = 0
        self.size += end - start
        self._due[text] = None
        self._pieces.append((text, start, end, holder, key))

    def _close(self, text: Text) -> None:
        text.closed = True
        self._due[text] = None
        self._known.setdefault((text.field, "".join(text.parts)), (text, 0))
        # The event that ends a text waits for the verdict on all of it.
        self._pieces.append((text, text.length, text.length + 1, None, None))

    def _close_if_believed(self, text: Text) -> None:
        # A long one that keeps coming back is no longer believed, which keeps the work linear.
        believed = text.patience <= 2 * _PATIENCE or text.length < _REREAD_CHARACTERS
        if not text.closed and believed and not self._stops_in_canary(text):
            self._close(text)

    def _stops_in_canary(self, text: Text) -> bool:
        if not self.canaries.names or text.field is Field.ARGUMENTS:
            return False
        return self.canaries.begun_at_end_of("".join(text.parts[-_TAIL_CHARACTERS:])[-_TAIL_CHARACTERS:])

    def _age_asides(self, group: Hashable, speaking: Text) -> None:
        """Nothing says that reasoning is over, and its held tail would stall the answer behind it."""
        for own_group, text in self._asides:
            gives_way = text.field is Field.OTHER or speaking.field is not Field.REASONING
            if gives_way and not text.closed and own_group in (group, None):
                text.quiet += 1
                if text.quiet == text.patience + 1 and not self._stops_in_canary(text):
                    self._close(text)
        self._asides = [aside for aside in self._asides if not aside[1].closed]

    def _texts_in(self, value: Any, skip: Set[str] = frozenset()) -> list[Slot]:
        found: list[Slot] = []
        for key in jsonio.keys_of(value):
            child = value[key]
            if not child or key in skip:
                continue
            if type(child) is not str:
                found += self._texts_in(child)
            elif isinstance(key, int) or self._is_text(key, child):
                found.append((value, key))
        return found

    def _is_text(self, key: str, value: str) -> bool:
        if key in _STAMPS or key.endswith("_id"):
            return not is_label(key, value)
        if key in _PADDING:
            return not is_blob(value)
        if len(value) >= _MEDIA_LENGTH and (key in _MEDIA or value.startswith("data:")) and is_blob(value):
            self.note_unscanned("binary data in the answer")
            return False
        return True


def _label(key: str | int) -> str:
    return key if isinstance(key, str) else ""
