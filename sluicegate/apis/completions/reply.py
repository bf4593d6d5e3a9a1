"""Where the text of a legacy completion reply is, and how one is ended early."""

from typing import Any

from sluicegate.apis import choices
from sluicegate.apis.jsonio import Json
from sluicegate.core import Field

_CHOICE = choices.CHOICE | {"text"}


class CompletionReader(choices.ChoiceReader):
    whole_kind = chunk_kind = "text_completion"

    def read_choice(self, index: int, choice: Json) -> None:
        if "text" in choice:
            self.answer.delta(index, "text", Field.CONTENT, choice, "text")
        if not _CHOICE.issuperset(choice):
            self.answer.unknown(index, "choice", choice, _CHOICE)
        if logprobs := choice.get("logprobs"):
            self.read_tokens(index, logprobs.get("tokens") or (), [choice.get("text")])

    def content_of(self, choice: Json) -> Json:
        return {"text": choice.get("text", "")}

    def empty_delta(self, index: int) -> Json:
        return {"text": ""}


def compose(text: str, model: Any) -> Json:
    return choices.compose(CompletionReader.whole_kind, model, {"text": text})
