"""Reads a chat completion."""

import itertools
from collections.abc import Hashable

from sluicegate.apis import choices
from sluicegate.apis.deltas import Deltas, UnitEnd, UnitPart
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.core import Field

_FIELDS = {
    "content": Field.CONTENT,
    "refusal": Field.REFUSAL,
    "reasoning": Field.REASONING,
    "reasoning_content": Field.REASONING,
    "reasoning_details": Field.REASONING,
    "audio": Field.CONTENT,
}
_MESSAGE = words("role tool_calls function_call annotations").union(_FIELDS)
_CHOICE = choices.CHOICE | {"delta", "message"}
_CALL = words("index id type function custom")
_FUNCTION = words("name arguments input")

CallKey = tuple[int, Hashable]  # the choice, and the call's index in it or else its id


def _stream_order(key: str) -> int:
    return 2 if key not in _FIELDS else int(_FIELDS[key] is not Field.REASONING)


class ChatReader(choices.ChoiceReader):
    def __init__(self, request: Json) -> None:
        self._open_calls: dict[CallKey, UnitEnd] = {}
        self._last_call: Hashable = None
        self._latest: dict[CallKey, CallKey] = {}  # the call that each index stands for now
        self._count = itertools.count()

    def read_choice(self, index: int, choice: Json, deltas: Deltas) -> None:
        delta, message = choice.get("delta"), choice.get("message")
        if delta:
            self._read_message(index, index, delta, deltas, streamed=True)
        if message:
            self._read_message(
                index, index if delta is None else (index, "whole"), message, deltas, streamed=False
            )
        deltas.unknown(index, "choice", choice, _CHOICE)
        if logprobs := choice.get("logprobs"):
            entries = (logprobs.get("content") or []) + (logprobs.get("refusal") or [])
            deltas.logprobs(index, entries, (delta or message or {}).values(), whole=False)
            deltas.skip(logprobs, "content"), deltas.skip(logprobs, "refusal")

    def end_choice(self, index: int, deltas: Deltas) -> None:
        for key in [key for key in self._open_calls if key[0] == index]:
            deltas.add(self._open_calls.pop(key))
        super().end_choice(index, deltas)

    def read_done(self, deltas: Deltas) -> None:
        for index in {index for index, _ in self._open_calls}:
            self.end_choice(index, deltas)
        super().read_done(deltas)

    def _read_message(
        self, index: int, group: Hashable, message: Json, deltas: Deltas, *, streamed: bool
    ) -> None:
        # A whole message is read in the order that it would have streamed, so a cut keeps no more of it.
        for key in message if streamed else sorted(message, key=_stream_order):
            if not (value := message[key]):
                continue
            if key in _FIELDS:
                deltas.append(group, key, _FIELDS[key], message, key)
            elif key == "tool_calls":
                for position, call in enumerate(value):
                    function = call.get("function") or call.get("custom") or {}
                    number = call.get("index") if streamed else position
                    unit = self._call_at(index, number, call.get("id"), function.get("name"))
                    deltas.add(UnitPart(unit, index, (value, call)))
                    self._read_function(unit, group, function, deltas)
                    self._open_calls[unit].call_id = call.get("id") or self._open_calls[unit].call_id
                    deltas.rest(call, _CALL - {"custom"} if call.get("function") else _CALL)
            elif key == "function_call":
                deltas.add(UnitPart((index, key), index, (message, key)))
                self._read_function((index, key), group, value, deltas)
            elif key == "annotations":
                deltas.complete(Field.OTHER, message, key)
        deltas.unknown(group, "message", message, _MESSAGE)

    def _call_at(self, index: int, number: Hashable, call_id: str | None, tool: str | None) -> CallKey:
        """Some servers give every call the number 0, or none, so that only an id starts the next."""
        self._last_call = number if number is not None else call_id or self._last_call
        key = index, self._last_call
        if key not in self._latest:
            self._latest[key] = key
        else:
            call = self._open_calls.get(self._latest[key])
            if not call or (tool and call_id and call.call_id not in (None, call_id)):
                self._latest[key] = index, (self._last_call, next(self._count))
        return self._latest[key]

    def _read_function(self, unit: CallKey, group: Hashable, function: Json, deltas: Deltas) -> None:
        call = self._open_calls.setdefault(unit, UnitEnd(unit, ""))
        if name := function.get("name"):
            deltas.append(group, (unit, "name"), Field.OTHER, function, "name")
            if name != call.tool:  # some servers repeat it in every delta
                call.tool += name
        for key in ("arguments", "input"):
            if isinstance(function.get(key), str):
                deltas.append(group, (unit, key), Field.ARGUMENTS, function, key)
            elif function.get(key):
                deltas.complete(Field.ARGUMENTS, function, key)
                call.arguments = function[key]
        deltas.rest(function, _FUNCTION)
