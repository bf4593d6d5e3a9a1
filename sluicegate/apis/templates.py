"""A fast path: nearly every event of a stream is the one before it with other text, and needs no reader."""

from dataclasses import dataclass
from typing import Any, Self

import orjson

from sluicegate.apis.deltas import Append, Delta, Metadata, UnitPart
from sluicegate.apis.jsonio import Json, keys_of
from sluicegate.core import Field

_MAX_BYTES = 1024  # a longer event seldom comes twice
_MEMBER = b'":'


@dataclass(slots=True)
class Template:
    """An event that did nothing but continue one text."""

    _lead: bytes  # all of the frame before its JSON
    _event: Json  # a copy, into which each later event's differences are written
    _members: int  # a duplicate key, which parsing would hide, makes this count differ
    _varying: frozenset[str]
    _path: list[Any]  # to the text's holder
    _holder: Any  # the copy's
    _key: Any
    _append: Append
    _part: UnitPart | None
    _part_path: list[Any] | None

    @classmethod
    def of(cls, frame: bytes, event: Json, deltas: list[Delta], varying: frozenset[str]) -> Self | None:
        match deltas:
            case [Metadata(), Append(slot=(holder, key)) as append]:
                part = None
            case [Metadata(), UnitPart() as part, Append(slot=(holder, key)) as append]:
                pass
            case _:
                return None
        path, lead = _path_to(holder, event), frame[: frame.find(b"{")]
        if path is None or append.field is Field.OTHER or len(frame) > _MAX_BYTES:
            return None
        try:
            copy = orjson.loads(frame[len(lead) :])
        except orjson.JSONDecodeError:
            return None
        part_path = _path_to(part.place[1], event) if part and part.place else None
        if copy != event or (part and part.place and part_path is None):
            return None
        members = frame.count(_MEMBER) - append.text.count('":')
        holder = _slot_at([*path, key], copy)[0]
        return cls(
            lead, copy, members, varying.intersection(copy), path, holder, key, append, part, part_path
        )

    def read(self, frame: bytes) -> tuple[Json, list[Delta]] | None:
        """The event and its deltas, if it is one like this."""
        if not frame.startswith(self._lead):
            return None
        try:
            event = orjson.loads(frame[len(self._lead) :])
            holder, key = event, self._key
            for step in self._path:
                holder = holder[step]
            self._holder[key] = text = holder[key]
            padding = []
            for name in self._varying:
                self._event[name] = value = event[name]
                if type(value) is not int:
                    padding.append("" + value)
        except (orjson.JSONDecodeError, LookupError, TypeError):
            return None
        if (
            type(text) is not str
            or event != self._event
            or frame.count(_MEMBER) - text.count('":') != self._members
        ):
            return None
        deltas: list[Delta] = [Metadata([], padding)] if padding else []
        if part := self._part:
            place = None
            if self._part_path:
                members, position = _slot_at(self._part_path, event)
                place = members, members[position]
            deltas.append(UnitPart(part.unit, part.group, place, part.is_call))
        if text:
            deltas.append(
                Append(self._append.group, self._append.name, self._append.field, text, (holder, key))
            )
        return event, deltas


def _slot_at(path: list[Any], value: Any) -> tuple[Any, Any]:
    for step in path[:-1]:
        value = value[step]
    return value, path[-1]


def _path_to(target: Any, value: Any) -> list[Any] | None:
    if value is target:
        return [] if type(target) in (dict, list) else None
    for key in keys_of(value):
        if (path := _path_to(target, value[key])) is not None:
            return [key, *path]
    return None
