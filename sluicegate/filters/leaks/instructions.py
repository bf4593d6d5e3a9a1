"""Tells a system prompt's instructions to the model from its reference text, which is there to be quoted.

A linear model scores the wording of each sentence. The prompt's layout shifts that score, and
neighbours pull it their way, so that a step of a guide is not taken for an order to the model.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from sluicegate.filters.leaks.sections import Enclosure, PromptSentence, sentences
from sluicegate.models.arrays import SHIPPED, load_arrays
from sluicegate.models.ngrams import BLANK_CONTEXT, feature_grid

WEIGHTS, FORM = "instructions.npz", "instructions/1"
WEIGHT_STEP = 1 / 16  # weights are stored as whole multiples of this

_START = " ¶ "  # makes a sentence's first word a feature of its own
_OPENING_PRIOR = 0.35  # logits for a prompt's first paragraph, which is seldom reference text
_PLAINLY_REFERENCE = -1.0  # unless its first sentence scores below this
_POSSIBLY, _SURELY = -1.0, 0.5  # logits, with the neighbours' pull
_FIRST_PARAGRAPH = re.compile(r"(?s).{,40}(?:(?!\n\n).){,760}")


@cache
def shipped_weights() -> NDArray[np.int8]:
    return load_arrays(SHIPPED / WEIGHTS, FORM)["weights"]


def features(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
    """Feature ids as [character, kind], and the row at which each text starts."""
    marked = [f"{_START}{text.strip()} " for text in texts]
    starts = np.cumsum([0, *map(len, marked[:-1])])
    return feature_grid(BLANK_CONTEXT + "".join(marked)).T, starts


def length_scale(texts: Sequence[str]) -> NDArray[np.float64]:
    return 1 / np.sqrt([len(text) + 16 for text in texts])


def _pull(logits: Sequence[float], bonds: Sequence[float]) -> list[float]:
    """What each sentence takes from all those before it. `bonds[i]` joins sentences i and i + 1."""
    steps = zip(logits, bonds, strict=False)
    return list(
        accumulate(steps, lambda pull, step: max(-step[1], min(step[1], pull + step[0])), initial=0.0)
    )


def instructions_in(text: str, enclosure: Enclosure, opens_prompt: bool) -> list[tuple[PromptSentence, bool]]:
    """The sentences that may be instructions, and whether each one surely is."""
    if not (found := list(sentences(text, enclosure))):
        return []
    texts = [text[own.start : own.end] for own in found]
    ids, starts = features(texts)
    scores = np.add.reduceat(shipped_weights()[ids].sum(axis=1), starts) * length_scale(texts) * WEIGHT_STEP
    paragraph = _FIRST_PARAGRAPH.match(text) if opens_prompt and scores[0] > _PLAINLY_REFERENCE else None
    opening = paragraph.end() if paragraph else 0
    biases = [own.bias or _OPENING_PRIOR * (own.start < opening) for own in found]
    logits = (scores + biases).tolist()
    bonds = [own.bond for own in found[1:]]
    pulls = zip(logits, _pull(logits, bonds), reversed(_pull(logits[::-1], bonds[::-1])), strict=True)
    totals = zip(found, map(sum, pulls), strict=True)
    return [(own, total > _SURELY) for own, total in totals if total > _POSSIBLY and not own.is_title]
