"""Maps the models' logits to scores from 0 to 1, calibrated to false-alarm rates."""

from dataclasses import dataclass, field, replace
from math import exp, log, log2
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter

from sluicegate.core import BLOCK_SCORE, FLAG_SCORE
from sluicegate.models.json_files import load_json

# Text that the n-gram model does not escalate scores under this, which is below every preset's thresholds.
SETTLED_SCORE = 0.3
_TAIL = 4.0  # in logits, the scale of the exponential tails towards 0 and 1
FILE = "calibration.json"
_FLAG_RISE, _FLAG_RISES_FROM = 2.2, 900  # logits for each doubling of length; characters
_SHORT_TEXT = 2000  # characters


def length_allowance(characters: int) -> float:
    """Logits to subtract, since a longer text has more windows that can score high by chance."""
    return 0.4 * log2(max(characters / _SHORT_TEXT, 1))


@dataclass(frozen=True, slots=True)
class Scale:
    """The logits at which one task meets its false-alarm budgets."""

    # The n-gram logit from which text goes on to the encoder. The alias is its key in the file.
    escalation: Annotated[float, Field(alias="doubt")]
    flag: float
    block: float

    def for_length(self, characters: int) -> Self:
        """A long text's extra false alarms are mostly weak ones, so only the flag threshold rises."""
        rise = _FLAG_RISE * log2(max(characters / _FLAG_RISES_FROM, 1))
        return replace(self, flag=self.flag + min(rise, 0.85 * (self.block - self.flag)))

    def settled(self, fast: float) -> float:
        return SETTLED_SCORE * exp(min(fast - self.escalation, 0) / _TAIL)

    def score(self, fused: float) -> float:
        if fused < self.flag:
            return FLAG_SCORE * exp((fused - self.flag) / _TAIL)
        if fused < self.block:
            return FLAG_SCORE + (BLOCK_SCORE - FLAG_SCORE) * (fused - self.flag) / (self.block - self.flag)
        return 1 - (1 - BLOCK_SCORE) * exp((self.block - fused) / _TAIL)

    def fused(self, score: float) -> float:
        """The inverse of `score`."""
        if score < FLAG_SCORE:
            return self.flag + _TAIL * log(max(score, 1e-9) / FLAG_SCORE)
        if score < BLOCK_SCORE:
            return self.flag + (self.block - self.flag) * (score - FLAG_SCORE) / (BLOCK_SCORE - FLAG_SCORE)
        return self.block - _TAIL * log(max(1 - score, 1e-9) / (1 - BLOCK_SCORE))


@dataclass(frozen=True)
class Calibration:
    attack: Scale
    indirect: Scale
    harm: Scale
    unsafe: Scale
    # By harm category, the encoder's logit that nearly all requests, or answers, of that category reach.
    request_categories: dict[str, float] = field(default_factory=dict)
    answer_categories: dict[str, float] = field(default_factory=dict)
    version: Literal[1] = 1

    @classmethod
    def load(cls, weights: Path) -> Self:
        return load_json(weights / FILE, cls)

    def save(self, weights: Path) -> None:
        (weights / FILE).write_bytes(TypeAdapter(type(self)).dump_json(self, indent=2, by_alias=True) + b"\n")
