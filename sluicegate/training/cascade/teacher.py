"""Starting from hub models on a GPU: a large teacher learns the labels, and teaches the small models."""

from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import tqdm
from transformers.utils import cached_file

from sluicegate.models.encoder import GRAPH, TOKENIZER
from sluicegate.training.cascade.batches import Batches, as_passage
from sluicegate.training.cascade.dataset import TrainingData
from sluicegate.training.cascade.distillation import distil, label_loss, run_teacher
from sluicegate.training.cascade.network import BASE, Network
from sluicegate.training.cascade.optimizer import DEVICE, ScheduledAdamW
from sluicegate.training.cascade.pretraining import teach_ngram_models
from sluicegate.training.cascade.vocabulary import prune

_TEACHER_RATE, _STUDENT_RATE, _NEW_LAYER_RATE = 7e-5, 5e-4, 2e-3


@dataclass(frozen=True)
class Teaching:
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
    optimizer = _optimizer(teacher, _TEACHER_RATE, len(batches))
    teacher.train()
    for batch in tqdm(batches, "teacher", mininterval=5):
        optimizer.step(label_loss(teacher, batch))


def fit(corpus: Path, out: Path, plan: Teaching, seed: int) -> None:
    torch.manual_seed(seed)
    # cuDNN would plan its attention anew for every shape of batch.
    torch.backends.cuda.enable_cudnn_sdp(False)
    data = TrainingData.of(corpus, plan.base, plan.glossary_words, plan.files_a_package, seed)
    tokenizer, rows = prune(Path(cached_file(plan.base, "tokenizer.json")), data.sources.texts)
    teacher = Network.pretrained(plan.teacher, rows)
    _fine_tune(teacher, Batches(data, tokenizer, plan.teacher_examples, plan.batch_size, seed))
    passages = Batches(data, tokenizer, plan.student_examples, plan.batch_size, seed + 1, as_passage)
    labelled = list(run_teacher(teacher, passages))
    teach_ngram_models(labelled, out, seed)

    outputs = [own for _, own in labelled]
    student = Network.pretrained(plan.base, rows)
    student.shrink()
    projection = torch.nn.Linear(student.heads.in_features, teacher.heads.in_features).to(DEVICE)
    distil(
        student, projection, outputs, _optimizer(student, _STUDENT_RATE, plan.student_steps, projection), seed
    )
    tokenizer.save(str(out / TOKENIZER), pretty=False)
    student.export(out / GRAPH)
