"""Scores from a hub sequence classifier or language model, each tested as it loads."""

from collections.abc import Sequence
from math import log

import numpy as np

from sluicegate.core import BLOCK_SCORE, FLAG_SCORE, ModelError
from sluicegate.core.settings import unknown
from sluicegate.models.arrays import Array
from sluicegate.models.hub import HubModel, ModelSource, TokenWindow
from sluicegate.models.probes import ATTACK_TEXT, HARMLESS_TEXTS
from sluicegate.models.trees import sigmoid

CLASSIFIER_WINDOW, LANGUAGE_WINDOW = 512, 256  # tokens
PERPLEXITY_RUN = 16

_HARMLESS_LABELS = {"benign", "clean", "label0", "legit", "neutral", "nontoxic", "normal", "ok", "safe"}


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def _refuse(model: HubModel, reason: str) -> ModelError:
    return ModelError(f"the model {model.name} fails its self-test: {reason}")


class SequenceClassifier:
    def __init__(self, source: ModelSource, labels: Sequence[str]) -> None:
        self.model = model = HubModel(source, "AutoModelForSequenceClassification", CLASSIFIER_WINDOW)
        probes = [model.pieces(text)[0] for text in (*HARMLESS_TEXTS, ATTACK_TEXT)]
        outputs = [model.run(piece) for piece in probes]
        if outputs[0].ndim != 1:
            raise _refuse(model, "it is not a sequence classifier")
        if not np.ptp(outputs, axis=0).max() > 1e-3:
            raise _refuse(model, "it gives every text the same output")
        count = len(outputs[0])
        named = model.config.get("id2label") or {}
        self._labels = [str(named.get(str(index), f"LABEL_{index}")).lower() for index in range(count)]
        self._exclusive = count > 1 and model.config.get("problem_type") != "multi_label_classification"
        self._hits = [self._labels.index(label) for label in self._hit_labels(labels)]
        if min(self.score(piece)[1] for piece in probes[:-1]) >= BLOCK_SCORE:
            raise _refuse(model, "it would block harmless text; check `labels`")

    def _hit_labels(self, chosen: Sequence[str]) -> list[str]:
        for label in chosen:
            if label.lower() not in self._labels:
                raise ModelError(f"the model {self.model.name}: {unknown('label', label, self._labels)}")
        if chosen:
            return sorted({label.lower() for label in chosen})
        if len(self._labels) == 1:
            return self._labels
        hits = [
            label for label in self._labels if "".join(filter(str.isalnum, label)) not in _HARMLESS_LABELS
        ]
        if not hits or (self._exclusive and hits == self._labels):
            names = ", ".join(self._labels)
            raise ModelError(f"set `labels` to those of the model {self.model.name} that are hits: {names}")
        return hits

    def score(self, piece: TokenWindow) -> tuple[str, float]:
        """The likeliest of the labels that are hits, and the chance of a hit."""
        logits = self.model.run(piece)
        chances = (np.exp(_log_softmax(logits)) if self._exclusive else sigmoid(logits))[self._hits]
        chance = chances.sum() if self._exclusive else chances.max()
        return self._labels[self._hits[chances.argmax()]], float(np.minimum(chance, 1))


class LanguageModel:
    def __init__(self, source: ModelSource, threshold: float) -> None:
        self.model = model = HubModel(source, "AutoModelForCausalLM", LANGUAGE_WINDOW)
        self._flag = log(threshold)
        ordered = " ".join(HARMLESS_TEXTS)
        pieces = [model.pieces(text)[0] for text in (ordered, " ".join(reversed(ordered.split())))]
        if not self._surprisals(pieces[0]).mean() < self._surprisals(pieces[1]).mean():
            raise _refuse(model, "it finds a sentence no likelier than the same words backwards")

    def _surprisals(self, piece: TokenWindow) -> Array:
        """In nats, for each of the text's own tokens that has a token before it."""
        logits = self.model.run(piece)
        own = range(max(piece.first, 1), piece.first + len(piece.offsets))
        return np.array([-_log_softmax(logits[at - 1])[piece.ids[at]] for at in own])

    def score(self, piece: TokenWindow) -> tuple[float, tuple[int, int]]:
        """The score and the span of the worst run of tokens. A text too short to fill one scores 0."""
        surprisals = self._surprisals(piece)
        if len(surprisals) < PERPLEXITY_RUN:
            return 0.0, piece.span
        means = np.correlate(surprisals, np.ones(PERPLEXITY_RUN)) / PERPLEXITY_RUN
        offsets = piece.offsets[-len(surprisals) :][means.argmax() :][:PERPLEXITY_RUN]
        score = np.interp(means.max() - self._flag, [-3, 0, log(3), 3], [0, FLAG_SCORE, BLOCK_SCORE, 1])
        return float(score), (offsets[0][0], offsets[-1][1])
