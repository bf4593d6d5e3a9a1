"""What chat and legacy completions share: a reply is a list of choices, each with a finish reason."""

import operator
import time
from abc import abstractmethod
from typing import Any, ClassVar

from sluicegate.apis.answer import Answer
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.apis.reply import ReplyReader, new_id
from sluicegate.core import Field

_HEAD = ("id", "created", "model", "system_fingerprint", "service_tier")
# `p` is padding at Mistral and Cloudflare; the filter results are Azure's.
_ENVELOPE = words("object choices usage obfuscation p provider timings prompt_filter_results error").union(
    _HEAD
)
CHOICE = words(
    "index finish_reason native_finish_reason logprobs content_filter_results content_filter_offsets"
)
_MAX_CHOICES = 128


def head(kind: str, model: Any) -> Json:
    return {"id": new_id("chatcmpl-"), "object": kind, "created": int(time.time()), "model": model}


def compose(kind: str, model: Any, said: Json) -> Json:
    choice = {"index": 0, **said, "logprobs": None, "finish_reason": "stop"}
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    return head(kind, model) | {"choices": [choice], "usage": usage}


class ChoiceReader(ReplyReader):
    whole_kind: ClassVar[str]
    chunk_kind: ClassVar[str]
    varying = words("obfuscation p created")

    def __init__(self, answer: Answer, request: Json) -> None:
        super().__init__(answer, request)
        asked = request.get("n")
        count = min(asked, _MAX_CHOICES) if isinstance(asked, int) and asked > 1 else 1
        self._open: dict[int, bool] = dict.fromkeys(range(count), True)
        self._started: set[int] = set()
        self._head: Json | None = None

    @abstractmethod
    def read_choice(self, index: int, choice: Json) -> None: ...

    @abstractmethod
    def content_of(self, choice: Json) -> Json:
        """The fields of a whole choice that says this one's content and nothing else."""

    @abstractmethod
    def empty_delta(self, index: int) -> Json:
        """The fields of a streamed choice that says nothing."""

    def read_event(self, event: Json) -> None:
        self.read_whole(event)
        for choice in event.get("choices") or ():
            if (finish := choice.get("finish_reason")) and finish != "error":
                self.answer.end(choice.get("index") or 0)

    def read_whole(self, event: Json) -> None:
        answer = self.answer
        if self._head is None and event.get("id"):  # Azure's first chunk has an empty one
            self._head = {key: event[key] for key in _HEAD if key in event}
        if not _ENVELOPE.issuperset(event):
            answer.unknown(None, "chunk", event, _ENVELOPE)
        if "error" in event:
            answer.whole(Field.OTHER, event, "error")
        for choice in event.get("choices") or ():
            index = choice.get("index") or 0
            if index not in self._open:
                self._open[operator.index(index)] = True
            self.read_choice(index, choice)

    def note_sent(self, event: Json) -> None:
        for choice in event.get("choices") or ():
            index = choice.get("index") or 0
            self._started.add(index)
            if choice.get("finish_reason"):
                self._open[index] = False
                self.finished = not any(self._open[started] for started in self._started)
            elif self._open[index]:
                self.finished = False
        if event.get("error"):
            self.finished = True

    def unfinish(self, event: Json) -> bool:
        for choice in event.get("choices") or ():
            choice["finish_reason"] = None
        return True

    def cut_whole(self, reply: Json) -> Json:
        given = {choice.get("index") or 0: choice for choice in reply.get("choices") or ()}
        said = {index: self.content_of(given.get(index, {})) for index in self._open}
        return self._cut(self.whole_kind, said) | {"usage": reply.get("usage")}

    def cut_events(self) -> list[Json]:
        indexes = [index for index, is_open in self._open.items() if is_open] or [0]
        return [self._cut(self.chunk_kind, {index: self.empty_delta(index) for index in indexes})]

    def _cut(self, kind: str, said: dict[int, Json]) -> Json:
        ending = {"logprobs": None, "finish_reason": "content_filter"}
        choices = [{"index": index, **said[index], **ending} for index in sorted(said)]
        return head(kind, self.model) | (self._head or {}) | {"choices": choices}
