"""Trains an n-gram model on target logits, and exports weights on which arithmetic is exact."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import NamedTuple, Self

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from sluicegate.models.arrays import Array, save_arrays
from sluicegate.models.ngram_model import ANSWER_MODEL_FILE, BLOCK, FORM, PROMPT_MODEL_FILE, SPANS, NgramModel
from sluicegate.models.ngrams import BLANK_CONTEXT, CONTEXT, FEATURES, feature_grid
from sluicegate.models.tasks import ANSWER_TASKS, PROMPT_TASKS, Task
from sluicegate.training.cascade.examples import TrainingExample
from sluicegate.training.cascade.optimizer import DEVICE, ScheduledAdamW, on_device, shuffled_cycle, soft_loss

_BATCH = 512
_STEP = 0.025  # of an embedding; a finer one does no better, and compresses far worse
# Weights are multiples of these. With the largest sum of embeddings, that fits the 53 bits of a double.
_HIDDEN_GRID, _OUTPUT_GRID = 2.0**-10, 2.0**-16
_WIDTH, _HIDDEN = 32, 64
_DROPOUT = 0.2
_TABLE_DECAY = 0.1
_PER_SPAN = np.repeat(SPANS, _WIDTH) ** -0.5


class Hyperparameters(NamedTuple):
    epochs: int
    table_rate: float
    # Adam's epsilon. It is larger than a rare feature's gradient, so such features cannot overfit.
    table_epsilon: float
    layer_rate: float


class NgramModelSpec(NamedTuple):
    file: str
    tasks: Sequence[Task]

    def handles(self, example: TrainingExample) -> bool:
        return (example.prompt is None) == (self.file == PROMPT_MODEL_FILE)


NGRAM_MODELS = (
    NgramModelSpec(PROMPT_MODEL_FILE, PROMPT_TASKS),
    NgramModelSpec(ANSWER_MODEL_FILE, ANSWER_TASKS),
)


class NgramNetwork(torch.nn.Module):  # type: ignore[misc]
    """`NgramModel` in torch, for training."""

    def __init__(self, tasks: int) -> None:
        super().__init__()
        self.table = torch.nn.Parameter(torch.zeros(FEATURES, _WIDTH))
        self.hidden = torch.nn.Linear(len(SPANS) * _WIDTH, _HIDDEN)
        self.output = torch.nn.Linear(_HIDDEN, tasks)

    @classmethod
    def like(cls, model: NgramModel) -> Self:
        """The inverse of `export`."""
        state = {
            "table": model.table * _STEP,
            "hidden.weight": model.hidden.T / _PER_SPAN,
            "hidden.bias": model.hidden_bias * _STEP,
            "output.weight": model.output.T / _STEP,
            "output.bias": model.output_bias,
        }
        network = cls(len(model.output_bias))
        network.load_state_dict({name: torch.from_numpy(weights) for name, weights in state.items()})
        return network

    def forward(self, ids: torch.Tensor, blocks: torch.Tensor, dropout: float = 0.0) -> torch.Tensor:
        """Each text's highest logits, from ids as [text, block, feature] and each text's count of blocks."""
        ids = ids * (torch.rand(ids.shape, device=ids.device) >= dropout)
        sums = functional.embedding_bag(ids.flatten(0, 1), self.table, mode="sum", padding_idx=0) / (
            1 - dropout
        )
        totals = sums.unflatten(0, ids.shape[:2]).cumsum(1)
        spans = [(totals - functional.pad(totals, (0, 0, span, 0))[:, :-span]) / span**0.5 for span in SPANS]
        logits = self.output(self.hidden(torch.cat(spans, 2)).relu())
        past_the_end = torch.arange(ids.shape[1], device=ids.device) >= blocks[:, None]
        return logits.masked_fill(past_the_end[..., None], -torch.inf).amax(1)

    def export(self, path: Path) -> None:
        def on_grid(weights: torch.Tensor, grid: float) -> Array:
            return np.asarray((weights.detach().double().cpu().numpy() / grid).round() * grid)

        arrays = {
            "table": (self.table.detach() / _STEP).round().clamp(-127, 127).to(torch.int8).cpu().numpy(),
            "hidden": on_grid((self.hidden.weight * on_device(_PER_SPAN)).T, _HIDDEN_GRID),
            "hidden_bias": on_grid(self.hidden.bias / _STEP, _HIDDEN_GRID),
            "output": on_grid(self.output.weight.T * _STEP, _OUTPUT_GRID),
            "output_bias": on_grid(self.output.bias, _OUTPUT_GRID),
        }
        save_arrays(path, FORM, arrays)


def features(texts: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
    """The arguments of `NgramNetwork` for a batch."""
    blocks = [len(text) // BLOCK + 1 for text in texts]
    length = max(blocks) * BLOCK
    grid = feature_grid("".join(BLANK_CONTEXT + text.ljust(length) for text in texts) + BLANK_CONTEXT)
    by_kind = grid.reshape(3, len(texts), length + CONTEXT)[..., :length].reshape(3, len(texts), -1, BLOCK)
    ids = by_kind.transpose(1, 2, 0, 3).reshape(len(texts), -1, 3 * BLOCK).astype(np.int32)
    return torch.from_numpy(ids).to(DEVICE), torch.tensor(blocks, device=DEVICE)


def fit_ngram_model(
    network: NgramNetwork, texts: Sequence[str], targets: torch.Tensor, settings: Hyperparameters, seed: int
) -> None:
    """`targets` holds logits as [text, task], and NaN where unknown."""
    random = Random(seed)
    # Roughly by length: little padding, yet no batch of a single kind of text.
    order = sorted(range(len(texts)), key=lambda at: len(texts[at]) + random.randrange(400))
    groups = [order[at : at + _BATCH] for at in range(0, len(order), _BATCH)]
    with ThreadPoolExecutor() as threads:
        inputs = threads.map(features, ([texts[at] for at in group] for group in groups))
        batches = [(*own, targets[group]) for own, group in zip(inputs, groups, strict=True)]

    network.to(DEVICE)
    layers = [*network.hidden.parameters(), *network.output.parameters()]
    table = {"lr": settings.table_rate, "eps": settings.table_epsilon, "weight_decay": _TABLE_DECAY}
    plan = shuffled_cycle(batches, settings.epochs * len(batches), seed)
    optimizer = ScheduledAdamW(
        [{"params": [network.table], **table}, {"params": layers}], settings.layer_rate, len(plan)
    )
    for ids, blocks, wanted in tqdm(plan, "n-gram model", mininterval=5):
        losses = soft_loss(network(ids, blocks, _DROPOUT), wanted.nan_to_num()) * ~wanted.isnan()
        optimizer.step(losses.sum(1).mean())
