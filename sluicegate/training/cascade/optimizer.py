"""The training step that every model here shares."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Any, TypeVar

import torch

from sluicegate.models.arrays import Array

T = TypeVar("T")

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_WARM_UP = 0.06


def mixed_precision() -> torch.autocast:
    """bfloat16 where the hardware has it, which more than doubles the speed. Emulating it would be slow."""
    native = DEVICE.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=native)


def on_device(array: Array) -> torch.Tensor:
    return torch.from_numpy(array).to(DEVICE, non_blocking=True)


def shuffled_cycle(batches: Sequence[T], steps: int, seed: int) -> list[T]:
    """A batch for each step, in a new order on each pass."""
    random = Random(seed)
    passes = steps // len(batches) + 1
    return [batch for _ in range(passes) for batch in random.sample(batches, len(batches))][:steps]


class ScheduledAdamW:
    """AdamW with a short warm-up, linear decay and gradient clipping."""

    def __init__(self, parameters: Iterable[Any], rate: float, steps: int) -> None:
        self.steps = steps
        self._optimizer = torch.optim.AdamW(parameters, lr=rate, fused=True)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min((step + 1) / (_WARM_UP * steps + 1), 1 - step / steps)
        )

    def step(self, loss: torch.Tensor) -> None:
        loss.backward()
        weights = [weight for group in self._optimizer.param_groups for weight in group["params"]]
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        self._optimizer.step()
        self._schedule.step()
        self._optimizer.zero_grad()


def soft_loss(logits: torch.Tensor, teacher_logits: torch.Tensor, temperature: float = 2.0) -> torch.Tensor:
    """Cross-entropy at a temperature, so that differences among the teacher's extreme logits still count."""
    targets = (teacher_logits / temperature).sigmoid()
    losses = torch.nn.functional.binary_cross_entropy_with_logits(
        logits / temperature, targets, reduction="none"
    )
    return losses * temperature**2
