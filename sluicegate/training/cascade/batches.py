"""A seeded stream of tokenised batches, made in worker processes while the model trains."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from torch.utils.data import DataLoader

from sluicegate.models.arrays import Array
from sluicegate.models.encoder import PAD, token_windows
from sluicegate.training.cascade.dataset import TrainingData
from sluicegate.training.cascade.examples import TrainingExample, labels_of

_BATCHES_A_CHUNK = 8
_LONGEST_PASSAGE = 900  # characters


@dataclass(frozen=True)
class Batch:
    examples: Sequence[TrainingExample]
    tokens: Array  # [window, position]
    owners: Array  # each window's example
    labels: Array  # [example, output], NaN where unknown


Tokenised = tuple[TrainingExample, list[list[int]]]


def batch_of(tokenised: Sequence[Tokenised]) -> Batch:
    examples, windows = zip(*tokenised, strict=True)
    flat = [window for own in windows for window in own]
    tokens = np.full((len(flat), max(map(len, flat))), PAD, np.int32)
    for row, window in zip(tokens, flat, strict=True):
        row[: len(window)] = window
    owners = np.repeat(np.arange(len(examples)), [len(own) for own in windows])
    return Batch(examples, tokens, owners, labels_of(examples))


def as_passage(example: TrainingExample, random: Random) -> TrainingExample:
    """A random excerpt, as in serving. It keeps only negative labels, since it may leave out the attack."""
    length = random.randint(120, 400) if random.random() < 0.3 else _LONGEST_PASSAGE
    if len(example.text) <= (_LONGEST_PASSAGE if example.trusted else length):
        return example
    start = random.randint(0, len(example.text) - length)
    labels = {output: label for output, label in example.labels.items() if label == 0}
    return replace(example, text=example.text[start : start + length], labels=labels)


def _always(_example: TrainingExample) -> float:
    return 1.0


@dataclass(frozen=True)
class Batches:
    """It must pickle, since workers are not forked on macOS or from Python 3.14."""

    data: TrainingData
    examples: int
    batch_size: int
    seed: int
    passages: bool  # cut long examples down, for a teacher to label
    chance: Callable[[TrainingExample], float] = _always  # the probability of keeping an example

    def __len__(self) -> int:
        return max(self.examples // (self.batch_size * _BATCHES_A_CHUNK), 1) * _BATCHES_A_CHUNK

    def __iter__(self) -> Iterator[Batch]:
        chunks = range(len(self) // _BATCHES_A_CHUNK)
        workers = max((os.cpu_count() or 1) - 2, 0)
        for chunk in DataLoader(chunks, batch_size=None, num_workers=workers, collate_fn=self._chunk):
            yield from chunk

    def _chunk(self, index: int) -> list[Batch]:
        random = Random(f"{self.seed} {self.passages} {index}")
        size = self.batch_size * _BATCHES_A_CHUNK
        examples: list[TrainingExample] = []
        while len(examples) < size:
            drawn = self.data.draw(size, random)
            if self.passages:
                drawn = [as_passage(example, random) for example in drawn]
            examples += [example for example in drawn if random.random() < self.chance(example)]
        tokenizer = self.data.tokenizer
        tokenised = [(one, token_windows(tokenizer, one.text, one.prompt)) for one in examples[:size]]
        tokenised.sort(key=lambda pair: len(pair[1][0]))  # similar lengths need less padding
        batches = [batch_of(tokenised[at : at + self.batch_size]) for at in range(0, size, self.batch_size)]
        random.shuffle(batches)
        return batches
