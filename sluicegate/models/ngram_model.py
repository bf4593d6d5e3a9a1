"""The fast stage: n-gram embeddings summed over three spans of recent text, then a small network.

It gives a logit for each task at the end of every block. Every weight is a multiple of a power of two, and
every sum fits a double exactly, so the result does not depend on how the text is split into chunks.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sluicegate.core.pausing import pause_point
from sluicegate.models.arrays import load_arrays
from sluicegate.models.ngrams import BLANK_CONTEXT, CONTEXT, feature_grid

Logits = NDArray[np.floating]

FORM = "reader/1"
PROMPT_MODEL_FILE, ANSWER_MODEL_FILE = "prompt-reader.npz", "answer-reader.npz"

BLOCK = 16  # characters
SPANS = (2, 8, 24)  # blocks
_MEMORY = max(SPANS)
_BATCH_CHARS = 256 * BLOCK  # characters worked on at once, which keeps the arrays in the processor's cache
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
    def __init__(self, path: Path, *, exact: bool = True) -> None:
        """Text that always comes whole needs no exact sums, and is scored faster in single precision."""
        arrays = load_arrays(path, FORM)
        self.table = arrays["table"]
        precision = np.float64 if exact else np.float32
        layers: dict[str, Logits] = {
            name: arrays[name].astype(precision) for name in arrays.keys() - {"table"}
        }
        self.hidden, self.hidden_bias = layers["hidden"], layers["hidden_bias"]
        self.output, self.output_bias = layers["output"], layers["output_bias"]

    def logits(self, text: str, *, short_context: bool = False) -> Logits:
        """Logits as [block, task]. `short_context` also scores each block with a short context only."""
        stream = NgramStream(self, short_context=short_context)
        if len(text) < _BATCH_CHARS:
            return stream.feed(padded(text))
        last = len(text) - len(text) % _BATCH_CHARS
        logits = []
        for start in range(0, last, _BATCH_CHARS):
            logits.append(stream.feed(text[start : start + _BATCH_CHARS]))
            pause_point()
        return np.concatenate([*logits, stream.feed(padded(text[last:]))])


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
            return np.concatenate(
                [self.feed(blocks[at : at + _BATCH_CHARS]) for at in range(0, len(blocks), _BATCH_CHARS)]
            )
        model, count = self._model, len(blocks) // BLOCK
        text = self._context + blocks
        self._context = text[-CONTEXT:]
        # With the blocks innermost, numpy adds long rows, which is several times faster.
        ids = feature_grid(text).reshape(3, count, BLOCK).transpose(0, 2, 1).reshape(3 * BLOCK, count)
        totals = np.concatenate(
            (self._totals, np.add.reduce(model.table.take(ids, 0, mode="clip"), 0, np.int16))
        )
        recent = totals[_MEMORY - 1 :]
        np.add.accumulate(recent, 0, np.int32, recent)
        self._totals = totals[count:]
        spans = totals[_MEMORY:, None, None] - totals.take(self._span_starts[:count], 0)
        hidden = spans.reshape(-1, len(model.hidden)).astype(model.hidden.dtype).dot(model.hidden)
        hidden += model.hidden_bias
        logits: Logits = np.maximum(hidden, 0.0, out=hidden).dot(model.output) + model.output_bias
        return (
            logits if len(logits) == count else np.maximum(logits[::2], logits[1::2] - _SHORT_CONTEXT_PENALTY)
        )
