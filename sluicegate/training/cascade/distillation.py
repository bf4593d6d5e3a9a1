"""Knowledge distillation from one encoder to another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch.nn import functional
from tqdm import tqdm

from sluicegate.models.arrays import Array
from sluicegate.models.tasks import OUTPUTS, Task
from sluicegate.training.cascade.batches import Batch, Batches
from sluicegate.training.cascade.network import Network
from sluicegate.training.cascade.optimizer import DEVICE, ScheduledAdamW, on_device, shuffled_cycle, soft_loss

_CATEGORY_WEIGHT = 0.2
_FEATURE_WEIGHT = 4.0


class WindowTargets(NamedTuple):
    """Windows, with the teacher's features and logits for each."""

    tokens: Array
    features: torch.Tensor  # zeros for a window that the teacher got wrong
    logits: torch.Tensor


def by_example(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Each example's highest logits over its windows."""
    owners = on_device(batch.owners)[:, None].expand_as(logits)
    return logits.new_zeros(batch.labels.shape).scatter_reduce(0, owners, logits, "amax", include_self=False)


def output_weights() -> torch.Tensor:
    return torch.where(torch.arange(OUTPUTS, device=DEVICE) < len(Task), 1.0, _CATEGORY_WEIGHT)


def label_loss(network: Network, batch: Batch) -> torch.Tensor:
    """Each example is scored by its worst window."""
    labels = on_device(batch.labels)
    logits = by_example(network.heads(network.features(batch.tokens)), batch)
    losses = functional.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), reduction="none")
    return (losses * output_weights() * ~labels.isnan()).sum(1).mean()


@torch.no_grad()  # type: ignore[untyped-decorator]
def run_teacher(teacher: Network, batches: Batches) -> Iterator[tuple[Batch, WindowTargets]]:
    teacher.eval()
    for batch in tqdm(batches, "teacher outputs", mininterval=5):
        features = teacher.features(batch.tokens)
        yield batch, WindowTargets(batch.tokens, features.half(), teacher.heads(features))


def distil(
    student: Network,
    projection: torch.nn.Module,
    outputs: Sequence[WindowTargets],
    optimizer: ScheduledAdamW,
    seed: int,
) -> None:
    """`projection` maps the student's features to the teacher's. They carry more information than logits."""
    weights = output_weights()
    student.eval()  # no dropout: the model is too small to overfit
    for output in tqdm(shuffled_cycle(outputs, optimizer.steps, seed), "encoder", mininterval=5):
        features = student.features(output.tokens)
        loss = (soft_loss(student.heads(features), output.logits) * weights).sum(1).mean()
        similarity = functional.cosine_similarity(projection(features), output.features.float()).mean()
        optimizer.step(loss - _FEATURE_WEIGHT * similarity)
