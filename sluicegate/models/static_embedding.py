"""A sentence embedding with no network: a text's vector is the sum of one vector for each of its pieces."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import log, log1p
from typing import NamedTuple, Self

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from sluicegate.models.arrays import Array

FILE, FORM = "topics.npz", "static-embedding/1"
WORD_START = "▁"
LEVELS = 16  # a number takes four bits
STEP = 0.42  # between levels, in a vector's standard deviations
_PIECES_AT_ONCE = 4096


def tokenizer_of(pieces: Sequence[str], scores: Sequence[float]) -> Tokenizer:
    """The first piece stands for what no other covers. Punctuation and symbols are dropped."""
    tokenizer = Tokenizer(models.Unigram(list(zip(pieces, scores, strict=True)), 0))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    words = pre_tokenizers.Split(Regex(r"[^\p{L}\p{M}\p{N}]+"), "removed")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, pre_tokenizers.Metaspace(WORD_START)])
    return tokenizer


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


class Bag(NamedTuple):
    """A text's distinct pieces. One that is said again weighs less than a new one."""

    pieces: Array
    weights: Array
    total: int

    @classmethod
    def of(cls, pieces: Iterable[int] | Counter[int]) -> Self:
        counts = Counter(pieces)
        weights = np.sqrt(np.fromiter(counts.values(), np.float32, len(counts)))
        return cls(np.fromiter(counts, np.intp, len(counts)), weights, counts.total())


class Gist(NamedTuple):
    """What is kept of a text."""

    vector: Array  # of length 1, or 0 if the text has no words
    mass: float  # its length before that, which grows with how much the text says
    pieces: int
    dependence: float  # how much its wording leans on an earlier message, in logits
    small_talk: float  # the share of it, by weight, whose words greetings and thanks are made of

    def follow_up_features(self, context: Sequence["Gist"]) -> list[float]:
        closest = max((float(self.vector @ own.vector) for own in context), default=0.0)
        return [closest, not context, log(self.mass + 0.1), log1p(self.pieces), 1.0]


class StaticEmbedding:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        pieces = arrays["pieces"].tobytes().decode().split("\n")
        self._tokenizer = tokenizer_of(pieces, arrays["scores"].tolist())
        self._levels, self.lengths = arrays["levels"], arrays["lengths"].astype(np.float32)
        self._dependence = arrays["dependence"].astype(np.float32)
        self._small_talk = arrays["small_talk"]
        self._follow_up = arrays["follow_up"]
        self.background = unit(arrays["background"].astype(np.float32))  # everyday prompts on any subject

    def pieces(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def vectors(self, pieces: Array) -> Array:
        packed = self._levels[pieces]
        levels = np.concatenate([packed // LEVELS, packed % LEVELS], axis=1).astype(np.float32)
        levels -= (LEVELS - 1) / 2
        levels *= self.lengths[pieces, None] * (STEP / levels.shape[1] ** 0.5)
        return levels

    def gist(self, bag: Bag) -> Gist:
        distinct, weights, count = bag
        vector = np.zeros(2 * self._levels.shape[1], np.float32)
        for at in range(0, len(distinct), _PIECES_AT_ONCE):
            vector += weights[at : at + _PIECES_AT_ONCE] @ self.vectors(distinct[at : at + _PIECES_AT_ONCE])
        mass, sizes = float(np.linalg.norm(vector)), self.lengths[distinct]
        dependence = float(self._dependence[distinct].sum()) / max(len(distinct), 1) ** 0.5
        small_talk = float(sizes @ self._small_talk[distinct] / sizes.sum()) if len(sizes) else 1.0
        return Gist(vector / (mass + 1e-9), mass, count, dependence, small_talk)

    def follow_up_logit(self, gist: Gist, context: Sequence[Gist]) -> float:
        """Whether a text goes on from those before it, and is no request of its own."""
        return gist.dependence + float(self._follow_up @ gist.follow_up_features(context))
