"""What one event of a reply says, in terms that are the same for every wire format.

A *text* is one thing that the model writes, such as a choice's content or a call's arguments. Texts belong
to *groups*: a choice, an output item or a content block. A *unit* is a tool call or a block of signed
reasoning, which is useless in part and so leaves whole or not at all.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Set
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from sluicegate.apis import jsonio
from sluicegate.apis.jsonio import Json, Slot
from sluicegate.apis.keys import SIGNATURES, is_blob, words
from sluicegate.core import Field

_LABELS = words("type role status phase detail format media_type object model created_by")
_OPAQUE = SIGNATURES | words("encrypted_content obfuscation")
_MEDIA = words("data result partial_image_b64 b64_json")
_LONGEST_LABEL = 64
_SHORTEST_MEDIA = 256
_LONGEST_ID = 1024  # gateways pack whole signatures into longer ones


@dataclass(slots=True)
class Append:
    """More of the text `name` in `group`. `slot` is where it stands in the event, if it can be edited."""

    group: Hashable
    name: Hashable
    field: Field
    text: str
    slot: Slot | None


@dataclass(slots=True)
class Unknown:
    """A string in a field that we do not know. It may continue a text, or be the same in every event."""

    group: Hashable
    name: Hashable
    text: str
    slot: Slot


@dataclass(slots=True)
class Complete:
    """A whole text, which may repeat one that has streamed."""

    field: Field
    text: str
    slot: Slot | None


@dataclass(slots=True)
class Block:
    """A whole block of text. Clients join blocks, so it continues the last one of its field."""

    field: Field
    text: str
    slot: Slot
    may_repeat: bool


class Author(Enum):
    """Who wrote a string of the reply that the model did not."""

    OPERATOR = auto()  # in a stored prompt, which the reply echoes
    TOOL = auto()  # one that the upstream runs


@dataclass(slots=True)
class Quoted:
    """A whole string that the reply passes on."""

    author: Author
    text: str
    slot: Slot


@dataclass(slots=True)
class Metadata:
    """All the event's other strings. The `opaque` ones are random by design, as signatures are."""

    strings: list[str]
    opaque: list[str]


@dataclass(slots=True)
class UnitPart:
    """Part of a unit: the member of a list or the key of an object in `place`, or else the whole event."""

    unit: Hashable
    group: Hashable
    place: tuple[Any, Any] | None = None
    is_call: bool = True


@dataclass(slots=True)
class UnitEnd:
    """A unit is whole. `tool` names a call that the client is to run, whose arguments may have streamed."""

    unit: Hashable
    tool: str | None = None
    call_id: str | None = None
    arguments: Any = None


@dataclass(slots=True)
class HostedResult:
    """What a tool that the upstream runs gave the model, as the request that would send it back."""

    request: Json


@dataclass(slots=True)
class BlockEnd:
    """A block is over, or with `name`, one text of it."""

    group: Hashable
    name: Hashable = None


@dataclass(slots=True)
class GroupEnd:
    group: Hashable


@dataclass(slots=True)
class Interruption:
    """Something other than text has begun, such as a search, and may take a while."""


@dataclass(slots=True)
class ReplyEnd:
    finished: bool = True  # if not, a call may lack its end


@dataclass(slots=True)
class Unscanned:
    reason: str


BINARY_DATA = Unscanned("binary data in the answer")

Delta = (
    Append | Unknown | Complete | Block | Quoted | Metadata | UnitPart | UnitEnd | HostedResult
    | BlockEnd | GroupEnd | Interruption | ReplyEnd | Unscanned
)  # fmt: skip


