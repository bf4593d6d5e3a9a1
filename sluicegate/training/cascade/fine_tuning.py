"""From a checkpoint to the encoder and the readers that ship, on a CPU.

Each model learns its own earlier verdicts, corrected by the written examples. Labels alone would soon wipe
out what the checkpoint learnt from its teacher, which is most of its recall on unfamiliar attacks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import exp
from pathlib import Path
from random import Random

import numpy as np
import torch
from tqdm import tqdm

from sluicegate.models.encoder import GRAPH, TOKENIZER
from sluicegate.models.ngram_model import NgramModel
from sluicegate.training.cascade.batches import Batches, as_passage
from sluicegate.training.cascade.distillation import Lesson, by_example, distil, prepare_lessons
from sluicegate.training.cascade.examples import Example, labels_of
from sluicegate.training.cascade.network import BASE, CHECKPOINT, Network
from sluicegate.training.cascade.optimizer import Descent, on_device
from sluicegate.training.cascade.readers import READERS, Pace, ReaderKind, ReaderNetwork, fit_reader
from sluicegate.training.cascade.syllabus import Syllabus

_ENCODER_SURE, _READER_SURE = 5.0, 3.5  # the logit that a label stands for
_SLIGHT = 2.0  # logits by which a verdict may be corrected before its features count as wrong too
_ENCODER_RATE = 2e-4
# Each written example comes round many times, so far more features count as rare than in pretraining.
_READER_PACE = Pace(epochs=1, table_rate=0.03, table_epsilon=2e-3, layer_rate=0.0015)
_STRIDES = {2: 4, 3: 4}
# The encoder is only asked where a reader is in doubt, so it is shown few examples of other kinds.
_DOUBT_WIDTH, _LEAST_CHANCE = 4.0, 0.2


@dataclass(frozen=True)
class FineTuning:
    base: str = BASE
    glossary_words: int = 50_000
    batch_size: int = 24
    reader_examples: int = 500_000
    encoder_examples: int = 72_000


def firm_labels(examples: Sequence[Example]) -> torch.Tensor:
    """As [example, output]. The corpus's own labels are left out, since the teacher has weighed them."""
    firm = np.array([[example.firm] for example in examples])
    return on_device(np.where(firm, labels_of(examples), np.nan))


def corrected(logits: torch.Tensor, labels: torch.Tensor, sure: float) -> torch.Tensor:
    """Each verdict, made at least as sure as its label."""
    bounds = sure * (2 * labels - 1)
    return torch.where(labels > 0.5, logits.fmax(bounds), logits.fmin(bounds))


def corrected_lesson(lesson: Lesson) -> Lesson:
    batch, features, logits = lesson
    owners = on_device(batch.owners)
    labels = firm_labels(batch.examples)[owners]
    # All of a clean text is clean, but an attack may lie in its worst window alone.
    labels[(labels > 0.5) & (logits < by_example(logits, batch)[owners])] = torch.nan
    targets = corrected(logits, labels, _ENCODER_SURE)
    sound = (targets - logits).abs().amax(1, keepdim=True) < _SLIGHT
    return Lesson(batch, features * sound, targets)


def _chance_of_doubt(readers: dict[ReaderKind, NgramModel], example: Example) -> float:
    if example.firm:
        return 1.0
    [reader] = (reader for kind, reader in readers.items() if kind.reads(example))
    logits = reader.read(example.text).max(axis=0)
    nearness = exp(-((abs(logits).min() / _DOUBT_WIDTH) ** 2))
    return max(nearness, _LEAST_CHANCE)


def fit_readers(syllabus: Syllabus, checkpoint: Path, out: Path, plan: FineTuning, seed: int) -> None:
    random = Random(seed)
    examples = [as_passage(example, random) for example in syllabus.draw(plan.reader_examples, random)]
    for kind in READERS:
        earlier, own = NgramModel(checkpoint / kind.file), list(filter(kind.reads, examples))
        texts = [example.text for example in own]
        verdicts = [earlier.read(text).max(axis=0) for text in tqdm(texts, "verdicts", mininterval=5)]
        labels = firm_labels(own)[:, list(kind.heads)]
        targets = corrected(on_device(np.array(verdicts, np.float32)), labels, _READER_SURE)
        network = ReaderNetwork.like(earlier)
        fit_reader(network, texts, targets, _READER_PACE, seed)
        network.export(out / kind.file)


def fit_encoder(syllabus: Syllabus, checkpoint: Path, out: Path, plan: FineTuning, seed: int) -> None:
    network = Network(plan.base, syllabus.rows)
    network.shrink()
    network.restore(checkpoint / CHECKPOINT)
    chance = partial(_chance_of_doubt, {kind: NgramModel(checkpoint / kind.file) for kind in READERS})
    batches = Batches(syllabus, plan.encoder_examples, plan.batch_size, seed, passages=True, chance=chance)
    lessons = list(map(corrected_lesson, prepare_lessons(network, batches)))
    network.strides = _STRIDES
    descent = Descent(network.parameters(), _ENCODER_RATE, len(lessons))
    distil(network, torch.nn.Identity(), lessons, descent, seed)
    syllabus.tokenizer.save(str(out / TOKENIZER), pretty=False)
    network.export(out / GRAPH)


def fit(corpus: Path, checkpoint: Path, out: Path, plan: FineTuning, seed: int) -> None:
    torch.manual_seed(seed)
    syllabus = Syllabus.of(corpus, plan.base, plan.glossary_words, seed)
    fit_readers(syllabus, checkpoint, out, plan, seed)
    fit_encoder(syllabus, checkpoint, out, plan, seed)
