"""Substring tests against the request, which stay cheap when both it and the answer are long."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

LARGEST_CACHED = 1 << 15  # characters of a system prompt whose analysis is kept for the next request

_WORD = 8  # bytes
_SMALL = 1 << 15
_SEARCHES_BEFORE_INDEX = 64


class Haystack:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._searches = 0

    @cached_property
    def text(self) -> str:
        return "\n".join(self._texts)

    @cached_property
    def _words(self) -> NDArray[np.uint64]:
        data = self.text.encode()
        return np.sort(np.frombuffer(data, np.uint64, len(data) // _WORD))

    def __contains__(self, needle: str) -> bool:
        if len(self.text) > _SMALL:
            self._searches += 1
            if self._searches > _SEARCHES_BEFORE_INDEX and not self._may_hold(needle.encode()):
                return False
        return needle in self.text

    def _may_hold(self, needle: bytes) -> bool:
        """Wherever the needle lies, every eighth of its words is one of the text's aligned words."""
        if len(needle) < 2 * _WORD - 1:
            return True
        words = np.ndarray(len(needle) - _WORD + 1, np.uint64, needle, strides=(1,))
        known = (self._words.take(self._words.searchsorted(words), mode="clip") == words).tolist()
        return any(all(known[alignment::_WORD]) for alignment in range(_WORD))
