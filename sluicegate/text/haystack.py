"""Substring searches in the request, which stay cheap when both it and the answer are long."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sluicegate.text.matching import BLOCK, blocks

LARGEST_CACHED = 1 << 15  # characters of a system prompt whose analysis is kept for the next request

_SMALL = 1 << 15  # characters; below this, a plain search is as quick as the index
_SEARCHES_BEFORE_INDEX = 64
# From these sizes, converting and indexing take too long to be left to the event loop.
_CONVERT_AHEAD, _INDEX_AHEAD = 1 << 20, 1 << 19
_WIDE_WORK = 16  # converting a character of another script, beside one of ASCII
_MOST_CANDIDATES = 2048
_WEIGHTS = np.array([pow(0x9E3779B1, power + 1, 1 << 32) for power in range(8)], np.uint32)


def is_dense(text: str) -> bool:
    """Whether it is in a script such as Chinese, where a character says about twice as much."""
    sample = text[:: len(text) // 256 + 1]
    return len(sample.encode()) > 2 * len(sample)


def _converting_work(text: str) -> int:
    return len(text) if text.isascii() or text[:: len(text) // 16 + 1].isascii() else len(text) * _WIDE_WORK


def _codes(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


class Haystack:
    def __init__(self, texts: Sequence[str], convert: Callable[[str], str] | None = None) -> None:
        """`convert` is applied when the text is first needed, a block at a time."""
        self._texts, self._convert = texts, convert
        self._searches = 0

    def prepared(self) -> Self:
        """Does now what would take long later. Most answers never search, so a short text waits."""
        if sum(map(_converting_work, self._texts)) > _CONVERT_AHEAD and len(self.text) > _INDEX_AHEAD:
            self._searches = _SEARCHES_BEFORE_INDEX + len(self._index)
        return self

    @cached_property
    def text(self) -> str:
        if not (convert := self._convert):
            return "\n".join(self._texts)
        return "\n".join(["".join([convert(block) for _, block in blocks(text)]) for text in self._texts])

    @cached_property
    def _width(self) -> int:
        return 4 if is_dense(self.text) else 8

    @cached_property
    def _index(self) -> NDArray[np.uint64]:
        """The text cut into cells of `_width` characters: each one's hash above its position, sorted."""
        width = self._width
        index = np.arange(0, len(self.text) - width + 1, width, dtype=np.uint64)
        for start in range(0, len(index) * width, BLOCK):
            cells = _codes(self.text[start : min(start + BLOCK, len(index) * width)]).reshape(-1, width)
            index[start // width :][: len(cells)] |= (cells @ _WEIGHTS[:width]).astype(np.uint64) << 32
        index.sort()
        return index

    def __contains__(self, needle: str) -> bool:
        return self.find(needle) >= 0

    def find(self, needle: str) -> int:
        """Where it first stands, or -1."""
        text = self.text
        if len(text) <= _SMALL:
            return text.find(needle)
        self._searches += 1
        if self._searches <= _SEARCHES_BEFORE_INDEX or len(needle) < 2 * (width := self._width) - 1:
            return text.find(needle)
        # Wherever the needle lies, one of its first offsets falls on a cell, and so does every `width`th.
        hashes = np.correlate(_codes(needle), _WEIGHTS[:width]).astype(np.uint64) << 32
        lows = self._index.searchsorted(hashes).tolist()
        counts = (self._index.searchsorted(hashes | 0xFFFFFFFF, "right") - lows).tolist()
        found = []
        for first in range(width):
            offset = min(range(first, len(counts), width), key=counts.__getitem__)
            if counts[offset] > _MOST_CANDIDATES:
                return text.find(needle)
            for entry in self._index[lows[offset] : lows[offset] + counts[offset]].tolist():
                if (start := (entry & 0xFFFFFFFF) - offset) >= 0 and text.startswith(needle, start):
                    found.append(start)
                    break
        return min(found, default=-1)
