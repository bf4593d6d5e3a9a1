"""Writes a Messages reply, or changes one."""

from collections.abc import Sequence
from typing import Any

from sluicegate.apis import jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.apis.reply import Ending, ReplyWriter, new_id

_IDS = ("id", "model", "usage")


class MessageWriter(ReplyWriter):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._message: Json | None = None  # as `message_start` gave it
        self._blocks = 0
        self._open_blocks: dict[Any, None] = {}

    def note_sent(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_start":
            self._open_blocks[event.get("index")] = None
            self._blocks += 1
        elif kind == "content_block_stop":
            self._open_blocks.pop(event.get("index"), None)
        elif kind == "message_start":
            self._message = event["message"]
        elif kind in ("message_stop", "error"):
            self.finished = True

    def as_plain_delta(self, event: Json) -> bool:
        return event.get("type") == "content_block_delta" and "citation" not in event["delta"]

    def end_whole(self, reply: Json, ending: Ending) -> Json:
        texts = (block.get("text") for block in reply.get("content") or ())
        text = "".join(text for text in texts if isinstance(text, str)) + ending.message
        kept = {key: reply[key] for key in _IDS if key in reply}
        return (
            compose(text, self.model) | kept | {"stop_reason": "refusal" if ending.filtered else "end_turn"}
        )

    def end_stream(self, ending: Ending) -> list[Json]:
        start, *block, delta, stop = replay(self.end_whole((self._message or {}) | {"content": []}, ending))
        stops = [{"type": "content_block_stop", "index": index} for index in self._open_blocks]
        message = [event | {"index": self._blocks} for event in block] if ending.message else []
        return [*([] if self._message else [start]), *stops, *message, delta, stop]

    def close_gaps(self, payload: Json, dropped: Sequence[Any]) -> None:
        if "index" in payload:
            payload["index"] -= sum(gap < payload["index"] for gap in dropped)

    def keep_alive(self, as_progress: bool) -> Json | None:
        if as_progress and self._message:
            delta = {"stop_reason": None, "stop_sequence": None}
            return {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 0}}
        return {"type": "ping"}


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
