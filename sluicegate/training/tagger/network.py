"""The tagger in torch, and its export to ONNX."""

import re
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import quant_pre_process, quantize_dynamic
from safetensors import safe_open
from torch import nn

from sluicegate.models.tagger import PADDING, PIECES, SHAPES, TAGS, UNKNOWN

BASE = "google-bert/bert-base-multilingual-cased"
_PIECE_WIDTH, _WIDTH, _STATE = 80, 128, 96
# Latin, Cyrillic, punctuation, and single characters of any script.
_KEPT_PIECE = re.compile(r"(?:##)?(?:[\x00-\u024f\u0400-\u04ff\u1e00-\u1eff]+|.)")


def base_pieces() -> tuple[list[str], torch.Tensor]:
    """The base model's word pieces that we keep, and their embeddings."""
    pieces = Path(hf_hub_download(BASE, "vocab.txt")).read_text("utf-8").split("\n")
    rows = [pieces.index(PADDING), pieces.index(UNKNOWN)]
    rows += [
        row for row, own in enumerate(pieces) if _KEPT_PIECE.fullmatch(own) and not re.match(r"\[\w", own)
    ]
    with safe_open(hf_hub_download(BASE, "model.safetensors"), "pt") as file:
        vectors = file.get_tensor("bert.embeddings.word_embeddings.weight")[rows]
    vectors = nn.functional.normalize(vectors - vectors.mean(0)) * vectors.shape[1] ** 0.5
    vectors[0] = 0
    return [pieces[row] for row in rows], vectors


class TaggerNetwork(nn.Module):  # type: ignore[misc]
    """The pieces' embeddings are frozen, so that names which training never shows stay near the others."""

    def __init__(self, vectors: torch.Tensor) -> None:
        super().__init__()
        self.vectors = vectors
        self.narrow = nn.Linear(vectors.shape[1], _PIECE_WIDTH, bias=False)
        self.mix = nn.Linear(PIECES * _PIECE_WIDTH, _WIDTH)
        self.traits = nn.ModuleList(nn.Embedding(size, _WIDTH) for size in (SHAPES, 8, 2))
        for trait in self.traits:
            nn.init.normal_(trait.weight, std=0.2)
        self.neighbours = nn.Linear(3 * _WIDTH, _WIDTH)
        self.reader = nn.LSTM(_WIDTH, _STATE, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(
            nn.Linear(2 * _STATE + _WIDTH, _STATE), nn.ReLU(), nn.Linear(_STATE, len(TAGS))
        )

    def logits(self, words: torch.Tensor) -> torch.Tensor:
        rows, places = words[..., :PIECES].unique(return_inverse=True)
        return self._read(nn.functional.embedding(places, self.narrow(self.vectors[rows])), words)

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        """As it is served, from the narrowed embeddings in eight bits."""
        return self._read(self.table[words[..., :PIECES]].float() * self.step, words).softmax(-1)

    def _read(self, pieces: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        states = self.mix(pieces.flatten(2))
        for column, trait in enumerate(self.traits, PIECES):
            states = states + trait(words[..., column])
        edge = torch.zeros_like(states[:, :1])
        around = torch.cat([edge, states, edge], 1)
        states = states + self.neighbours(torch.cat([around[:, :-2], states, around[:, 2:]], 2)).relu()
        states = nn.functional.layer_norm(states, (_WIDTH,))
        return self.head(torch.cat([self.reader(states)[0], states], 2))

    def export(self, path: Path) -> None:
        with torch.no_grad():
            narrowed = self.narrow(self.vectors)
        self.step = narrowed.abs().amax(0) / 127
        self.table = (narrowed / self.step).round().to(torch.int8)
        torch.onnx.export(
            self.eval(),
            (torch.zeros((1, 8, PIECES + 3), dtype=torch.int32),),
            path,
            input_names=["words"],
            output_names=["chances"],
            dynamic_axes={"words": {1: "length"}},
            opset_version=17,
            do_constant_folding=False,  # which would store the table as floats
            dynamo=False,
        )
        quantize(path)


def quantize(graph: Path) -> None:
    """To seven-bit weights, which halves its time, and cannot overflow on a processor without VNNI."""
    quant_pre_process(graph, graph, skip_symbolic_shape=True)
    quantize_dynamic(graph, graph, ["MatMul", "LSTM"], per_channel=True, reduce_range=True)
