"""The two sentence encoders that the embedding learns from."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from sluicegate.models.arrays import Array
from sluicegate.training.cascade.network import BASE

# The first puts translations side by side. The second knows better which words belong to one subject.
MULTILINGUAL, ENGLISH = BASE, "sentence-transformers/all-MiniLM-L6-v2"
_LONGEST, _TOKENS_A_BATCH = 48, 1024


class Teacher:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModel.from_pretrained(name, dtype=torch.bfloat16, add_pooling_layer=False).eval()

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        return list(self.tokenizer(list(texts), truncation=True, max_length=_LONGEST)["input_ids"])

    def embed(self, rows: Sequence[Sequence[int]]) -> Array:
        """A unit vector for each row of tokens. A batch has rows of one length, so none is padded."""
        vectors = torch.empty(len(rows), self._model.config.hidden_size)
        by_length = sorted(range(len(rows)), key=lambda at: len(rows[at]))
        with torch.no_grad():
            for length, group in groupby(by_length, lambda at: len(rows[at])):
                for batch in torch.tensor(list(group)).split(_TOKENS_A_BATCH // length):
                    tokens = torch.tensor([rows[at] for at in batch.tolist()])
                    vectors[batch] = self._model(tokens).last_hidden_state.float().mean(1)
        return np.asarray(torch.nn.functional.normalize(vectors).numpy())
