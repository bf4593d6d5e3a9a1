"""Writes a Responses reply, or changes one."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from sluicegate.apis import canary, jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.apis.reply import Ending, ReplyWriter, new_id
from sluicegate.apis.responses.parts import ECHO, PARTS, SETTINGS, TERMINAL, position_of
from sluicegate.core import Field

_PART_DELTAS = {f"response.{part.stem}.delta": part for part in PARTS.values()}


class ResponseWriter(ReplyWriter):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._response: Json | None = None  # the latest that the client has had
        self._sequence = -1
        self._items: dict[int, Json] = {}
        self._open_items: set[int] = set()
        self._open_parts: dict[tuple[Any, str, int], tuple[Json, list[str]]] = {}

    def note_sent(self, event: Json) -> None:
        kind, index = event["type"], event.get("output_index")
        number = event.get("sequence_number")
        self._sequence = number if isinstance(number, int) else self._sequence + 1
        if part := _PART_DELTAS.get(kind):
            if opened := self._open_parts.get((index, part.listed_in, position_of(event))):
                opened[1].append(str(event["delta"]))
        elif "response" in event or kind == "error":
            self._response = event.get("response") or self._response
            self.finished = kind in TERMINAL or kind == "error"
        elif isinstance(index, int) and "item" in event:
            self._items[index] = event["item"]
            (self._open_items.discard if kind.endswith(".done") else self._open_items.add)(index)
        elif index in self._open_items and "part" in event and event["part"].get("type") in PARTS:
            self._note_part(index, event["part"], position_of(event), kind.endswith(".done"))

    note_repeat_sent = note_sent

    def _note_part(self, index: int, part: Json, position: int, done: bool) -> None:
        kind, item = PARTS[part["type"]], self._items[index]
        parts = item[kind.listed_in] = list(item.get(kind.listed_in) or ())
        parts[position : position + 1] = [part]
        if done:
            self._open_parts.pop((index, kind.listed_in, position), None)
        else:
            self._open_parts[index, kind.listed_in, position] = part, [part.get(kind.key) or ""]

    def as_plain_delta(self, event: Json) -> bool:
        return event["type"] in _PART_DELTAS

    def end_whole(self, reply: Json, ending: Ending) -> Json:
        messages = [item for item in reply.get("output") or () if item.get("type") == "message"]
        texts = (part.get("text") for item in messages for part in item.get("content") or ())
        response = compose(
            "".join(text for text in texts if isinstance(text, str)) + ending.message, self.model
        )
        response |= {key: reply[key] for key in reply.keys() & (ECHO | SETTINGS)}
        status = response["output"][0]["status"] = "incomplete" if ending.filtered else "completed"
        details = {"reason": "content_filter"} if ending.filtered else None
        return response | {"status": status, "incomplete_details": details}

    def end_stream(self, ending: Ending) -> list[Json]:
        response = self.end_whole((self._response or {}) | {"output": []}, ending)
        events = [] if self._response else [_created(response)]
        for (index, _, position), (part, said) in self._open_parts.items():
            if index in self._open_items:
                part[PARTS[part["type"]].key] = "".join(said)
                events += _part_events(index, self._items[index], position, part)[2:]
        for index in sorted(self._open_items):
            self._items[index]["status"] = response["status"]
            events.append(
                {"type": "response.output_item.done", "output_index": index, "item": self._items[index]}
            )
        if ending.message:
            index = max(self._items, default=-1) + 1
            self._items[index] = response["output"][0]
            events += _item_events(index, self._items[index])
        response["output"] = [self._items[index] for index in sorted(self._items)]
        return _numbered(
            [*events, {"type": f"response.{response['status']}", "response": response}], self._sequence + 1
        )

    def close_gaps(self, payload: Json, dropped: Sequence[Any]) -> None:
        if "output_index" in payload:
            payload["output_index"] -= sum(gap < payload["output_index"] for gap in dropped)

    def erase_note(self, payload: Json) -> bool:
        response = payload.get("response", payload)
        if not (echoed := response.get("instructions") if isinstance(response, dict) else None):
            return False
        if isinstance(echoed, str):
            response["instructions"] = canary.erase(echoed) or None
        else:
            response["instructions"] = jsonio.load(canary.erase(jsonio.dump(echoed).decode()))
        return bool(response["instructions"] != echoed)

    def keep_alive(self, as_progress: bool) -> Json | None:
        return {"type": "keepalive", "sequence_number": self._sequence} if self._response else None

    def error_event(self, error: Json) -> Json:
        # The flat fields are the API's form; the nested ones are what makes the SDKs raise.
        return _numbered([error["error"] | error | {"type": "error"}], self._sequence + 1)[0]


def _numbered(events: list[Json], first: int) -> list[Json]:
    return [event | {"sequence_number": number} for number, event in enumerate(events, first)]


def _created(response: Json) -> Json:
    opening: Json = {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    return {"type": "response.created", "response": response | opening}


def _part_events(index: int, item: Json, position: int, part: Json) -> list[Json]:
    kind = PARTS[part["type"]]
    place = {"item_id": item.get("id"), "output_index": index, f"{kind.listed_in}_index": position}
    tokens: Json = {"logprobs": []} if kind.field is Field.CONTENT else {}
    return [
        {"type": f"response.{kind.wrapper}.added", **place, "part": part | {kind.key: ""}},
        {"type": f"response.{kind.stem}.delta", **place, "delta": part[kind.key], **tokens},
        {"type": f"response.{kind.stem}.done", **place, kind.key: part[kind.key], **tokens},
        {"type": f"response.{kind.wrapper}.done", **place, "part": part},
    ]


def _item_events(index: int, item: Json) -> Iterator[Json]:
    lists = [key for key in ("summary", "content") if item.get(key)]
    opening: Json = {key: [] for key in lists} | {"status": "in_progress"}
    if is_function := item["type"] == "function_call":
        opening["arguments"] = ""
    yield {"type": "response.output_item.added", "output_index": index, "item": item | opening}
    for key in lists:
        for position, part in enumerate(item[key]):
            if part["type"] in PARTS:
                yield from _part_events(index, item, position, part)
    if is_function:
        place = {"item_id": item.get("id"), "output_index": index}
        yield {"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]}
        yield {"type": "response.function_call_arguments.done", **place, "arguments": item["arguments"]}
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def compose(text: str, model: Any) -> Json:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"id": new_id("msg_"), "type": "message", "role": "assistant", "status": "completed"}
    return {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "model": model,
        "status": "completed",
        "output": [item | {"content": content}],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": None,
    }


def replay(reply: Json) -> list[Json]:
    events = [_created(reply)]
    for index, item in enumerate(reply["output"]):
        events += _item_events(index, item)
    return _numbered([*events, {"type": f"response.{reply['status']}", "response": reply}], 0)
