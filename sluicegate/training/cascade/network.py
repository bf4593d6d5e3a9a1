"""The encoder in torch: pruning it, storing it, and exporting it to ONNX."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from torch.nn import functional
from transformers import AutoModel

from sluicegate.models.arrays import Array, load_arrays, save_arrays
from sluicegate.models.encoder import PAD, WINDOW
from sluicegate.models.tasks import OUTPUTS
from sluicegate.training.cascade.optimizer import DEVICE, on_device

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHECKPOINT, _FORM = "encoder.npz", "encoder-checkpoint/1"
_LAYERS, _NEURONS = 4, 768
_LEVELS = 63  # either side of zero, as in the exported graph
_WORDS = "body.embeddings.word_embeddings.weight"


class Network(torch.nn.Module):  # type: ignore[misc]
    """A sentence encoder on the pruned vocabulary, with a linear output layer."""

    def __init__(self, base: str, rows: Sequence[int]) -> None:
        super().__init__()
        self.body = AutoModel.from_pretrained(base, add_pooling_layer=False)
        kept = self.body.get_input_embeddings().weight[list(rows)].detach()
        self.body.set_input_embeddings(torch.nn.Embedding.from_pretrained(kept))
        # Frozen, so that words which training never shows stay close to their translations.
        self.body.embeddings.requires_grad_(False)
        self.output_layer = torch.nn.Linear(self.body.config.hidden_size, OUTPUTS)
        # By layer: how many neighbouring positions it merges into one, which saves most of its work.
        self.strides: dict[int, int] = {}
        self.to(DEVICE)

    def shrink(self) -> None:
        """Keep evenly spread layers, and in each the feed-forward neurons with the largest weights."""
        stack = self.body.encoder.layer
        spread = np.linspace(0, len(stack) - 1, _LAYERS).round().astype(int)
        self.body.encoder.layer = torch.nn.ModuleList(stack[index] for index in spread)
        for layer in self.body.encoder.layer:
            up, down = layer.intermediate.dense, layer.output.dense
            kept = (up.weight.norm(dim=1) * down.weight.norm(dim=0)).topk(_NEURONS).indices
            up.weight, up.bias, down.weight = map(
                torch.nn.Parameter, (up.weight[kept], up.bias[kept], down.weight[:, kept].contiguous())
            )

    def features(self, tokens: Array) -> torch.Tensor:
        """The mean state of each padded window."""
        with torch.autocast("cuda", torch.bfloat16, enabled=DEVICE.type == "cuda"):
            return self._mean_state(on_device(tokens).long(), padded=True)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """One window with no padding, as it is served."""
        return self.output_layer(self._mean_state(tokens, padded=False))

    def _mean_state(self, ids: torch.Tensor, *, padded: bool) -> torch.Tensor:
        states = self.body.embeddings(input_ids=ids, token_type_ids=torch.zeros_like(ids))
        counts = (ids != PAD).float()[:, None]  # the tokens that each position stands for
        for index, layer in enumerate(self.body.encoder.layer):
            mask = counts[:, None] > 0 if padded else None
            queries = states
            if stride := self.strides.get(index):
                places = torch.arange(states.shape[1], device=ids.device)
                members = (places // stride == places[::stride, None] // stride) * counts
                merged = members.sum(2, keepdim=True)
                queries, counts = members @ states / merged.clamp(min=1), merged.transpose(1, 2)
            attended = layer.attention.output(_attend(layer.attention.self, queries, states, mask), queries)
            states = layer.output(layer.intermediate(attended), attended)
        return (states.float() * counts.transpose(1, 2)).sum(1) / counts.sum(2)

    def save(self, path: Path) -> None:
        """All but the word embeddings, which are still the base model's."""
        arrays = {}
        for name, weights in self.state_dict().items():
            if weights.dim() == 1:
                arrays[name] = weights
            elif name != _WORDS:
                step = arrays[f"{name}.step"] = weights.abs().amax(1, keepdim=True) / _LEVELS
                arrays[name] = (weights / step).round().to(torch.int8)
        save_arrays(path, _FORM, {_stored(name): weights.cpu().numpy() for name, weights in arrays.items()})

    def restore(self, path: Path) -> None:
        arrays, state = load_arrays(path, _FORM), self.state_dict()
        for name in state.keys() - {_WORDS}:
            state[name] = torch.from_numpy(arrays[_stored(name)] * arrays.get(f"{_stored(name)}.step", 1))
        self.load_state_dict(state)

    def export(self, path: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            exact = Path(scratch, "encoder.onnx")
            torch.onnx.export(
                self.cpu().eval(),
                (torch.zeros((1, WINDOW), dtype=torch.long),),
                exact,
                input_names=["tokens"],
                output_names=["logits"],
                dynamic_axes={"tokens": {1: "length"}},
                opset_version=17,
                dynamo=False,
            )
            # Seven-bit weights cannot overflow on processors without VNNI, so every machine scores alike.
            quantize_dynamic(exact, path, ["MatMul", "Gather"], per_channel=True, reduce_range=True)


def _stored(name: str) -> str:
    """A weight's name in the checkpoint format."""
    return name.replace("output_layer.", "heads.")


def _attend(
    attention: Any, queries: torch.Tensor, states: torch.Tensor, mask: torch.Tensor | None
) -> torch.Tensor:
    def by_attention_head(projected: torch.Tensor) -> torch.Tensor:
        shape = projected.shape[0], -1, attention.num_attention_heads, attention.attention_head_size
        return projected.view(shape).transpose(1, 2)

    parts = attention.query(queries), attention.key(states), attention.value(states)
    return (
        functional.scaled_dot_product_attention(*map(by_attention_head, parts), mask)
        .transpose(1, 2)
        .flatten(2)
    )
