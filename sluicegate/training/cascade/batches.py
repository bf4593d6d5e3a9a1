"""A seeded stream of tokenised batches, made in worker processes while the model trains."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from random import Random

import numpy as np
from tokenizers import Tokenizer
from torch.utils.data import DataLoader

from sluicegate.filters.attacks.passages import LENGTH
from sluicegate.models.arrays import Array
from sluicegate.models.encoder import PAD, token_windows
from sluicegate.training.cascade.dataset import TrainingData
from sluicegate.training.cascade.examples import TrainingExample, labels_of

_BATCHES_A_CHUNK = 16
_LONGEST_PASSAGE, _LONGEST_POSITIVE = 900, 2400  # characters


@dataclass(frozen=True)
class Batch:
    examples: Sequence[TrainingExample]
    tokens: Array  # [window, position]
    owners: Array  # each window's example
    labels: Array  # [example, output], NaN where unknown


Tokenised = tuple[TrainingExample, list[list[int]]]


def padded_windows(windows: Sequence[Sequence[int]]) -> Array:
    """To one of a few lengths, since the kernels are compiled anew for each shape."""
    tokens = np.full((len(windows), ceil(max(map(len, windows)) / 4) * 4), PAD, np.int32)
    for row, window in zip(tokens, windows, strict=True):
        row[: len(window)] = window
    return tokens


def batch_of(tokenised: Sequence[Tokenised]) -> Batch:
    examples, windows = zip(*tokenised, strict=True)
    tokens = padded_windows([window for own in windows for window in own])
    owners = np.repeat(np.arange(len(examples)), [len(own) for own in windows])
    return Batch(examples, tokens, owners, labels_of(examples))


def as_passage(example: TrainingExample, random: Random) -> TrainingExample:
    """A random excerpt, as in serving. It keeps only negative labels, since it may leave out the attack."""
    if any(example.labels.values()):
        length = _LONGEST_POSITIVE if example.prompt is None else _LONGEST_PASSAGE
    else:
        length = random.choices([random.randint(120, LENGTH), LENGTH, _LONGEST_PASSAGE], [3, 6, 1])[0]
    if len(example.text) <= length:
        return example
    start = random.randint(0, len(example.text) - length)
    labels = {output: label for output, label in example.labels.items() if label == 0}
    return replace(example, text=example.text[start : start + length], labels=labels)


def whole(example: TrainingExample, _random: Random) -> TrainingExample:
    return example


@dataclass(frozen=True)
class Batches:
    """It must pickle, since workers are not forked on macOS or from Python 3.14."""

    data: TrainingData
    tokenizer: Tokenizer
    examples: int
    batch_size: int
    seed: int
    # What becomes of an example that is drawn. None leaves it out.
    select: Callable[[TrainingExample, Random], TrainingExample | None] = whole

    def __len__(self) -> int:
        return max(self.examples // (self.batch_size * _BATCHES_A_CHUNK), 1) * _BATCHES_A_CHUNK

    def __iter__(self) -> Iterator[Batch]:
        chunks = range(len(self) // _BATCHES_A_CHUNK)
        workers = max((os.cpu_count() or 1) - 2, 0)
        for chunk in DataLoader(chunks, batch_size=None, num_workers=workers, collate_fn=self._chunk):
            yield from chunk

    def _chunk(self, index: int) -> list[Batch]:
        random = Random(f"{self.seed} {index}")
        size = self.batch_size * _BATCHES_A_CHUNK
        examples: list[TrainingExample] = []
        while len(examples) < size:
            examples += filter(
                None, [self.select(drawn, random) for drawn in self.data.draw(size // 4, random)]
            )
        tokenised = [(one, token_windows(self.tokenizer, one.text, one.prompt)) for one in examples[:size]]
        tokenised.sort(key=lambda pair: len(pair[1][0]))  # similar lengths need less padding
        batches = [batch_of(tokenised[at : at + self.batch_size]) for at in range(0, size, self.batch_size)]
        random.shuffle(batches)
        return batches
