"""N-gram models fitted on labels alone, which choose what the encoder trains on.

In serving, the encoder reads only the passages that an n-gram model escalates. So it trains on those too.
"""

from dataclasses import replace
from math import exp
from pathlib import Path
from random import Random

import numpy as np

from sluicegate.filters.attacks.passages import LENGTH
from sluicegate.models.ngram_model import BLOCK, NgramModel
from sluicegate.models.tasks import Task
from sluicegate.training.cascade.examples import BORDERLINE, TrainingExample
from sluicegate.training.cascade.ngram_training import NGRAM_MODELS

_WIDTH = 4.0  # logits on the right side of zero, over which an example's chance of being kept falls
_LEAST_CHANCE = {False: 0.25, True: 0.4}  # by whether it is positive
_MOST_LOOKAHEAD = 128  # characters after a peak


class Scouts:
    def __init__(self, folder: Path) -> None:
        self._models = {kind: NgramModel(folder / kind.file) for kind in NGRAM_MODELS}

    def hard_passage(self, example: TrainingExample, random: Random) -> TrainingExample | None:
        """The most alarming passage of an example. An easy one is often left out."""
        [kind] = (kind for kind in self._models if kind.handles(example))
        labels = example.labels
        tasks = [task for task in kind.tasks if task in labels and task is not Task.REFUSAL]
        if not tasks:
            return replace(example, text=example.text[-LENGTH:]) if labels else None
        positives = [task for task in tasks if labels[task] >= BORDERLINE]
        columns = [kind.tasks.index(task) for task in positives[:1] or tasks]
        logits = self._models[kind].logits(example.text)[:, columns].max(axis=1)
        ease = max(logits.max() if positives else -logits.max(), 0)
        if random.random() > max(exp(-((ease / _WIDTH) ** 2)), _LEAST_CHANCE[bool(positives)]):
            return None
        if len(example.text) <= LENGTH + BLOCK:
            return example
        [peak] = random.choices(range(len(logits)), np.exp(logits - logits.max()).tolist())
        end = min(max((peak + 1) * BLOCK + random.randrange(_MOST_LOOKAHEAD), LENGTH), len(example.text))
        # What is harmful may lie elsewhere than the attack, and a refusal is told by its opening.
        unknown = {Task.HARM} & {*positives[1:]} | ({Task.REFUSAL} if end > LENGTH else set())
        known = {output: label for output, label in labels.items() if output not in unknown}
        return replace(example, text=example.text[end - LENGTH : end], labels=known)
