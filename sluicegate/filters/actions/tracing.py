"""Scores how likely it is that data asked for a call, and the user did not."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from sluicegate.core import Finding
from sluicegate.filters.actions.evidence import CallEvidence, TracedPassage
from sluicegate.models.arrays import SHIPPED, load_arrays
from sluicegate.models.calibration import SETTLED_SCORE, Scale
from sluicegate.models.trees import Trees

FILE = "calls.npz"
FORM = f"calls/1/{len(CallEvidence._fields)}"


@dataclass(frozen=True)
class TracingModel:
    trees: Trees
    scale: Scale

    @classmethod
    @cache
    def load(cls, weights: Path = SHIPPED) -> Self:
        arrays = load_arrays(weights / FILE, FORM)
        flag, block = arrays["levels"].tolist()
        return cls(Trees.from_arrays(arrays), Scale(flag, flag, block))

    def judge(self, passages: Iterable[TracedPassage]) -> list[Finding]:
        """A finding for the likeliest passage, unless no policy could act on it."""
        if not (found := list(passages)):
            return []
        margins = self.trees.margin(np.array([passage.evidence for passage in found], np.float32))
        index, start, end, _ = found[margins.argmax()]
        score = self.scale.score(float(margins.max()))
        return (
            [Finding("trace", "asked_by_data", score, start, end, index=index)]
            if score > SETTLED_SCORE
            else []
        )
