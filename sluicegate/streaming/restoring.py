"""Puts masked values back into a reply. It is the last step, on what the checks have released."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from sluicegate.apis import deltas, jsonio, sse
from sluicegate.apis.base import WireFormat
from sluicegate.apis.decoding import ReplyDecoder, WireEvent
from sluicegate.apis.jsonio import Json, Slot
from sluicegate.apis.keys import is_sealed, words
from sluicegate.core import Field
from sluicegate.filters.masking.stand_ins import StandIns

_JSON_TEXT_KEYS = words("arguments partial_json")
_CALL_KEYS = _JSON_TEXT_KEYS | words("input action actions operation code command")
_CONTENT_KEYS = words("content text output_text")
_PLAIN_REASONING = words("reasoning reasoning_content")  # of chat, where signed reasoning has other fields


@dataclass(slots=True)
class _QueuedEvent:
    wire: WireEvent
    is_changed: bool = False
    open_texts: int = 0  # it stays until no text that it has the end of can be in a stand-in


@dataclass(slots=True)
class _Tail:
    """The end of a text so far, which may be the start of a stand-in. It is taken out of its event."""

    text: str
    event: _QueuedEvent
    slot: Slot
    was: str  # what the slot held
    field: Field
    as_json: bool


class Restorer:
    """Call `body` for a whole reply, or `feed` with each piece of a stream."""

    def __init__(
        self, api: WireFormat, request: Json, stand_ins: StandIns, starting_after: int | None = None
    ) -> None:
        """Events up to the number `starting_after` are read, and not sent."""
        self.handles: list[str] = []  # under which the upstream keeps this exchange, as they turn up
        self._api, self._stand_ins, self._starting_after = api, stand_ins, starting_after
        self._decoder = ReplyDecoder(api, {})
        self._answers_in_json = _asks_for_json(request)
        self._is_kept = bool(api.storage and api.storage.keeps(request))
        self._queue: deque[_QueuedEvent] = deque()
        self._tails: dict[tuple[Hashable, Hashable], _Tail] = {}  # by group and name

    def body(self, raw: bytes) -> bytes:
        if not (self._api.storage or self._stand_ins.may_be_in(raw)):
            return raw
        payload = jsonio.load_object(raw) or {}
        self._note(payload)
        return jsonio.dump_like(payload, raw) if self._restore_in(payload) else raw

    def feed(self, data: bytes, final: bool = False) -> bytes:
        for wire in self._decoder.feed(data):
            self._take(event := _QueuedEvent(wire))
            self._queue.append(event)
        if final:
            self._end_texts(list(self._tails))
        frames = []
        while self._queue and not self._queue[0].open_texts:
            frames.append(self._frame(self._queue.popleft()))
        return b"".join(frames)

    def _take(self, event: _QueuedEvent) -> None:
        wire = event.wire
        for delta in wire.deltas:
            match delta:
                case deltas.Append(slot=tuple() as slot) if self._is_restored(delta):
                    self._append(delta, slot, event)
                case deltas.BlockEnd(group) | deltas.GroupEnd(group):
                    self._end_texts([key for key in self._tails if key[0] == group])
                case deltas.ReplyEnd():
                    self._end_texts(list(self._tails))
        if not wire.is_repeat and isinstance(wire.payload, dict):
            self._note(wire.payload)
            if self._stand_ins.may_be_in(wire.raw):
                event.is_changed |= self._restore_in(wire.payload)

    def _is_restored(self, append: deltas.Append) -> bool:
        if append.field is Field.REASONING:
            return append.name in _PLAIN_REASONING
        return append.field is not Field.OTHER

    def _append(self, append: deltas.Append, slot: Slot, event: _QueuedEvent) -> None:
        field, (holder, key) = append.field, slot
        if self._tails and field is not Field.REASONING:  # nothing else marks the end of a chat's reasoning
            self._end_texts(
                [own for name in _PLAIN_REASONING if (own := (append.group, name)) in self._tails]
            )
        if field is Field.ARGUMENTS:
            as_json = key in _JSON_TEXT_KEYS or str(holder.get("type")).endswith("_arguments.delta")
        else:
            as_json = self._answers_in_json and field is Field.CONTENT
        earlier = self._tails.pop((append.group, append.name), None)
        text = earlier.text + append.text if earlier else append.text
        ready = len(text) - self._stand_ins.unfinished(text)
        restored = self._stand_ins.restore(text[:ready], as_json, field is Field.ARGUMENTS)
        if earlier:
            # Where it was no stand-in after all, both events stay as they came.
            returned = earlier.text if restored.startswith(earlier.text) else ""
            self._close(earlier, returned)
            restored = restored[len(returned) :]
        holder[key] = restored
        if ready < len(text):
            self._tails[append.group, append.name] = _Tail(
                text[ready:], event, slot, append.text, field, as_json
            )
            event.open_texts += 1
        else:
            event.is_changed |= restored != append.text

    def _end_texts(self, keys: list[tuple[Hashable, Hashable]]) -> None:
        for tail in map(self._tails.pop, keys):
            self._close(tail, self._stand_ins.restore(tail.text, tail.as_json, tail.field is Field.ARGUMENTS))

    def _close(self, tail: _Tail, ending: str) -> None:
        holder, key = tail.slot
        holder[key] += ending
        tail.event.is_changed |= holder[key] != tail.was
        tail.event.open_texts -= 1

    def _restore_in(self, holder: Any) -> bool:
        """In every whole string. Returns whether any changed."""
        if isinstance(holder, dict) and is_sealed(holder):
            return False
        changed = False
        for key in jsonio.keys_of(holder):
            value = holder[key]
            if isinstance(value, str):
                as_json = key in _JSON_TEXT_KEYS or (self._answers_in_json and key in _CONTENT_KEYS)
                holder[key] = self._stand_ins.restore(value, as_json, key in _CALL_KEYS)
            elif key in _CALL_KEYS:
                holder[key] = self._stand_ins.restore_arguments(value)
            else:
                changed |= self._restore_in(value)
            changed |= holder[key] is not value and holder[key] != value
        return changed

    def _note(self, payload: Json) -> None:
        if storage := self._api.storage:
            self.handles += storage.handles_made(payload, self._is_kept)
            # A stored response is fetched without its request, but echoes the format.
            self._answers_in_json |= _asks_for_json(payload.get("response") or payload)

    def _frame(self, event: _QueuedEvent) -> bytes:
        wire = event.wire
        if self._starting_after is not None and wire.understood:
            number = wire.payload.get("sequence_number")
            is_ending = any(isinstance(delta, deltas.ReplyEnd) for delta in wire.deltas)
            if isinstance(number, int) and number <= self._starting_after and not is_ending:
                return b""
        return sse.encode(jsonio.dump(wire.payload), wire.name) if event.is_changed else wire.raw


def _asks_for_json(request: Any) -> bool:
    def field(holder: Any, key: str) -> Any:
        return holder.get(key) if isinstance(holder, dict) else None

    formats = [field(request, "response_format"), field(request, "output_format")]
    formats += [field(field(request, key), "format") for key in ("text", "output_config")]
    return any(str(field(own, "type")).startswith("json") for own in formats)
