"""Where the text of a Responses reply is, and how one is ended early."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from sluicegate.apis import canary, jsonio
from sluicegate.apis.answer import Answer
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.apis.reply import ReplyReader, new_id
from sluicegate.apis.responses.request import conversation_of
from sluicegate.core import Field


class _Part(NamedTuple):
    """A kind of content part whose text streams."""

    field: Field
    stem: str  # of its events: response.<stem>.delta and .done
    key: str  # that holds the text
    shelf: str  # the item's list that it sits in
    wrapper: str  # the stem of the events that add it and finish it


_PARTS = {
    "output_text": _Part(Field.CONTENT, "output_text", "text", "content", "content_part"),
    "refusal": _Part(Field.REFUSAL, "refusal", "refusal", "content", "content_part"),
    "reasoning_text": _Part(Field.REASONING, "reasoning_text", "text", "content", "content_part"),
    "summary_text": _Part(
        Field.REASONING, "reasoning_summary_text", "text", "summary", "reasoning_summary_part"
    ),
}
_PART_DELTAS = {f"response.{part.stem}.delta": part for part in _PARTS.values()}
_STREAMS = {f"response.{part.stem}": part.field for part in _PARTS.values()} | {
    "response.audio.transcript": Field.CONTENT,
    "response.function_call_arguments": Field.ARGUMENTS,
    "response.mcp_call_arguments": Field.ARGUMENTS,
    "response.custom_tool_call_input": Field.ARGUMENTS,
    "response.code_interpreter_call_code": Field.ARGUMENTS,
    "response.shell_call_command": Field.ARGUMENTS,
}
_ARGUMENT_KEYS = words("arguments input code action actions operation")
_CLIENT_CALLS = words(
    "function_call custom_tool_call computer_call shell_call local_shell_call apply_patch_call "
    "mcp_approval_request tool_search_call"
)
_TERMINAL = ("response.completed", "response.incomplete", "response.failed")
_EVENT = words("type sequence_number item_id output_index content_index summary_index obfuscation logprobs")
_DELTA_EVENT = _EVENT | {"delta"}
# The caller's own request, sent back, and fields that hold no prose.
_ECHO = words(
    "id object created_at status model usage instructions tools tool_choice text prompt metadata user "
    "safety_identifier reasoning truncation service_tier previous_response_id conversation billing "
    "prompt_cache_key prompt_cache_retention prompt_cache_options incomplete_details parallel_tool_calls "
    "temperature top_p background store max_output_tokens content_filters"
)
_GIVEN = words("tool_choice text prompt metadata user safety_identifier prompt_cache_key")
_RESPONSE = _ECHO | {"output", "output_text"}


class ResponseReader(ReplyReader):
    varying = words("obfuscation sequence_number")

    def __init__(self, answer: Answer, request: Json) -> None:
        super().__init__(answer, request)
        # A canary that the caller sent is no secret from the caller. One from a stored prompt is.
        sent = str(request.get("instructions"))
        self._secrets = [secret for secret in answer.canaries.names if secret not in sent]
        self.echoed = _GIVEN.intersection(request) | {"instructions", "tools"}
        self._conversation = conversation_of(request)
        self._streamed = False
        self._response: Json = {}
        # What the client has had, from which a cut builds the ending.
        self._started = False
        self._sequence = -1
        self._items: dict[int, Json] = {}
        self._open_items: set[int] = set()
        self._open_parts: dict[tuple[int, str, int], tuple[Json, list[str]]] = {}

    def read_whole(self, reply: Json) -> None:
        answer = self.answer
        self._response = {key: reply[key] for key in reply if key in _ECHO}
        if isinstance(reply.get("id"), str):
            self.response_id = reply["id"]
            # A conversation is made out of our sight, so it belongs to the first tenant to use it.
            self.stored_ids.update([reply["id"]], self._conversation)
        for item in reply.get("output") or ():
            self._read_item(item)
        if "output_text" in reply:
            answer.whole(Field.CONTENT, reply, "output_text")
        answer.rest(reply, _RESPONSE)

    def read_event(self, event: Json) -> None:
        answer, kind, group = self.answer, event["type"], event.get("output_index")
        stem, _, step = kind.rpartition(".")
        self._streamed = True
        if step == "delta" and stem in _STREAMS:
            answer.delta(group, (stem, _position(event)), _STREAMS[stem], event, "delta")
            if logprobs := event.get("logprobs"):
                self.read_tokens(group, [entry["token"] for entry in logprobs], [event["delta"]])
            if not _DELTA_EVENT.issuperset(event):
                answer.unknown(group, kind, event, _DELTA_EVENT)
        elif stem in _STREAMS:
            if step == "done":
                answer.end_block(group, (stem, _position(event)))
            if stem == "response.output_text" and "text" in event:
                answer.block(Field.CONTENT, event, "text", repeated=True)
            answer.rest(event, _EVENT, _STREAMS[stem])
        elif "part" in event:
            part, spec = event["part"], _PARTS.get(event["part"].get("type"))
            name = (f"response.{spec.stem}", _position(event)) if spec else kind
            if spec and step == "added" and spec.key in part:
                answer.delta(group, name, spec.field, part, spec.key)
                answer.rest(part, {spec.key})
            else:
                answer.end_block(group, name)
                self._read_part(part)
            answer.rest(event, _EVENT | {"part"})
        elif "item" in event:
            if step == "done":
                answer.end_block(group)
            elif event["item"].get("type") != "message":
                answer.pause()
                if event["item"].get("type") in _CLIENT_CALLS:
                    answer.hold(group)
            self._read_item(event["item"])
            answer.rest(event, _EVENT | {"item"})
        elif "response" in event:
            if kind in _TERMINAL:
                answer.end_all(calls=kind != "response.failed")
            self.read_whole(event["response"])
            if kind in _TERMINAL:
                answer.end_all(calls=False)  # any text that only this event has
            answer.rest(event, _EVENT | {"response"})
        elif kind == "response.audio.delta":
            answer.note_unscanned("binary data in the answer")
        elif step in ("added", "done", "error", "partial_image"):
            answer.rest(event, _EVENT)
        else:
            answer.unknown(group, kind, event, _EVENT)

    def _read_item(self, item: Json) -> None:
        answer = self.answer
        if isinstance(item.get("id"), str):
            self.stored_ids.add(item["id"])
        shelves = {shelf for shelf in ("content", "summary") if isinstance(item.get(shelf), list)}
        for shelf in sorted(shelves):
            for part in item[shelf]:
                self._read_part(part)
        for key in item.keys() & _ARGUMENT_KEYS:
            answer.whole(Field.ARGUMENTS, item, key)
        answer.rest(item, _ARGUMENT_KEYS | shelves)

    def _read_part(self, part: Json) -> None:
        spec = _PARTS.get(part.get("type", ""), _PARTS["output_text"])
        if spec.key in part:
            self.answer.block(spec.field, part, spec.key, repeated=self._streamed)
        self.answer.rest(part, {spec.key, "logprobs"})

    def erase_echo(self, payload: Json) -> bool:
        response = payload.get("response", payload)
        echoed = response.get("instructions") if isinstance(response, dict) else None
        if not echoed:
            return False
        if isinstance(echoed, str):
            kept = canary.erase(echoed, self._secrets) or None
        else:
            kept = jsonio.load(canary.erase(jsonio.dump(echoed).decode(), self._secrets))
        response["instructions"] = kept
        return bool(kept != echoed)

    def note_sent(self, event: Json) -> None:
        kind, index = event["type"], event.get("output_index")
        number = event.get("sequence_number")
        self._sequence = number if isinstance(number, int) else self._sequence + 1
        if spec := _PART_DELTAS.get(kind):
            if opened := self._open_parts.get((index, spec.shelf, _position(event))):  # type: ignore[arg-type]
                opened[1].append(str(event["delta"]))
        elif "response" in event or kind == "error":
            self._started = True
            self.finished = kind in _TERMINAL or kind == "error"
        elif isinstance(index, int) and "item" in event:
            self._items[index] = event["item"]
            (self._open_items.discard if kind.endswith(".done") else self._open_items.add)(index)
        elif index in self._open_items and "part" in event and event["part"].get("type") in _PARTS:
            self._note_part(index, event["part"], _position(event), kind.endswith(".done"))

    note_sent_again = note_sent

    def _note_part(self, index: int, part: Json, position: int, done: bool) -> None:
        spec, item = _PARTS[part["type"]], self._items[index]
        shelf = item[spec.shelf] = list(item.get(spec.shelf) or ())
        shelf[position : position + 1] = [part]
        if done:
            self._open_parts.pop((index, spec.shelf, position), None)
        else:
            self._open_parts[index, spec.shelf, position] = part, [part.get(spec.key) or ""]

    def unfinish(self, event: Json) -> bool:
        return event["type"] in _PART_DELTAS

    def cut_whole(self, reply: Json) -> Json:
        messages = [item for item in reply.get("output") or () if item.get("type") == "message"]
        texts = (part.get("text") for item in messages for part in item.get("content") or ())
        response = compose("".join(text for text in texts if isinstance(text, str)), self.model)
        ending = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
        response["output"][0]["status"] = "incomplete"
        response |= self._response | ending
        self.erase_echo(response)
        return response

    def cut_events(self) -> list[Json]:
        response = self.cut_whole({})
        events = [] if self._started else [_created(response)]
        for (index, _, position), (part, said) in self._open_parts.items():
            if index in self._open_items:
                part[_PARTS[part["type"]].key] = "".join(said)
                events += _part_events(index, self._items[index], position, part)[2:]
        for index in sorted(self._open_items):
            self._items[index]["status"] = "incomplete"
            events.append(
                {"type": "response.output_item.done", "output_index": index, "item": self._items[index]}
            )
        response["output"] = [self._items[index] for index in sorted(self._items)]
        return _numbered([*events, {"type": "response.incomplete", "response": response}], self._sequence + 1)

    def error_event(self, error: Json) -> Json:
        # The flat fields are the API's form; the nested ones are what makes the SDKs raise.
        return _numbered([error["error"] | error | {"type": "error"}], self._sequence + 1)[0]


def _position(event: Json) -> int:
    position = event.get("content_index") or event.get("summary_index") or event.get("command_index")
    return position if isinstance(position, int) else 0


def _numbered(events: list[Json], first: int) -> list[Json]:
    return [event | {"sequence_number": number} for number, event in enumerate(events, first)]


def _created(response: Json) -> Json:
    opening: Json = {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    return {"type": "response.created", "response": response | opening}


def _part_events(index: int, item: Json, position: int, part: Json) -> list[Json]:
    spec = _PARTS[part["type"]]
    place = {"item_id": item.get("id"), "output_index": index, f"{spec.shelf}_index": position}
    tokens: Json = {"logprobs": []} if spec.field is Field.CONTENT else {}
    return [
        {"type": f"response.{spec.wrapper}.added", **place, "part": part | {spec.key: ""}},
        {"type": f"response.{spec.stem}.delta", **place, "delta": part[spec.key], **tokens},
        {"type": f"response.{spec.stem}.done", **place, spec.key: part[spec.key], **tokens},
        {"type": f"response.{spec.wrapper}.done", **place, "part": part},
    ]


def _item_events(index: int, item: Json) -> Iterator[Json]:
    shelves = [shelf for shelf in ("summary", "content") if item.get(shelf)]
    opening: Json = {shelf: [] for shelf in shelves} | {"status": "in_progress"}
    if is_function := item["type"] == "function_call":
        opening["arguments"] = ""
    yield {"type": "response.output_item.added", "output_index": index, "item": item | opening}
    for shelf in shelves:
        for position, part in enumerate(item[shelf]):
            if part["type"] in _PARTS:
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