class Deltas:
    """Collects the deltas of one event. Whatever its reader does not point at ends up as metadata."""

    def __init__(self) -> None:
        self._deltas: list[Delta] = []
        self._read: set[tuple[int, Any]] = set()
        self.add = self._deltas.append

    def append(self, group: Hashable, name: Hashable, field: Field, holder: Any, key: Any) -> None:
        """`holder[key]` continues a text. In a list or an object, each string continues its own."""
        if type(value := holder[key]) is not str:
            for child, child_key in self._texts_in(value):
                self.append(group, (name, _name_of(child_key)), field, child, child_key)
        elif value:
            self.add(Append(group, name, field, value, self.skip(holder, key)))

    def complete(self, field: Field, holder: Any, key: Any) -> None:
        if not (value := holder[key]):
            return
        if type(value) is str:
            self.add(Complete(field, value, self.skip(holder, key)))
        elif field is Field.ARGUMENTS:  # as the JSON text that a stream would have sent
            self.skip(holder, key)
            self.add(Complete(field, jsonio.dump(value).decode(), None))
        else:
            self.rest(value, frozenset(), field)

    def block(self, field: Field, holder: Any, key: Any, *, may_repeat: bool) -> None:
        if type(value := holder[key]) is not str:
            self.complete(field, holder, key)
        elif value:
            self.add(Block(field, value, self.skip(holder, key), may_repeat))

    def rest(self, holder: Any, known: Set[str], field: Field = Field.OTHER) -> None:
        """The fields that a reader does not know, taken as complete."""
        for child, key in self._texts_in(holder, known):
            self.complete(field, child, key)

    def unknown(self, group: Hashable, name: Hashable, holder: Json, known: Set[str]) -> None:
        """The fields that a reader does not know, where they may be streaming."""
        if not holder.keys() <= known:
            for child, key in self._texts_in(holder, known):
                self.add(Unknown(group, (name, _name_of(key)), child[key], self.skip(child, key)))

    def echo(self, holder: Json, key: str, sent: Any) -> None:
        """`holder[key]` returns a part of the request, for which the caller had sent `sent`."""
        self.skip(holder, key)
        if holder[key] != sent:
            known = set(jsonio.strings(sent))
            for child, child_key in _string_slots(holder, (key,)):
                if child[child_key] not in known:
                    self.add(Quoted(Author.OPERATOR, child[child_key], (child, child_key)))

    def result(self, holder: Json, known: Set[str]) -> None:
        """As `rest`, for what a hosted tool returned."""
        for child, key in self._texts_in(holder, known):
            self.add(Quoted(Author.TOOL, child[key], self.skip(child, key)))

    def logprobs(
        self, group: Hashable, entries: Iterable[Json], spoken: Iterable[Any], *, whole: bool
    ) -> None:
        """The chosen tokens repeat the text. Each rank of runners-up may spell another."""
        columns: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        for entry in entries:
            for rank, choice in enumerate([entry, *(entry.get("top_logprobs") or ())]):
                columns[rank, "token"].append(token := choice.get("token") or "")
                if (spelt := bytes(choice.get("bytes") or ()).decode(errors="ignore")) not in token:
                    columns[rank, "bytes"].append(spelt)
        for column, tokens in columns.items():
            text, chosen = "".join(tokens), column == (0, "token")
            if text and not (chosen and text in spoken):
                field = Field.OTHER if chosen else Field.METADATA
                self.add(Complete(field, text, None) if whole else Append(group, column, field, text, None))

    def skip(self, holder: Any, key: Any) -> Slot:
        """Keep a value out of the metadata."""
        self._read.add((id(holder), key))
        return holder, key

    def with_metadata(self, payload: Any) -> list[Delta]:
        """All of the event's deltas. Metadata comes first, since an early ending repeats the reply's ids."""
        metadata = Metadata([], [])
        self._gather(payload, metadata)
        return [metadata, *self._deltas]

    def _gather(self, value: Any, metadata: Metadata) -> None:
        if type(value) is dict:
            metadata.strings += value
        for key in jsonio.keys_of(value):
            if not (child := value[key]) or (id(value), key) in self._read:
                continue
            if type(child) is str:
                is_opaque = key in _OPAQUE or key == "p" or (len(child) > _LONGEST_ID and is_blob(child))
                (metadata.opaque if is_opaque else metadata.strings).append(child)
            elif type(child) in (dict, list):
                self._gather(child, metadata)

    def _texts_in(self, value: Any, known: Set[str] = frozenset()) -> list[Slot]:
        found: list[Slot] = []
        for key in jsonio.keys_of(value):
            if not (child := value[key]) or key in known:
                continue
            if type(child) is not str:
                found += self._texts_in(child)
            elif type(key) is int or self._is_text(key, child):
                found.append((value, key))
        return found

    def _is_text(self, key: str, value: str) -> bool:
        if not is_blob(value):
            return True
        if key in _OPAQUE or key == "id" or key.endswith("_id"):
            return False
        if len(value) >= _SHORTEST_MEDIA and (key in _MEDIA or value.startswith("data:")):
            self.add(BINARY_DATA)
            return False
        return key not in _LABELS or len(value) > _LONGEST_LABEL


def _name_of(key: str | int) -> str:
    return key if isinstance(key, str) else ""


def _string_slots(holder: Any, keys: Iterable[Any]) -> Iterator[Slot]:
    for key in keys:
        if type(child := holder[key]) is str:
            yield holder, key
        else:
            yield from _string_slots(child, jsonio.keys_of(child))
