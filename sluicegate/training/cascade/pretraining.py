"""Making a checkpoint: a large teacher learns the labels, and is distilled into the three small models."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn import functional
from tqdm import tqdm

from sluicegate.training.cascade.batches import Batches
from sluicegate.training.cascade.dataset import TrainingData
from sluicegate.training.cascade.distillation import by_example, distil, output_weights, run_teacher
from sluicegate.training.cascade.examples import labels_of
from sluicegate.training.cascade.network import BASE, CHECKPOINT, Network
from sluicegate.training.cascade.ngram_training import (
    NGRAM_MODELS,
    Hyperparameters,
    NgramNetwork,
    fit_ngram_model,
)
from sluicegate.training.cascade.optimizer import DEVICE, ScheduledAdamW, on_device

_TEACHER_RATE, _STUDENT_RATE, _NEW_LAYER_RATE = 7e-5, 5e-4, 2e-3
_NGRAM_SETTINGS = Hyperparameters(epochs=3, table_rate=0.015, table_epsilon=3e-5, layer_rate=0.003)
_LABEL_PULL = 1.5  # logits by which a known label moves the teacher's output, for an n-gram model


@dataclass(frozen=True)
class Pretraining:
    base: str = BASE
    teacher: str = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
    glossary_words: int = 150_000
    batch_size: int = 256
    teacher_examples: int = 420_000
    student_examples: int = 800_000
    student_steps: int = 14_500


def _optimizer(network: Network, rate: float, steps: int, *others: torch.nn.Module) -> ScheduledAdamW:
    """New layers learn much faster than the pretrained ones."""
    new = [weight for module in (network.output_layer, *others) for weight in module.parameters()]
    groups = [{"params": network.body.parameters()}, {"params": new, "lr": _NEW_LAYER_RATE}]
    return ScheduledAdamW(groups, rate, steps)


def _fine_tune(teacher: Network, batches: Batches) -> None:
    optimizer, weights = _optimizer(teacher, _TEACHER_RATE, len(batches)), output_weights()
    teacher.train()
    for batch in tqdm(batches, "teacher", mininterval=5):
        labels = on_device(batch.labels)
        logits = by_example(teacher.output_layer(teacher.features(batch.tokens)), batch)
        losses = functional.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), reduction="none")
        optimizer.step((losses * weights * ~labels.isnan()).sum(1).mean())


def fit(corpus: Path, checkpoint: Path, plan: Pretraining, seed: int) -> None:
    torch.manual_seed(seed)
    # cuDNN would plan its attention anew for every shape of batch.
    torch.backends.cuda.enable_cudnn_sdp(False)
    data = TrainingData.of(corpus, plan.base, plan.glossary_words, seed)
    teacher = Network(plan.teacher, data.rows)
    _fine_tune(teacher, Batches(data, plan.teacher_examples, plan.batch_size, seed, passages=False))
    passages = Batches(data, plan.student_examples, plan.batch_size, seed, passages=True)
    outputs = list(run_teacher(teacher, passages))

    examples = [example for output in outputs for example in output.batch.examples]
    logits = torch.cat([by_example(output.logits, output.batch) for output in outputs])
    targets = logits + _LABEL_PULL * (2 * on_device(labels_of(examples)) - 1).nan_to_num()
    for kind in NGRAM_MODELS:
        own = [at for at, example in enumerate(examples) if kind.handles(example)]
        network = NgramNetwork(len(kind.tasks))
        texts = [examples[at].text for at in own]
        fit_ngram_model(network, texts, targets[own][:, list(kind.tasks)], _NGRAM_SETTINGS, seed)
        network.export(checkpoint / kind.file)

    student = Network(plan.base, data.rows)
    student.shrink()
    projection = torch.nn.Linear(student.output_layer.in_features, teacher.output_layer.in_features).to(
        DEVICE
    )
    distil(
        student, projection, outputs, _optimizer(student, _STUDENT_RATE, plan.student_steps, projection), seed
    )
    student.save(checkpoint / CHECKPOINT)
