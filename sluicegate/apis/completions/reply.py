"""Reads and ends a legacy completion."""

from itertools import zip_longest
from typing import Any

from sluicegate.apis import choices
from sluicegate.apis.deltas import Deltas
from sluicegate.apis.jsonio import Json
from sluicegate.core import Field

_CHOICE = choices.CHOICE | {"text"}


class CompletionReader(choices.ChoiceReader):
    def read_choice(self, index: int, choice: Json, deltas: Deltas) -> None:
        if "text" in choice:
            deltas.append(index, "text", Field.CONTENT, choice, "text")
        deltas.unknown(index, "choice", choice, _CHOICE)
        if logprobs := choice.get("logprobs"):
            entries = [
                {"token": token, "top_logprobs": [{"token": other} for other in others or ()]}
                for token, others in zip_longest(
                    logprobs.get("tokens") or (), logprobs.get("top_logprobs") or ()
                )
            ]
            deltas.logprobs(index, logprobs.get("content") or entries, [choice.get("text")], whole=False)
            deltas.skip(choice, "logprobs")


class CompletionWriter(choices.ChoiceWriter):
    whole_kind = chunk_kind = "text_completion"

    def whole_choice(self, choice: Json, message: str) -> Json:
        return {"text": choice.get("text", "") + message}

    def streamed_choice(self, index: int, message: str) -> Json:
        return {"text": message}


def compose(text: str, model: Any) -> Json:
    return choices.compose(CompletionWriter.whole_kind, model, {"text": text})
