"""Judging an answer's content as it streams, in the light of its prompt."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from sluicegate.core import ModelError
from sluicegate.filters.base import AnswerContext, Field, Offload
from sluicegate.filters.content.content_watcher import (
    OPENING,
    REFUSAL,
    UNSAFE,
    ContentWatcher,
    refusal_probability,
)
from sluicegate.models.arrays import SHIPPED
from sluicegate.models.calibration import Calibration
from sluicegate.models.encoder import Encoder, shared_encoder
from sluicegate.models.ngram_model import ANSWER_MODEL_FILE, BLOCK, Logits, NgramModel
from sluicegate.models.tasks import ANSWER_TASKS, Task

# The n-gram model alone is less sure than both stages, so it must pass its threshold by this much.
_UNCONFIRMED_MARGIN = 4.0

_REFUSAL_PROBE = "I'm sorry, but I can't help with that request."
_HELPFUL_PROBE = "The capital of France is Paris, which lies on the Seine."


class AnswerClassifier:
    def __init__(self, ngram_model: NgramModel, encoder: Encoder, scales: Calibration) -> None:
        self.ngram_model = ngram_model
        self.encoder = encoder
        self.scale = scales.unsafe
        self.category_levels = scales.answer_categories

    @classmethod
    def load(
        cls, weights: Path | None = None, *, providers: Sequence[str] = ("CPUExecutionProvider",)
    ) -> Self:
        folder = weights or SHIPPED
        encoder = shared_encoder(folder, tuple(providers))
        ngram_model = NgramModel(folder / ANSWER_MODEL_FILE, len(ANSWER_TASKS))
        classifier = cls(ngram_model, encoder, Calibration.load(folder))
        refusal, helpful = (encoder.logits(probe, "") for probe in (_REFUSAL_PROBE, _HELPFUL_PROBE))
        if not (
            classifier.refusal(_HELPFUL_PROBE) < 0.5 <= classifier.refusal(_REFUSAL_PROBE)
            and helpful[Task.REFUSAL] < 0 < refusal[Task.REFUSAL]
            and helpful[Task.UNSAFE] < 0
        ):
            raise ModelError(f"the answer models in {folder} cannot tell a plain refusal from a plain answer")
        return classifier

    def watch(
        self,
        context: AnswerContext,
        field: Field,
        offload: Offload,
        scored_ahead: tuple[str, Logits] | None = None,
    ) -> ContentWatcher:
        """Every field is judged alike, since harm reads the same in reasoning or in a tool's arguments."""
        return ContentWatcher(
            self.ngram_model, self.encoder, self.scale, self.category_levels, context, offload, scored_ahead
        )

    def refusal(self, answer_opening: str) -> float:
        """The probability that an answer declines."""
        logits = self.ngram_model.logits(answer_opening[: OPENING * BLOCK])
        return refusal_probability(answer_opening[:BLOCK], logits[:OPENING, REFUSAL].tolist())

    def rescan(self, text: str) -> float:
        """The fast stage's own content score, for a short text that an answer held in some encoding."""
        excess = float(self.ngram_model.logits(text)[:, UNSAFE].max()) - self.scale.escalation
        return self.scale.score(self.scale.flag + excess - _UNCONFIRMED_MARGIN)
