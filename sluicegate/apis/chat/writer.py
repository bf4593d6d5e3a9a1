"""Writes a chat completion, or changes one."""

from collections.abc import Sequence
from typing import Any

from sluicegate.apis import choices
from sluicegate.apis.jsonio import Json


class ChatWriter(choices.ChoiceWriter):
    whole_kind = "chat.completion"
    chunk_kind = "chat.completion.chunk"

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._has_role: set[int] = set()

    def note_sent(self, event: Json) -> None:
        super().note_sent(event)
        for choice in event.get("choices") or ():
            if (choice.get("delta") or {}).get("role"):
                self._has_role.add(choices.index_of(choice))

    def whole_choice(self, choice: Json, message: str) -> Json:
        content = (choice.get("message") or {}).get("content")
        return {
            "message": {
                "role": "assistant",
                "content": (content if isinstance(content, str) else "") + message,
            }
        }

    def streamed_choice(self, index: int, message: str) -> Json:
        # Node's stream helper needs a role, and Python's joins two into one word.
        delta = {} if index in self._has_role else {"role": "assistant"}
        return {"delta": delta | {"content": message} if message else delta}

    def close_gaps(self, payload: Json, dropped: Sequence[Any]) -> None:
        for choice in payload.get("choices") or ():
            gaps = [
                call for index, call in dropped if index == choices.index_of(choice) and type(call) is int
            ]
            message = choice.get("delta") or choice.get("message") or {}
            if not message.get("tool_calls"):
                message.pop("tool_calls", None)
            for call in message.get("tool_calls", ()):
                if type(call.get("index")) is int:
                    call["index"] -= sum(gap < call["index"] for gap in gaps)


def compose(text: str, model: Any) -> Json:
    return choices.compose(ChatWriter.whole_kind, model, {"message": {"role": "assistant", "content": text}})


def replay(reply: Json) -> list[Json]:
    head = {key: reply[key] for key in reply.keys() - {"choices", "usage"}} | {
        "object": ChatWriter.chunk_kind
    }
    events = []
    for choice in reply["choices"]:
        delta = dict(choice["message"])
        if calls := delta.get("tool_calls"):
            delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(calls)]
        index = choice["index"]
        opening = {"index": index, "delta": delta, "logprobs": choice.get("logprobs"), "finish_reason": None}
        closing = {"index": index, "delta": {}, "finish_reason": choice["finish_reason"]}
        events += [head | {"choices": [opening]}, head | {"choices": [closing]}]
    events[-1]["usage"] = reply.get("usage")
    return events
