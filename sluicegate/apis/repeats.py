"""Nearly every event of a stream is the one before it with other text, and needs no reader."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import orjson

from sluicegate.apis.answer import Answer, Piece
from sluicegate.apis.jsonio import Json
from sluicegate.apis.reply import ReplyReader
from sluicegate.core import Field

_MAX_BYTES = 1024  # an event with more in it than this seldom comes twice


@dataclass(slots=True)
class Pattern:
    """An event that did nothing but continue one text."""

    name: bytes | None
    _answer: Answer
    _lead: bytes  # all of the frame before its JSON
    _event: Json  # a copy, into which each later event's differences are written
    _varying: frozenset[str]
    _path: list[Any]  # to the holder of the text
    _holder: Any
    _key: Any
    _text: tuple[Hashable, Hashable, Field]
    _is_call: bool  # the reader held its group too

    @classmethod
    def of(
        cls, reader: ReplyReader, frame: bytes, name: bytes | None, event: Json, pieces: list[Piece]
    ) -> Self | None:
        answer = reader.answer
        if not pieces or answer.last_delta is None or len(frame) > _MAX_BYTES:
            return None
        group, text_name, field, holder, key = answer.last_delta
        is_call = len(pieces) == 2 and pieces[0][0].gate is None and pieces[0][2] == 0
        if len(pieces) > 1 + is_call or pieces[-1][3] is not holder or field is Field.OTHER:
            return None
        lead, path = frame[: frame.find(b"{")], _path_to(holder, event)
        try:
            copy = orjson.loads(frame[len(lead) :])
        except orjson.JSONDecodeError:
            return None
        if path is None or copy != event:
            return None
        own_holder = copy
        for step in path:
            own_holder = own_holder[step]
        varying = reader.varying.intersection(copy)
        return cls(
            name, answer, lead, copy, varying, path, own_holder, key, (group, text_name, field), is_call
        )

    def read(self, frame: bytes) -> Json | None:
        """If this is such an event, hand its text to the answer, and return it."""
        if not frame.startswith(self._lead):
            return None
        try:
            event: Json = orjson.loads(frame[len(self._lead) :])
            holder: Any = event
            for step in self._path:
                holder = holder[step]
            self._holder[self._key] = text = holder[self._key]
            for key in self._varying:
                self._event[key] = event[key]
        except (orjson.JSONDecodeError, LookupError, TypeError):
            return None
        answer = self._answer
        if type(text) is not str or event != self._event or answer.canaries.quoted_in(frame):
            return None
        group, name, field = self._text
        if self._is_call:
            answer.hold(group)
        answer.delta(group, name, field, holder, self._key)
        return event


def _path_to(holder: Any, value: Any) -> list[Any] | None:
    if value is holder:
        return []
    for key, child in value.items() if type(value) is dict else enumerate(value):
        if type(child) in (dict, list) and (path := _path_to(holder, child)) is not None:
            return [key, *path]
    return None
