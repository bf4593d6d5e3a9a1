"""Reads a Messages reply."""

from typing import Any

from sluicegate.apis.deltas import BlockEnd, Deltas, HostedResult, Interruption, ReplyEnd, UnitEnd, UnitPart
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.apis.reply import ReplyReader
from sluicegate.core import Field

_FIELDS = {"text": Field.CONTENT, "thinking": Field.REASONING, "partial_json": Field.ARGUMENTS}
_BLOCK = frozenset({"input", *_FIELDS})
_MESSAGE = words("id type role model content usage stop_reason")
_DELTA_EVENT = words("type index delta")
_HOSTED_CALLS = ("server_tool_use", "mcp_tool_use")
_HOSTED_RESULTS = ("tool_result", "tool_listing")


class MessageReader(ReplyReader):
    def __init__(self, request: Json) -> None:
        self._open_units: dict[Any, UnitEnd] = {}  # by the block's index
        self._hosted_calls: dict[Any, Json] = {}  # by id

    def read_whole(self, reply: Json, deltas: Deltas) -> None:
        blocks = reply.get("content") or ()
        for index, block in enumerate(blocks):
            self._start_block(index, block, (blocks, block), deltas)
            self._end_block(index, deltas)
        deltas.rest(reply, _MESSAGE)

    def read_event(self, event: Json, deltas: Deltas) -> None:
        kind, index = event.get("type"), event.get("index")
        # The index is looked up first, so that a list in its place fails here, as an odd shape.
        if index in self._open_units and kind in ("content_block_delta", "content_block_stop"):
            deltas.add(UnitPart(index, None))
        if kind == "content_block_delta":
            delta = event["delta"]
            for key in delta.keys() & _FIELDS:
                deltas.append(index, key, _FIELDS[key], delta, key)
            if "citation" in delta:
                deltas.rest(delta, _FIELDS.keys())
            elif len(delta) > 2 or not _FIELDS.keys() & delta:
                deltas.unknown(index, "delta", delta, _FIELDS.keys())
            deltas.unknown(index, kind, event, _DELTA_EVENT)
        elif kind == "content_block_start":
            if "text" not in event["content_block"]:
                deltas.add(Interruption())
            self._start_block(index, event["content_block"], None, deltas)
            deltas.rest(event, {"content_block"})
        elif kind == "message_start":
            self.read_whole(event["message"], deltas)
            deltas.rest(event, {"message"})
        elif kind == "content_block_stop":
            self._end_block(index, deltas)
            deltas.rest(event, _MESSAGE)
        elif kind == "message_delta":
            self.read_done(deltas)
            deltas.rest(event["delta"], _MESSAGE)
            deltas.rest(event, {"delta", "usage"})
        elif kind == "message_stop":
            self.read_done(deltas)
            deltas.rest(event, _MESSAGE)
        elif kind == "error":
            deltas.add(ReplyEnd(finished=False))
            deltas.rest(event, _MESSAGE)
        else:
            deltas.unknown(None, str(kind), event, frozenset())

    def read_done(self, deltas: Deltas) -> None:
        for index in list(self._open_units):
            self._end_block(index, deltas)
        super().read_done(deltas)

    def _start_block(self, index: Any, block: Json, place: tuple[Any, Any] | None, deltas: Deltas) -> None:
        kind = block.get("type", "")
        if "input" in block or "thinking" in block:
            # A call that the upstream has run already is past stopping.
            tool = str(block.get("name", "")) if "input" in block and kind not in _HOSTED_CALLS else None
            self._open_units[index] = UnitEnd(index, tool, block.get("id"), block.get("input"))
            deltas.add(UnitPart(index, None, place, is_call="input" in block))
        for key in block.keys() & _FIELDS:
            deltas.append(index, key, _FIELDS[key], block, key)
        if "input" in block:
            deltas.complete(Field.ARGUMENTS, block, "input")
        if kind in _HOSTED_CALLS:
            self._hosted_calls[block.get("id")] = block
        if not kind.endswith(_HOSTED_RESULTS):
            deltas.rest(block, _BLOCK)
        else:
            deltas.result(block, _BLOCK)
            content = [*filter(None, [self._hosted_calls.pop(block.get("tool_use_id"), None)]), block]
            deltas.add(HostedResult({"messages": [{"role": "assistant", "content": content}]}))

    def _end_block(self, index: Any, deltas: Deltas) -> None:
        deltas.add(BlockEnd(index))
        if end := self._open_units.pop(index, None):
            deltas.add(end)
