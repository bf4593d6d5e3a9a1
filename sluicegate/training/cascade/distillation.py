"""Passing what one encoder knows to another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch.nn import functional
from tqdm import tqdm

from sluicegate.models.tasks import OUTPUTS, Task
from sluicegate.training.cascade.batches import Batch, Batches
from sluicegate.training.cascade.network import Network
from sluicegate.training.cascade.optimizer import DEVICE, Descent, on_device, shuffled_cycle, soft_loss

_CATEGORY_WEIGHT = 0.2
_FEATURE_WEIGHT = 4.0


class Lesson(NamedTuple):
    """A batch, with what the teacher made of each window."""

    batch: Batch
    features: torch.Tensor  # zeros for a window that the teacher got wrong
    logits: torch.Tensor


def by_example(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """A text is as bad as its worst window."""
    owners = on_device(batch.owners)[:, None].expand_as(logits)
    return logits.new_zeros(batch.labels.shape).scatter_reduce(0, owners, logits, "amax", include_self=False)


def output_weights() -> torch.Tensor:
    return torch.where(torch.arange(OUTPUTS, device=DEVICE) < len(Task), 1.0, _CATEGORY_WEIGHT)


@torch.no_grad()  # type: ignore[untyped-decorator]
def prepare_lessons(teacher: Network, batches: Batches) -> Iterator[Lesson]:
    teacher.eval()
    for batch in tqdm(batches, "lessons", mininterval=5):
        features = teacher.features(batch.tokens)
        yield Lesson(batch, features.half(), teacher.heads(features))


def distil(
    student: Network,
    bridge: torch.nn.Module,
    lessons: Sequence[Lesson],
    descent: Descent,
    seed: int,
) -> None:
    """`bridge` turns the student's features into the teacher's, which pass on far more than its outputs."""
    weights = output_weights()
    student.eval()  # no dropout: so small a model has no room to memorise
    for lesson in tqdm(shuffled_cycle(lessons, descent.steps, seed), "encoder", mininterval=5):
        features = student.features(lesson.batch.tokens)
        loss = (soft_loss(student.heads(features), lesson.logits) * weights).sum(1).mean()
        likeness = functional.cosine_similarity(bridge(features), lesson.features.float()).mean()
        descent.step(loss - _FEATURE_WEIGHT * likeness)
