"""Reads a Responses reply, which repeats each text up to four times and echoes the request."""

from typing import Any

from sluicegate.apis.deltas import (
    BINARY_DATA,
    BlockEnd,
    Deltas,
    HostedResult,
    Interruption,
    ReplyEnd,
    UnitEnd,
    UnitPart,
)
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.apis.reply import ReplyReader
from sluicegate.apis.responses.parts import ECHO, PARTS, SETTINGS, TERMINAL, position_of
from sluicegate.core import Field

_STREAMS = {f"response.{part.stem}": part.field for part in PARTS.values()} | {
    "response.audio.transcript": Field.CONTENT,
    "response.function_call_arguments": Field.ARGUMENTS,
    "response.mcp_call_arguments": Field.ARGUMENTS,
    "response.custom_tool_call_input": Field.ARGUMENTS,
    "response.code_interpreter_call_code": Field.ARGUMENTS,
    "response.shell_call_command": Field.ARGUMENTS,
}
_ARGUMENT_KEYS = ("arguments", "input", "code", "action", "actions", "operation")
_CLIENT_CALLS = words(
    "function_call custom_tool_call computer_call shell_call local_shell_call apply_patch_call "
    "mcp_approval_request tool_search_call"
)
_RESULT_KEYS = words("output outputs results error tools")
_EVENT = words("type sequence_number item_id output_index content_index summary_index obfuscation logprobs")
_DELTA_EVENT = _EVENT | {"delta"}
_RESPONSE = ECHO | SETTINGS | {"output", "output_text"}


class ResponseReader(ReplyReader):
    varying = words("obfuscation sequence_number")

    def __init__(self, request: Json) -> None:
        self._sent = {key: request.get(key) for key in ECHO}
        self._streamed = False
        self._indexes: dict[Any, Any] = {}  # each item's `output_index`, by its id
        self._open_calls: set[Any] = set()
        self._results: set[Any] = set()

    def read_whole(self, reply: Json, deltas: Deltas, *, finished: bool = True) -> None:
        if isinstance(reply.get("id"), str):
            self.response_id = reply["id"]
        for key in sorted(reply.keys() & ECHO):
            deltas.echo(reply, key, self._sent[key])
        items = reply.get("output") or ()
        for position, item in enumerate(items):
            index = self._indexes.get(item.get("id"), position)
            self._read_item(index, item, (items, item), deltas, finished=finished)
        if "output_text" in reply:
            deltas.complete(Field.CONTENT, reply, "output_text")
        deltas.rest(reply, _RESPONSE)

    def read_event(self, event: Json, deltas: Deltas) -> None:
        kind, group = event["type"], event.get("output_index")
        stem, _, step = kind.rpartition(".")
        self._streamed = True
        if group in self._open_calls and "item" not in event:
            deltas.add(UnitPart(group, None))
        if step == "delta" and stem in _STREAMS:
            deltas.append(group, (stem, position_of(event)), _STREAMS[stem], event, "delta")
            _read_logprobs(group, event, "delta", deltas)
            deltas.unknown(group, kind, event, _DELTA_EVENT)
        elif stem in _STREAMS:
            if step == "done":
                deltas.add(BlockEnd(group, (stem, position_of(event))))
            if is_text := stem == "response.output_text" and "text" in event:
                deltas.block(Field.CONTENT, event, "text", may_repeat=True)
            _read_logprobs(group, event, "text", deltas)
            deltas.rest(event, _EVENT | {"text"} if is_text else _EVENT, _STREAMS[stem])
        elif "part" in event:
            self._read_part_event(group, step, event, deltas)
        elif "item" in event:
            if step == "done":
                deltas.add(BlockEnd(group))
            elif event["item"].get("type") != "message":
                deltas.add(Interruption())
            if item_id := event["item"].get("id"):
                self._indexes[item_id] = group
            self._read_item(group, event["item"], None, deltas, finished=step == "done")
            deltas.rest(event, _EVENT | {"item"})
        elif "response" in event:
            finished = kind in TERMINAL and kind != "response.failed"
            if kind in TERMINAL:
                deltas.add(ReplyEnd(finished))
            self.read_whole(event["response"], deltas, finished=finished)
            if kind in TERMINAL:
                deltas.add(ReplyEnd(finished))  # again, for what only this event has
            deltas.rest(event, _EVENT | {"response"})
        elif kind == "response.audio.delta":
            deltas.skip(event, "delta")
            deltas.add(BINARY_DATA)
        elif step in ("added", "done", "error", "partial_image"):
            deltas.rest(event, _EVENT)
        else:
            deltas.unknown(group, kind, event, _EVENT)

    def _read_part_event(self, group: Any, step: str, event: Json, deltas: Deltas) -> None:
        part, kind = event["part"], PARTS.get(event["part"].get("type"))
        name = (f"response.{kind.stem}", position_of(event)) if kind else event["type"]
        if kind and step == "added" and kind.key in part:
            deltas.append(group, name, kind.field, part, kind.key)
            deltas.rest(part, {kind.key})
        else:
            deltas.add(BlockEnd(group, name))
            self._read_part(part, deltas)
        deltas.rest(event, _EVENT | {"part"})

    def _read_item(
        self, index: Any, item: Json, place: tuple[Any, Any] | None, deltas: Deltas, *, finished: bool
    ) -> None:
        kind = item.get("type")
        if is_call := kind in _CLIENT_CALLS and item.get("execution") != "server":
            deltas.add(UnitPart(index, None, place))
            self._open_calls.add(index)
        lists = [key for key in ("summary", "content") if isinstance(item.get(key), list)]
        for part in (part for key in lists for part in item[key]):
            self._read_part(part, deltas)
        arguments = [key for key in _ARGUMENT_KEYS if key in item]
        for key in arguments:
            deltas.complete(Field.ARGUMENTS, item, key)
        deltas.rest(item, {*arguments, *lists, *_RESULT_KEYS})
        deltas.result(item, item.keys() - _RESULT_KEYS)
        if finished and is_call:
            self._open_calls.discard(index)
            tool = str(item.get("name") or str(kind).removesuffix("_call"))
            deltas.add(UnitEnd(index, tool, item.get("call_id"), item[arguments[0]] if arguments else None))
        elif finished and index not in self._results and any(map(item.get, _RESULT_KEYS)):
            self._results.add(index)
            deltas.add(HostedResult({"input": [item]}))

    def _read_part(self, part: Json, deltas: Deltas) -> None:
        kind = PARTS.get(part.get("type", ""), PARTS["output_text"])
        if kind.key in part:
            deltas.block(kind.field, part, kind.key, may_repeat=self._streamed)
        _read_logprobs(None, part, kind.key, deltas)
        deltas.rest(part, {kind.key, "logprobs"})


def _read_logprobs(group: Any, holder: Json, text_key: str, deltas: Deltas) -> None:
    if entries := holder.get("logprobs"):
        deltas.logprobs(group, entries, [holder.get(text_key)], whole=text_key != "delta")
        deltas.skip(holder, "logprobs")
