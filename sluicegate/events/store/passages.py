"""The text that is kept of a flagged exchange."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from sluicegate.core import Finding, scannable
from sluicegate.events.record import Transcript

MAX_PASSAGE = 250_000
MAX_TRANSCRIPT = 1_000_000
MAX_TEXTS = 2000
# Masking reads this far past an excerpt's ends, so that it knows a credential that they cut in two.
MARGIN = 8192
LEAD_IN = 1000

_STARS = re.compile(r"\*+")

# `stage` and `index` are as in findings, and `role` is a message's role or an answer's field.
# `text` is the part of the original, which had `length` characters, from `offset` on.
# A message may have `removed`: spans, each with what the model got instead. An answer may have `redactions`,
# and has `cut_at` if it was cut. A tool call has the stage `call`, `source` and `stopped`.
Passage = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Unmasked:
    """Passages on their way to the store, each with the span of its `text` that is to be kept."""

    passages: list[tuple[Passage, int, int]]
    mask: Callable[[str], str]
    expires: float

    def size(self) -> int:
        """Bytes held, near enough."""
        return sum(passage["text"].__sizeof__() + 400 for passage, _, _ in self.passages)

    def masked(self) -> list[Passage]:
        passages = []
        for passage, start, end in self.passages:
            text = scannable(passage["text"])
            passages.append(
                passage | masked_text(text[start:end], self.mask(text)[start:end], passage["offset"])
            )
        return passages


def masked_text(original: str, masked: str, offset: int = 0) -> dict[str, Any]:
    """With `masks`, the spans that were hidden, so that they can be told from asterisks that were written."""
    runs = (run.span() for run in _STARS.finditer(masked)) if masked != original else ()
    masks = [
        (offset + start, offset + end) for start, end in runs if original[start:end] != masked[start:end]
    ]
    return {"text": masked, "masks": masks} if masks else {"text": masked}


def place_of(stage: str, index: int | None) -> tuple[str, int | None]:
    """The passage that a finding points at. One about a tool call points at the message that asked for it."""
    return "input" if stage == "tools" else stage, index


def excerpt(transcript: Transcript, findings: Iterable[Finding], time: float) -> Unmasked:
    """All of an ordinary exchange. Of a huge one, the text around its findings, then the newest."""
    passages: dict[tuple[str, int | None], Passage] = {}
    for index, message in enumerate(transcript.messages):
        passages["input", index] = {"role": message.role, "text": message.text}
    for edit in transcript.edits:
        passages["input", edit.message].setdefault("removed", []).append(edit[1:])
    for index, answer in enumerate(transcript.answers):
        passages["output", index] = {"role": answer.field, "text": answer.text, "cut_at": answer.cut_at}
        if answer.redactions:
            passages["output", index]["redactions"] = answer.redactions
    for index, call in enumerate(transcript.calls):
        passages["call", index] = {
            "role": "call",
            "text": call.text,
            "source": call.source,
            "stopped": call.stopped,
        }
    focus: dict[tuple[str, int | None], int] = {}
    for finding in findings:
        if (place := place_of(finding.stage, finding.index)) in passages:
            focus.setdefault(place, finding.start)
    for place in reversed(passages):
        focus.setdefault(place, 0)

    kept, room = {}, MAX_TRANSCRIPT
    for place, start in list(focus.items())[:MAX_TEXTS]:
        text = passages[place]["text"]
        size = min(len(text), MAX_PASSAGE, room)
        room -= size
        offset = max(0, min(start - min(LEAD_IN, size // 2), len(text) - size))
        before = min(offset, MARGIN)
        part = text[offset - before : offset + size + MARGIN] if size else ""
        where = {"stage": place[0], "index": place[1], "offset": offset, "length": len(text)}
        kept[place] = (passages[place] | where | {"text": part}, before, before + size)
    in_order = [kept[place] for place in passages if place in kept]
    return Unmasked(in_order, transcript.mask, time + transcript.keep_days * 86400)
