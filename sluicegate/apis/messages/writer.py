"""Writes a Messages reply, or changes one."""

from collections.abc import Sequence
from typing import Any

from sluicegate.apis import jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.apis.reply import CUT_MARK, Ending, ReplyWriter, new_id
from sluicegate.core import EMPTIED

_IDS = ("id", "model", "usage")


class MessageWriter(ReplyWriter):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._message: Json | None = None  # as `message_start` gave it
        self._blocks = 0
        self._open_blocks: dict[Any, Any] = {}  # each one's type, by its index

    def note_sent(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_start":
            self._blocks += 1
            self._open_blocks[event.get("index")] = event["content_block"].get("type")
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
        events, message = [] if self._message else [start], ending.message
        for index, kind in self._open_blocks.items():
            if kind == "thinking":
                events.append(_delta(index, "signature", CUT_MARK))
            elif kind == "text" and message:  # it may be empty so far, and the upstream refuses an empty one
                events.append(_delta(index, "text", message))
                message = ""
            events.append({"type": "content_block_stop", "index": index})
        if message:
            events += [event | {"index": self._blocks} for event in block]
        return [*events, delta, stop]

    def close_gaps(self, payload: Json, dropped: Sequence[Any]) -> None:
        if "index" in payload:
            payload["index"] -= sum(gap < payload["index"] for gap in dropped)

    def keep_alive(self, as_progress: bool) -> Json | None:
        if as_progress and self._message:
            delta = {"stop_reason": None, "stop_sequence": None}
            return {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 0}}
        return {"type": "ping"}


def _delta(index: Any, key: str, text: str) -> Json:
    return {"type": "content_block_delta", "index": index, "delta": {"type": f"{key}_delta", key: text}}


def drop_cut_thinking(request: Json) -> None:
    """It has no signature that the upstream accepts, so in the history it would fail every later turn."""
    for message in request.get("messages") or ():
        if isinstance(blocks := message.get("content"), list):
            kept = [own for own in blocks if not isinstance(own, dict) or own.get("signature") != CUT_MARK]
            if len(kept) < len(blocks):
                message["content"] = kept or [{"type": "text", "text": EMPTIED}]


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
