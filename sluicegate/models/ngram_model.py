"""The fast stage: n-gram embeddings summed over three spans of recent text, then a small network.

It gives a logit for each task at the end of every block. Every weight is a multiple of a power of two, and
every sum fits a double exactly, so the result does not depend on how the text is split into chunks,
or on what other texts are scored with it.
"""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sluicegate.core.pausing import pause_point
from sluicegate.models.arrays import Array, first_use, load_arrays, wrong_shape
from sluicegate.models.ngrams import BLANK_CONTEXT, CONTEXT, FEATURES, feature_grid

Logits = NDArray[np.floating]

FORM = "reader/1"
PROMPT_MODEL_FILE, ANSWER_MODEL_FILE = "prompt-reader.npz", "answer-reader.npz"

BLOCK = 16  # characters
SPANS = (2, 8, 24)  # blocks
_MEMORY = max(SPANS)
_BATCH_CHARS = 256 * BLOCK  # characters worked on at once, which keeps the arrays in the processor's cache
_GAP = " " * (CONTEXT + -CONTEXT % BLOCK)  # between texts that are read in one pass
# For each block, where its spans start: as in training, and for a short context of five blocks.
_SPAN_STARTS = (
    np.arange(_BATCH_CHARS // BLOCK)[:, None, None] + _MEMORY - np.array([SPANS, np.minimum(SPANS, 5)])
)
# A short context gives more false alarms, so this is subtracted from its logits.
_SHORT_CONTEXT_PENALTY = 1.5


def padded(text: str) -> str:
    """End a text with spaces, so that its last word and its last block are complete."""
    return text + " " * (BLOCK - len(text) % BLOCK)


class NgramModel:
    def __init__(self, path: Path, outputs: int | None = None) -> None:
        """With `outputs`, a model for another number of tasks is refused."""
        arrays = load_arrays(path, FORM)
        with first_use(path):
            self.table = arrays.pop("table")
            layers: dict[str, Logits] = {name: array.astype(np.float64) for name, array in arrays.items()}
            self.hidden, self.hidden_bias = layers["hidden"], layers["hidden_bias"]
            self.output, self.output_bias = layers["output"], layers["output_bias"]
            if len(self.table) != FEATURES or self.logits("").shape != (1, outputs or len(self.output_bias)):
                raise wrong_shape(path)

    def logits(self, text: str, *, short_context: bool = False) -> Logits:
        """Logits as [block, task]. `short_context` also scores each block with a short context only."""
        return NgramStream(self, short_context=short_context).feed(padded(text))

    def logits_of_each(self, texts: Sequence[str]) -> list[Logits]:
        """As `logits` for each of some short texts, in far fewer calls."""
        results: list[Logits] = []
        group: list[str] = []
        characters = 0
        for text in texts:
            group.append(_GAP + padded(text))
            if (characters := characters + len(group[-1])) >= _BATCH_CHARS:
                results += self._logits_in_one_pass(group)
                group, characters = [], 0
        return results + self._logits_in_one_pass(group) if group else results

    def _logits_in_one_pass(self, texts: list[str]) -> list[Logits]:
        counts = [len(text) // BLOCK for text in texts]
        ends = list(accumulate(counts))
        firsts = [end - count + len(_GAP) // BLOCK for end, count in zip(ends, counts, strict=True)]
        totals = np.add.accumulate(self.block_sums(BLANK_CONTEXT + "".join(texts)), 0, np.int32)
        # No span reaches back past the start of its own text.
        starts = np.maximum(np.arange(len(totals))[:, None] - SPANS, np.repeat(firsts, counts)[:, None] - 1)
        logits = self.span_logits(totals[:, None] - totals.take(starts, 0))
        return [logits[first:end] for first, end in zip(firsts, ends, strict=True)]

    def block_sums(self, text: str) -> Array:
        """The sum of the embeddings in each block after the text's context."""
        # With the blocks innermost, numpy adds long rows, which is several times faster.
        ids = feature_grid(text).reshape(3, -1, BLOCK).transpose(0, 2, 1).reshape(3 * BLOCK, -1)
        sums: Array = np.add.reduce(self.table.take(ids, 0, mode="clip"), 0, np.int16)
        return sums

    def span_logits(self, spans: Array) -> Logits:
        """A row for each set of sums over `SPANS`."""
        hidden = spans.reshape(-1, len(self.hidden)).astype(np.float64).dot(self.hidden)
        hidden += self.hidden_bias
        logits: Logits = np.maximum(hidden, 0.0, out=hidden).dot(self.output) + self.output_bias
        return logits


class NgramStream:
    """Scores one text piece by piece, with state of a fixed size."""

    __slots__ = ("_context", "_model", "_span_starts", "_totals")

    def __init__(self, model: NgramModel, *, short_context: bool = False) -> None:
        self._model = model
        self._span_starts = _SPAN_STARTS[:, : 1 + short_context]
        self._context = BLANK_CONTEXT
        self._totals = np.zeros((_MEMORY, model.table.shape[1]), np.int32)  # overflow is harmless

    def feed(self, blocks: str) -> Logits:
        """Logits as [block, task] for the next whole blocks."""
        if len(blocks) > _BATCH_CHARS:
            pieces = []
            for start in range(0, len(blocks), _BATCH_CHARS):
                pieces.append(self.feed(blocks[start : start + _BATCH_CHARS]))
                pause_point()
            return np.concatenate(pieces)
        count, text = len(blocks) // BLOCK, self._context + blocks
        self._context = text[-CONTEXT:]
        totals = np.concatenate((self._totals, self._model.block_sums(text)))
        recent = totals[_MEMORY - 1 :]
        np.add.accumulate(recent, 0, np.int32, recent)
        self._totals = totals[count:]
        logits = self._model.span_logits(
            totals[_MEMORY:, None, None] - totals.take(self._span_starts[:count], 0)
        )
        return (
            logits if len(logits) == count else np.maximum(logits[::2], logits[1::2] - _SHORT_CONTEXT_PENALTY)
        )
