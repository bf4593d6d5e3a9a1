"""What chat and legacy completions share: a reply is a list of choices, each with a finish reason."""

import operator
import time
from abc import abstractmethod
from typing import Any, ClassVar

from sluicegate.apis.deltas import Deltas, GroupEnd
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.apis.reply import Ending, ReplyReader, ReplyWriter, new_id
from sluicegate.core import Field

_IDS = ("id", "created", "model", "system_fingerprint", "service_tier")
# `p` is padding at Mistral and Cloudflare; the filter results are Azure's.
_ENVELOPE = words("object choices usage obfuscation p provider timings prompt_filter_results error").union(
    _IDS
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


def any_choice_has(reply: Json, key: str) -> bool:
    choices = reply.get("choices")
    return isinstance(choices, list) and any(isinstance(own, dict) and key in own for own in choices)


def index_of(choice: Json) -> int:
    return operator.index(choice.get("index") or 0)


class ChoiceReader(ReplyReader):
    varying = words("obfuscation p created")

    @abstractmethod
    def read_choice(self, index: int, choice: Json, deltas: Deltas) -> None: ...

    def end_choice(self, index: int, deltas: Deltas) -> None:
        deltas.add(GroupEnd(index))

    def read_event(self, event: Json, deltas: Deltas) -> None:
        deltas.unknown(None, "chunk", event, _ENVELOPE)
        if "error" in event:
            deltas.complete(Field.OTHER, event, "error")
        for choice in event.get("choices") or ():
            self.read_choice(index_of(choice), choice, deltas)
            if choice.get("finish_reason") not in (None, "", "error"):
                self.end_choice(index_of(choice), deltas)

    def read_whole(self, reply: Json, deltas: Deltas) -> None:
        self.read_event(reply, deltas)


class ChoiceWriter(ReplyWriter):
    whole_kind: ClassVar[str]
    chunk_kind: ClassVar[str]

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        asked = request.get("n")
        self._asked = range(min(asked, _MAX_CHOICES) if isinstance(asked, int) and asked > 1 else 1)
        self._is_open: dict[int, bool] = {}  # for each choice that has begun
        self._ids: Json = {}

    @abstractmethod
    def whole_choice(self, choice: Json, message: str) -> Json:
        """The fields of a whole choice that says this one's content, then `message`, and nothing else."""

    @abstractmethod
    def streamed_choice(self, index: int, message: str) -> Json:
        """The fields of a streamed choice that says `message`."""

    def note_sent(self, event: Json) -> None:
        self._note_ids(event)
        for choice in event.get("choices") or ():
            index = index_of(choice)
            self._is_open[index] = self._is_open.get(index, True) and not choice.get("finish_reason")
            self.finished = not any(self._is_open.values())
        self.finished |= bool(event.get("error"))

    def as_plain_delta(self, event: Json) -> bool:
        for choice in event.get("choices") or ():
            choice["finish_reason"] = None
        return True

    def end_whole(self, reply: Json, ending: Ending) -> Json:
        self._note_ids(reply)
        given = {index_of(choice): choice for choice in reply.get("choices") or ()}
        said = {
            index: self.whole_choice(given.get(index, {}), ending.message) for index in {*given, *self._asked}
        }
        return self._ended(self.whole_kind, said, ending) | {"usage": reply.get("usage")}

    def end_stream(self, ending: Ending) -> list[Json]:
        indexes = [index for index in {*self._is_open, *self._asked} if self._is_open.get(index, True)]
        said = {index: self.streamed_choice(index, ending.message) for index in indexes or [0]}
        return [self._ended(self.chunk_kind, said, ending)]

    def _note_ids(self, event: Json) -> None:
        if not self._ids and event.get("id"):  # Azure's first chunk has an empty one
            self._ids = {key: event[key] for key in _IDS if key in event}

    def _ended(self, kind: str, said: dict[int, Json], ending: Ending) -> Json:
        finish = {"logprobs": None, "finish_reason": "content_filter" if ending.filtered else "stop"}
        choices = [{"index": index, **said[index], **finish} for index in sorted(said)]
        return head(kind, self.model) | self._ids | {"choices": choices}
