"""Matching many patterns against text of any length, without holding the GIL for long."""

from collections.abc import Iterable, Iterator

import re2

from sluicegate.core.pausing import pause_point

BLOCK = 1 << 16
_CUT_SEARCH = 64
_DFA_MEMORY = 16 << 20


def blocks(text: str, overlap: int = 0, size: int = BLOCK) -> Iterable[tuple[int, str]]:
    """Pieces with their offsets, cut at a space where one is near. A short text is its own only piece."""
    return ((0, text),) if len(text) <= size + overlap else _pieces(text, overlap, size)


def _pieces(text: str, overlap: int, size: int) -> Iterator[tuple[int, str]]:
    start = 0
    while len(text) - start > size + overlap:
        cut = after_space(text, start + size)
        yield start, text[start : after_space(text, cut + overlap) if overlap else cut]
        start = cut
        pause_point()
    yield start, text[start:]


def after_space(text: str, limit: int) -> int:
    """The start of a word shortly before `limit`, or failing that `limit`."""
    return text.rfind(" ", max(limit - _CUT_SEARCH, 0), limit) + 1 or limit


class PatternSet:
    """Says which of many RE2 patterns occur, in one linear pass. Threads may share it."""

    def __init__(self, patterns: Iterable[str]) -> None:
        options = re2.Options()
        options.max_mem = _DFA_MEMORY
        options.log_errors = False
        self._set = re2.Set.SearchSet(options)
        for pattern in patterns:
            self._set.Add(pattern)
        self._set.Compile()

    def matching(self, text: str) -> list[int]:
        """The patterns' positions in the order given."""
        return sorted(self._set.Match(text.encode()) or ())

    def any_in(self, data: bytes) -> bool:
        return self._set.Match(data) is not None
