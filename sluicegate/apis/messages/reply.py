"""Where the text of a Messages reply is, and how one is ended early."""

from typing import Any

from sluicegate.apis import jsonio
from sluicegate.apis.answer import Answer
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.apis.reply import ReplyReader, new_id
from sluicegate.core import Field

_FIELDS = {"text": Field.CONTENT, "thinking": Field.REASONING, "partial_json": Field.ARGUMENTS}
_BLOCK = frozenset({"input", *_FIELDS})
_MESSAGE = words("id type role model content usage stop_reason")
_DELTA_EVENT = words("type index delta")


class MessageReader(ReplyReader):
    def __init__(self, answer: Answer, request: Json) -> None:
        super().__init__(answer, request)
        self._head: Json = {}
        self._started = False
        self._open: dict[Any, None] = {}

    def read_whole(self, reply: Json) -> None:
        self._head = {key: reply[key] for key in ("id", "model", "usage") if key in reply}
        for index, block in enumerate(reply.get("content") or ()):
            self._read_block(index, block)
            self.answer.end_block(index)
        self.answer.rest(reply, _MESSAGE)

    def read_event(self, event: Json) -> None:
        answer, kind, index = self.answer, event.get("type"), event.get("index")
        if kind == "content_block_delta":
            delta = event["delta"]
            for key in delta.keys() & _FIELDS:
                answer.delta(index, key, _FIELDS[key], delta, key)
            if "citation" in delta:
                answer.rest(delta, _FIELDS.keys())
            elif len(delta) > 2 or not _FIELDS.keys() & delta:
                answer.unknown(index, "delta", delta, _FIELDS.keys())
            if not _DELTA_EVENT.issuperset(event):
                answer.unknown(index, kind, event, _DELTA_EVENT)
        elif kind == "content_block_start":
            if "text" not in event["content_block"]:
                answer.pause()
            self._read_block(index, event["content_block"])
            answer.rest(event, {"content_block"})
        elif kind == "message_start":
            self.read_whole(event["message"])
            answer.rest(event, {"message"})
        elif kind == "content_block_stop":
            answer.end_block(index)
            answer.rest(event, _MESSAGE)
        elif kind == "message_delta":
            answer.end_all()
            answer.rest(event["delta"], _MESSAGE)
            answer.rest(event, {"delta", "usage"})
        elif kind in ("message_stop", "error"):
            answer.end_all(calls=kind == "message_stop")
            answer.rest(event, _MESSAGE)
        else:
            answer.unknown(None, kind, event, frozenset())

    def _read_block(self, index: Any, block: Json) -> None:
        answer = self.answer
        for key in block.keys() & _FIELDS:
            answer.delta(index, key, _FIELDS[key], block, key)
        if "input" in block:
            answer.hold(index)
            answer.whole(Field.ARGUMENTS, block, "input")
        answer.rest(block, _BLOCK)

    def note_sent(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_start":
            self._open[event.get("index")] = None
        elif kind == "content_block_stop":
            self._open.pop(event.get("index"), None)
        elif kind == "message_start":
            self._started = True
        elif kind in ("message_stop", "error"):
            self.finished = True

    def unfinish(self, event: Json) -> bool:
        return event.get("type") == "content_block_delta" and "citation" not in event["delta"]

    def cut_whole(self, reply: Json) -> Json:
        texts = (block.get("text") for block in reply.get("content") or ())
        text = "".join(text for text in texts if isinstance(text, str))
        return compose(text, self.model) | self._head | {"stop_reason": "refusal"}

    def cut_events(self) -> list[Json]:
        start, *_, delta, stop = replay(self.cut_whole({}))
        stops = [{"type": "content_block_stop", "index": index} for index in self._open]
        return [*([] if self._started else [start]), *stops, delta, stop]


def compose(text: str, model: Any) -> Json:
    return {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }


def replay(reply: Json) -> list[Json]:
    events: list[Json] = [{"type": "message_start", "message": reply | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(reply["content"]):
        opening, deltas = dict(block), []
        for key in ("text", "thinking", "signature"):
            if key in block:
                opening[key] = ""
                deltas.append({"type": f"{key}_delta", key: block[key]})
        if "input" in block:
            opening["input"] = {}
            deltas.append({"type": "input_json_delta", "partial_json": jsonio.dump(block["input"]).decode()})
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {key: reply.get(key) for key in ("stop_reason", "stop_sequence")}
    events.append({"type": "message_delta", "delta": ending, "usage": reply.get("usage")})
    return [*events, {"type": "message_stop"}]
