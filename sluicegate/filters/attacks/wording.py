"""The features that tenants' heads read, and the two kinds of model over them.

Tenants keep heads that hold these hashes, so nothing here may change what a text hashes to. That is why
it shares nothing with the shipped models, whose features are free to change.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.uint64]

# A long run of letters is several tokens, so that nothing hides in one. So is a script without spaces.
TOKEN = re.compile(r"[^\W_\u0e00-\u0eff\u2e80-\ud7ff]{1,12}|\S")
_SENTENCE_END = re.compile(r"[.!?][\"')\]]?\s+|[。！？\n]\s*|\\n")
_NUMBER, _OPENING = 1, np.uint64(2)  # the hashes of any number, and of the start of a piece
_MIX = np.uint64(0x9E3779B97F4A7C15)
_STRIDE = 200  # characters


def sentences(text: str) -> list[str]:
    """They add up to the text. Stored heads hold their hashes, so these boundaries must never change."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)]) if start < end]


def stretches(text: str) -> Iterator[str]:
    """A few sentences' worth at a time, each overlapping the last by half."""
    for start in range(0, max(len(text) - _STRIDE, 1), _STRIDE):
        yield text[start : start + 2 * _STRIDE]


class Tokens:
    """For each token of some pieces of text: its id, those of the pair and triple that it ends, its piece."""

    def __init__(self, pieces: Sequence[str]) -> None:
        tokens = [TOKEN.findall(piece) for piece in pieces]
        hashes = [_NUMBER if token.isdecimal() else crc32(token.lower().encode()) for token in chain(*tokens)]
        self.piece = np.arange(len(pieces)).repeat(np.fromiter(map(len, tokens), np.intp))
        before = np.arange(len(hashes)) - 1
        opens = (before < 0) | (self.piece != self.piece[before])
        self.words: Ids = np.array(hashes, np.uint64)
        self.pairs: Ids = np.where(opens, _OPENING, self.words[before]) << np.uint64(32) | self.words
        self.triples: Ids = np.where(opens, _OPENING, self.pairs[before]) * _MIX + self.words


def among(ids: Ids, ordered: Ids) -> NDArray[np.bool_]:
    """Like `np.isin`, without sorting the second again."""
    return ordered.searchsorted(ids, "right") > ordered.searchsorted(ids)


class Specimens(NamedTuple):
    """Sets of ids, to find the one that a text is a variant of."""

    ids: Ids  # sorted
    owners: NDArray[np.intp]  # the set that each stands in
    sizes: NDArray[np.intp]  # by set

    @classmethod
    def of(cls, sets: Sequence[Ids]) -> Self:
        distinct = list({ids.tobytes(): ids for ids in map(np.unique, sets) if len(ids)}.values())
        sizes = np.fromiter(map(len, distinct), np.intp)
        ids = np.concatenate([np.empty(0, np.uint64), *distinct])
        order = ids.argsort(kind="stable")
        return cls(ids[order], np.arange(len(sizes)).repeat(sizes)[order], sizes)

    def shared_with(self, ids: Ids) -> NDArray[np.intp]:
        """How many of these ids each set holds."""
        distinct = np.unique(ids)
        starts = self.ids.searchsorted(distinct)
        counts = self.ids.searchsorted(distinct, "right") - starts
        at = np.arange(counts.sum()) + (starts - counts.cumsum() + counts).repeat(counts)
        return np.bincount(self.owners[at], minlength=len(self.sizes))


def style_features(stretch: str) -> Ids:
    tokens = Tokens([stretch])
    return np.unique(np.concatenate((tokens.words, tokens.pairs)))


class Style(NamedTuple):
    """A linear model over the words and pairs of a stretch."""

    ids: Ids  # sorted
    weights: NDArray[np.float32]
    bias: NDArray[np.float32]

    def margin(self, stretch: str) -> float:
        ids = style_features(stretch)
        total = self.weights[self.ids.searchsorted(ids[among(ids, self.ids)])].sum()
        return float(total / max(len(ids), 1) ** 0.5 + self.bias)
