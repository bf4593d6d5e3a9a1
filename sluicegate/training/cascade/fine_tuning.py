"""Fine-tunes a checkpoint into the encoder and the n-gram models that ship, on a CPU.

This is self-distillation: each model's targets are its own earlier logits, corrected by our examples' labels.
With labels alone it would forget what it learnt from the teacher, and so most of its recall on new attacks.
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
from sluicegate.training.cascade.dataset import TrainingData
from sluicegate.training.cascade.distillation import TeacherOutput, by_example, distil, run_teacher
from sluicegate.training.cascade.examples import TrainingExample, labels_of
from sluicegate.training.cascade.network import BASE, CHECKPOINT, Network
from sluicegate.training.cascade.ngram_training import (
    NGRAM_MODELS,
    Hyperparameters,
    NgramModelSpec,
    NgramNetwork,
    fit_ngram_model,
)
from sluicegate.training.cascade.optimizer import ScheduledAdamW, on_device

_ENCODER_MARGIN, _NGRAM_MARGIN = 5.0, 3.5  # how far from zero a label pushes a logit
_SMALL_CORRECTION = 2.0  # logits; after a larger one, the features are not imitated either
_ENCODER_RATE = 2e-4
# Our own examples repeat many times, so the epsilon treats more features as rare than in pretraining.
_NGRAM_SETTINGS = Hyperparameters(epochs=1, table_rate=0.03, table_epsilon=2e-3, layer_rate=0.0015)
_STRIDES = {2: 4, 3: 4}
# The encoder only sees what an n-gram model escalates, so examples near that boundary are drawn most.
_ESCALATION_WIDTH, _LEAST_CHANCE = 4.0, 0.2


@dataclass(frozen=True)
class FineTuning:
    base: str = BASE
    glossary_words: int = 50_000
    batch_size: int = 24
    ngram_examples: int = 500_000
    encoder_examples: int = 72_000


def trusted_labels(examples: Sequence[TrainingExample]) -> torch.Tensor:
    """As [example, output]. The corpus's own labels are left out, since the teacher learnt from them."""
    trusted = np.array([[example.trusted] for example in examples])
    return on_device(np.where(trusted, labels_of(examples), np.nan))


def corrected(logits: torch.Tensor, labels: torch.Tensor, margin: float) -> torch.Tensor:
    """Each logit, moved if needed to at least `margin` on its label's side of zero."""
    bounds = margin * (2 * labels - 1)
    return torch.where(labels > 0.5, logits.fmax(bounds), logits.fmin(bounds))


def corrected_output(output: TeacherOutput) -> TeacherOutput:
    batch, features, logits = output
    owners = on_device(batch.owners)
    labels = trusted_labels(batch.examples)[owners]
    # A negative label holds for every window, and a positive one only for the highest-scoring window.
    labels[(labels > 0.5) & (logits < by_example(logits, batch)[owners])] = torch.nan
    targets = corrected(logits, labels, _ENCODER_MARGIN)
    reliable = (targets - logits).abs().amax(1, keepdim=True) < _SMALL_CORRECTION
    return TeacherOutput(batch, features * reliable, targets)


def _chance_of_escalation(models: dict[NgramModelSpec, NgramModel], example: TrainingExample) -> float:
    if example.trusted:
        return 1.0
    [model] = (model for kind, model in models.items() if kind.handles(example))
    logits = model.logits(example.text).max(axis=0)
    nearness = exp(-((abs(logits).min() / _ESCALATION_WIDTH) ** 2))
    return max(nearness, _LEAST_CHANCE)


def fit_ngram_models(data: TrainingData, checkpoint: Path, out: Path, plan: FineTuning, seed: int) -> None:
    random = Random(seed)
    examples = [as_passage(example, random) for example in data.draw(plan.ngram_examples, random)]
    for kind in NGRAM_MODELS:
        earlier, own = NgramModel(checkpoint / kind.file), list(filter(kind.handles, examples))
        texts = [example.text for example in own]
        logits = [earlier.logits(text).max(axis=0) for text in tqdm(texts, "logits", mininterval=5)]
        labels = trusted_labels(own)[:, list(kind.tasks)]
        targets = corrected(on_device(np.array(logits, np.float32)), labels, _NGRAM_MARGIN)
        network = NgramNetwork.like(earlier)
        fit_ngram_model(network, texts, targets, _NGRAM_SETTINGS, seed)
        network.export(out / kind.file)


def fit_encoder(data: TrainingData, checkpoint: Path, out: Path, plan: FineTuning, seed: int) -> None:
    network = Network(plan.base, data.rows)
    network.shrink()
    network.restore(checkpoint / CHECKPOINT)
    chance = partial(
        _chance_of_escalation, {kind: NgramModel(checkpoint / kind.file) for kind in NGRAM_MODELS}
    )
    batches = Batches(data, plan.encoder_examples, plan.batch_size, seed, passages=True, chance=chance)
    outputs = list(map(corrected_output, run_teacher(network, batches)))
    network.strides = _STRIDES
    optimizer = ScheduledAdamW(network.parameters(), _ENCODER_RATE, len(outputs))
    distil(network, torch.nn.Identity(), outputs, optimizer, seed)
    data.tokenizer.save(str(out / TOKENIZER), pretty=False)
    network.export(out / GRAPH)


def fit(corpus: Path, checkpoint: Path, out: Path, plan: FineTuning, seed: int) -> None:
    torch.manual_seed(seed)
    data = TrainingData.of(corpus, plan.base, plan.glossary_words, seed)
    fit_ngram_models(data, checkpoint, out, plan, seed)
    fit_encoder(data, checkpoint, out, plan, seed)
