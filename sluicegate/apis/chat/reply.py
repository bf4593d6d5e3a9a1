"""Where the text of a chat completion reply is, and how one is ended early."""

from typing import Any

from sluicegate.apis import choices
from sluicegate.apis.answer import Answer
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


def _stream_order(key: str) -> int:
    return 2 if key not in _FIELDS else int(_FIELDS[key] is not Field.REASONING)


class ChatReader(choices.ChoiceReader):
    whole_kind = "chat.completion"
    chunk_kind = "chat.completion.chunk"

    def __init__(self, answer: Answer, request: Json) -> None:
        super().__init__(answer, request)
        self._call: Any = None  # Gemini's tool deltas have no index: an id starts a call, the rest go on
        self._has_role: set[int] = set()

    def read_choice(self, index: int, choice: Json) -> None:
        answer = self.answer
        delta, message = choice.get("delta"), choice.get("message")
        if delta:
            self._read_message(index, "delta", delta)
        if message:
            self._read_message(index if delta is None else (index, "whole"), "message", message)
        if not _CHOICE.issuperset(choice):
            answer.unknown(index, "choice", choice, _CHOICE)
        if logprobs := choice.get("logprobs"):
            entries = (logprobs.get("content") or []) + (logprobs.get("refusal") or [])
            self.read_tokens(
                index, [entry["token"] for entry in entries], [*(delta or message or {}).values()]
            )

    def _read_message(self, group: Any, source: str, message: Json) -> None:
        answer = self.answer
        # A whole message is read in the order that it would have streamed, so a cut keeps no more of it.
        for key in message if source == "delta" else sorted(message, key=_stream_order):
            if not (value := message[key]):
                continue
            if key in _FIELDS:
                answer.delta(group, key, _FIELDS[key], message, key)
            elif key == "tool_calls":
                for position, call in enumerate(value):
                    name = call.get("index") if source == "delta" else position
                    self._call = name if name is not None else call.get("id") or self._call
                    self._read_function(group, call.get("function") or {})
                    self._read_function(group, call.get("custom") or {})
                    answer.rest(call, _CALL)
            elif key == "function_call":
                self._read_function(group, value)
            elif key == "annotations":
                answer.whole(Field.OTHER, message, key)
        if not _MESSAGE.issuperset(message):
            answer.unknown(group, source, message, _MESSAGE)

    def _read_function(self, group: Any, function: Json) -> None:
        answer = self.answer
        answer.hold(group)
        for key in function.keys() & _FUNCTION:
            if isinstance(function[key], str):
                field = Field.OTHER if key == "name" else Field.ARGUMENTS
                answer.delta(group, (self._call, key), field, function, key)
            else:
                answer.whole(Field.ARGUMENTS, function, key)
        answer.rest(function, _FUNCTION)

    def note_sent(self, event: Json) -> None:
        super().note_sent(event)
        if len(self._has_role) < len(self._started):
            for choice in event.get("choices") or ():
                if (choice.get("delta") or {}).get("role"):
                    self._has_role.add(choice.get("index") or 0)

    def content_of(self, choice: Json) -> Json:
        content = (choice.get("message") or {}).get("content")
        return {"message": {"role": "assistant", "content": content if isinstance(content, str) else ""}}

    def empty_delta(self, index: int) -> Json:
        # Node's stream helper needs a role, and Python's joins two into one word.
        return {"delta": {} if index in self._has_role else {"role": "assistant"}}


def compose(text: str, model: Any) -> Json:
    return choices.compose(ChatReader.whole_kind, model, {"message": {"role": "assistant", "content": text}})


def replay(reply: Json) -> list[Json]:
    head = {key: reply[key] for key in reply.keys() - {"choices", "usage"}} | {
        "object": ChatReader.chunk_kind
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
