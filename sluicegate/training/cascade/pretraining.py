"""Starting from hub models: a large teacher learns the labels, and is distilled into the small models."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn import functional
from tqdm import tqdm
from transformers.utils import cached_file

from sluicegate.models.encoder import GRAPH, TOKENIZER
from sluicegate.training.cascade.batches import Batches
from sluicegate.training.cascade.dataset import TrainingData
from sluicegate.training.cascade.distillation import by_example, distil, output_weights, run_teacher
from sluicegate.training.cascade.examples import labels_of
from sluicegate.training.cascade.network import BASE, Network
from sluicegate.training.cascade.ngram_training import (
    NGRAM_MODELS,
    Hyperparameters,
    NgramNetwork,
    fit_ngram_model,
)
from sluicegate.training.cascade.optimizer import DEVICE, ScheduledAdamW, on_device
from sluicegate.training.cascade.vocabulary import prune

_VOCABULARY = 40_000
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
    files_a_package: int = 400


def _optimizer(network: Network, rate: float, steps: int, *others: torch.nn.Module) -> ScheduledAdamW:
    """New layers learn much faster than the pretrained ones."""
    new = [weight for module in (network.heads, *others) for weight in module.parameters()]
    groups = [{"params": network.body.parameters()}, {"params": new, "lr": _NEW_LAYER_RATE}]
    return ScheduledAdamW(groups, rate, steps)


def _fine_tune(teacher: Network, batches: Batches) -> None:
    optimizer, weights = _optimizer(teacher, _TEACHER_RATE, len(batches)), output_weights()
    teacher.train()
    for batch in tqdm(batches, "teacher", mininterval=5):
        labels = on_device(batch.labels)
        logits = by_example(teacher.heads(teacher.features(batch.tokens)), batch)
        losses = functional.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), reduction="none")
        optimizer.step((losses * weights * ~labels.isnan()).sum(1).mean())


def fit(corpus: Path, out: Path, plan: Pretraining, seed: int) -> None:
    torch.manual_seed(seed)
    # cuDNN would plan its attention anew for every shape of batch.
    torch.backends.cuda.enable_cudnn_sdp(False)
    data = TrainingData.of(corpus, plan.base, plan.glossary_words, plan.files_a_package, seed)
    tokenizer, rows = prune(Path(cached_file(plan.base, "tokenizer.json")), data.sources.texts, _VOCABULARY)
    teacher = Network.pretrained(plan.teacher, rows)
    _fine_tune(
        teacher, Batches(data, tokenizer, plan.teacher_examples, plan.batch_size, seed, passages=False)
    )
    passages = Batches(data, tokenizer, plan.student_examples, plan.batch_size, seed, passages=True)
    batches, outputs = zip(*run_teacher(teacher, passages), strict=True)

    examples = [example for batch in batches for example in batch.examples]
    logits = torch.cat(
        [by_example(output.logits, batch) for batch, output in zip(batches, outputs, strict=True)]
    )
    targets = logits + _LABEL_PULL * (2 * on_device(labels_of(examples)) - 1).nan_to_num()
    for kind in NGRAM_MODELS:
        own = [at for at, example in enumerate(examples) if kind.handles(example)]
        network = NgramNetwork(len(kind.tasks))
        texts = [examples[at].text for at in own]
        fit_ngram_model(network, texts, targets[own][:, list(kind.tasks)], _NGRAM_SETTINGS, seed)
        network.export(out / kind.file)

    student = Network.pretrained(plan.base, rows)
    student.shrink()
    projection = torch.nn.Linear(student.heads.in_features, teacher.heads.in_features).to(DEVICE)
    distil(
        student, projection, outputs, _optimizer(student, _STUDENT_RATE, plan.student_steps, projection), seed
    )
    tokenizer.save(str(out / TOKENIZER), pretty=False)
    student.export(out / GRAPH)
