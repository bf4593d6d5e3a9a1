"""The encoder in torch: pruning it, exporting it to ONNX, and reading it back."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch.nn import functional
from transformers import AutoConfig, AutoModel

from sluicegate.models.arrays import Array
from sluicegate.models.encoder import PAD, WINDOW
from sluicegate.models.tasks import OUTPUTS
from sluicegate.training.cascade.optimizer import DEVICE, mixed_precision, on_device

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LAYERS, _NEURONS = 4, 768
_STRIDES = {2: 4, 3: 4}


class Network(torch.nn.Module):  # type: ignore[misc]
    """A sentence encoder on the pruned vocabulary, with a linear output layer."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body
        # Frozen, so that words which training never shows stay close to their translations.
        self.body.embeddings.requires_grad_(False)
        self.heads = torch.nn.Linear(self.body.config.hidden_size, OUTPUTS)
        # By layer: how many neighbouring positions it merges into one, which saves most of its work.
        self.strides: dict[int, int] = {}
        self.to(DEVICE)

    @classmethod
    def pretrained(cls, base: str, rows: Sequence[int]) -> Self:
        """A hub model, with only these rows of its word embeddings."""
        body = AutoModel.from_pretrained(base, add_pooling_layer=False)
        kept = body.get_input_embeddings().weight[list(rows)].detach()
        body.set_input_embeddings(torch.nn.Embedding.from_pretrained(kept))
        return cls(body)

    @classmethod
    def exported(cls, base: str, path: Path) -> Self:
        """The inverse of `export`, but for rounding."""
        graph = onnx.load(path).graph
        stored: dict[str, Array] = {
            one.name: onnx.numpy_helper.to_array(one).astype(np.float32) for one in graph.initializer
        }

        # The export stores equal tensors once.
        stored |= {
            node.output[0]: stored[node.input[0]]
            for node in graph.node
            if node.op_type == "Identity" and node.input[0] in stored
        }

        def weights(name: str) -> Array:
            if name in stored:
                return stored[name]
            levels = stored[f"{name}_quantized"] - stored[f"{name}_zero_point"]
            return np.asarray(levels * stored[f"{name}_scale"])

        config = AutoConfig.from_pretrained(base)
        config.vocab_size = len(weights("body.embeddings.word_embeddings.weight"))
        network = cls(AutoModel.from_config(config, add_pooling_layer=False))
        network.shrink()
        # The export drops the names of the matrices, but stores them in the order of the modules.
        operands = {node.input[1] for node in graph.node if node.op_type == "MatMulInteger"}
        products = [name for name in stored if name in operands]
        linear = [name for name, module in network.named_modules() if isinstance(module, torch.nn.Linear)]
        state = {
            f"{name}.weight": weights(product.removesuffix("_quantized")).T
            for name, product in zip(linear, products, strict=True)
        }
        state |= {name: weights(name) for name in network.state_dict().keys() - state.keys()}
        network.load_state_dict({name: torch.from_numpy(array) for name, array in state.items()})
        return network

    def shrink(self, *, lowest: bool = False) -> None:
        """Keep a few layers, and in each the feed-forward neurons with the largest weights."""
        self.strides = _STRIDES
        stack = self.body.encoder.layer
        spread = np.linspace(0, (_LAYERS if lowest else len(stack)) - 1, _LAYERS).round().astype(int)
        self.body.encoder.layer = torch.nn.ModuleList(stack[index] for index in spread)
        for layer in self.body.encoder.layer:
            up, down = layer.intermediate.dense, layer.output.dense
            kept = (up.weight.norm(dim=1) * down.weight.norm(dim=0)).topk(_NEURONS).indices
            up.weight, up.bias, down.weight = map(
                torch.nn.Parameter, (up.weight[kept], up.bias[kept], down.weight[:, kept].contiguous())
            )

    def features(self, tokens: Array) -> torch.Tensor:
        """The mean state of each padded window."""
        with mixed_precision():
            return self._mean_state(on_device(tokens).long(), padded=True)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """One window with no padding, as it is served."""
        return self.heads(self._mean_state(tokens, padded=False))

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


def _attend(
    attention: Any, queries: torch.Tensor, states: torch.Tensor, mask: torch.Tensor | None
) -> torch.Tensor:
    def by_attention_head(projected: torch.Tensor) -> torch.Tensor:
        shape = projected.shape[0], -1, attention.num_attention_heads, attention.attention_head_size
        return projected.view(shape).transpose(1, 2)

    parts = attention.query(queries), attention.key(states), attention.value(states)
    query, key, value = map(by_attention_head, parts)
    if mask is None:
        attended = functional.scaled_dot_product_attention(query, key, value)
    else:
        # On a CPU, the fused operator's backward pass in bfloat16 takes half of a training step.
        scores = query * attention.attention_head_size**-0.5 @ key.transpose(2, 3)
        attended = (scores + torch.where(mask, 0, -1e4).to(scores.dtype)).softmax(-1) @ value
    return attended.transpose(1, 2).flatten(2)
