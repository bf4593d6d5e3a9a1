"""The deep stage: one small fine-tuned encoder with an output for each task, in ONNX Runtime."""

from collections.abc import Sequence
from functools import cache
from math import ceil
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from sluicegate.core import ModelError
from sluicegate.models.ngram_model import Logits

GRAPH, TOKENIZER = "encoder.onnx", "encoder-tokenizer.json"

WINDOW = 176  # tokens
START, PAD, END = 0, 1, 2
_OVERLAP = 24
_PROMPT_OPENING, _PROMPT_CLOSE = 10, 30  # the tokens of a long prompt that an answer is judged against
_PROMPT_CHARACTERS = 600


def token_windows(tokenizer: Tokenizer, text: str, prompt: str | None = None) -> list[list[int]]:
    """Cover a text with overlapping windows. Given a prompt, even an empty one, it is scored as an answer."""

    def tokens(piece: str) -> list[int]:
        return list(tokenizer.encode(piece).ids)

    opening = [START]
    if prompt is not None:
        half = _PROMPT_CHARACTERS // 2
        asked = tokens(prompt if len(prompt) <= _PROMPT_CHARACTERS else f"{prompt[:half]} {prompt[-half:]}")
        del asked[_PROMPT_OPENING:-_PROMPT_CLOSE]
        opening += [*asked, END]
    body = tokens(text)
    room = WINDOW - len(opening) - 1
    excess = max(len(body) - room, 0)
    steps = ceil(excess / (room - _OVERLAP))
    starts = [excess * step // max(steps, 1) for step in range(steps + 1)]
    return [[*opening, *body[start : start + room], END] for start in starts]


class Encoder:
    def __init__(self, weights: Path, providers: Sequence[str]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(str(weights / TOKENIZER))
            # On a CPU, the fused SkipLayerNorm is ten times slower than the separate operators.
            self._session = onnxruntime.InferenceSession(
                weights / GRAPH, options, list(providers), disabled_optimizers=["SkipLayerNormFusion"]
            )
        except Exception as error:  # both libraries raise plain exceptions
            raise ModelError(f"cannot load the encoder in {weights}: {error}") from error

    def logits(self, passage: str, prompt: str | None = None) -> Logits:
        """Each output's highest logit over the windows of a short passage."""
        # One window a run: activations are quantised per batch, so other windows would change its score.
        runs = [
            self._session.run(None, {"tokens": np.array([window], np.int64)})[0][0]
            for window in token_windows(self._tokenizer, passage, prompt)
        ]
        logits: Logits = np.max(runs, axis=0).astype(np.float64)
        return logits


@cache
def shared_encoder(weights: Path, providers: tuple[str, ...]) -> Encoder:
    """The one copy that serves both prompts and answers."""
    return Encoder(weights, providers)
