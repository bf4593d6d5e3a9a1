"""Choosing the few passages of a prompt that the deep stage reads."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sluicegate.filters.base import View
from sluicegate.models.ngram_model import BLOCK, Logits

LENGTH = 384  # characters, which fit one window unless they are dense
LONG = 1000  # characters from which harmless text around an attack can hide it
_LOOKAHEAD = 64
_CORE = 160  # characters up to the peak
_STRIDE = LENGTH // 2 // BLOCK  # blocks


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    core: str  # just the words around the peak
    span: tuple[int, int]  # in the original text
    view: str | None
    urgency: float  # logits by which the fast stage passed its escalation threshold
    view_length: int
    fast: Logits  # its highest logit here for each task


def escalated_passages(view: View, logits: Logits, urgency: Logits) -> Iterator[Passage]:
    """The passages around the blocks whose urgency is at least zero, most urgent first."""
    strides = np.pad(urgency, (0, -len(urgency) % _STRIDE), constant_values=-np.inf).reshape(-1, _STRIDE)
    peaks = strides.argmax(axis=1) + np.arange(len(strides)) * _STRIDE
    peaks = peaks[urgency[peaks] >= 0]
    covered: set[int] = set()
    seen: set[str] = set()
    for peak in peaks[np.argsort(-urgency[peaks], kind="stable")].tolist():
        if peak in covered:
            continue
        end = min(max((peak + 1) * BLOCK + _LOOKAHEAD, LENGTH), len(view.text))
        start = max(end - LENGTH, 0)
        # A peak early in this passage may come from the text before it, so it still gets its own passage.
        blocks = range(start // BLOCK + (_STRIDE if start else 0), end // BLOCK + 1)
        covered.update(blocks)
        text = view.text[start:end]
        if text not in seen:
            seen.add(text)
            fast = logits[blocks.start : blocks.stop].max(axis=0)
            peak_end = (peak + 1) * BLOCK
            core = view.text[max(peak_end - _CORE, 0) : peak_end + 2 * BLOCK] if len(view.text) > LONG else ""
            yield Passage(
                text,
                core,
                view.origin(start, end),
                view.name,
                float(urgency[peak]),
                len(view.text),
                fast,
            )
