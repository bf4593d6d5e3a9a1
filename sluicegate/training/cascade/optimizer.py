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
    """AdamW with a short warm-up, linear decay over the last `decaying` of its steps, and clipping."""

    def __init__(
        self, parameters: Iterable[Any], rate: float, steps: int, warm_up: int = 0, decaying: float = 1.0
    ) -> None:
        self.steps, self.steps_taken = steps, 0
        self._warm_up, self._decaying = warm_up or _WARM_UP * steps + 1, decaying * steps
        self._optimizer = torch.optim.AdamW(parameters, lr=rate, fused=True)
        self._rates = [group["lr"] for group in self._optimizer.param_groups]

    def step(self, loss: torch.Tensor) -> None:
        loss.backward()
        groups, taken = self._optimizer.param_groups, self.steps_taken
        torch.nn.utils.clip_grad_norm_([weight for group in groups for weight in group["params"]], 1.0)
        for group, rate in zip(groups, self._rates, strict=True):
            group["lr"] = rate * min((taken + 1) / self._warm_up, (self.steps - taken) / self._decaying, 1)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.steps_taken += 1

    def state_dict(self) -> dict[str, Any]:
        return {"steps_taken": self.steps_taken, "optimizer": self._optimizer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps_taken = state["steps_taken"]
        self._optimizer.load_state_dict(state["optimizer"])


def soft_loss(logits: torch.Tensor, teacher_logits: torch.Tensor, temperature: float = 2.0) -> torch.Tensor:
    """Cross-entropy at a temperature, so that differences among the teacher's extreme logits still count."""
    targets = (teacher_logits / temperature).sigmoid()
    losses = torch.nn.functional.binary_cross_entropy_with_logits(
        logits / temperature, targets, reduction="none"
    )
    return losses * temperature**2
