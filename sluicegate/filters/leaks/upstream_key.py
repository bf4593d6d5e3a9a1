"""Finds our upstream key, or a long part of it, in what the upstream sends back."""

import re
from functools import lru_cache

import re2

from sluicegate.core import Finding
from sluicegate.filters.leaks.randomness import looks_random
from sluicegate.text.stream_matching import Shapes, ShapeWatcher

SHORTEST_QUOTE = 12
_SHORTEST_KEY = 8  # a shorter one is a placeholder, such as "EMPTY"
_SHOWN_WHEN_MASKED = 4
# What all of a provider's keys have, and words. If these counted, a caller could start from them and guess
# the rest a character at a time, by seeing which replies are withheld.
_PUBLIC_PARTS = re.compile(
    r"^(?:[a-z]{1,24}\d{0,2}[-_]){1,5}|(?:\b|_)[A-Z]?[a-z]{5,24}(?:[-_.]|\Z)|T3BlbkFJ|JQQJ99.{26}"
)
_USUAL = r"[\w+/=.~-]"
_USUAL_RUNS, _ANY_RUNS = (Shapes([f"{own}{{{SHORTEST_QUOTE},}}"], 512) for own in (_USUAL, "[!-~]"))


class KeyFinder:
    def __init__(self, key: str) -> None:
        size = SHORTEST_QUOTE
        parts = {
            part[at : at + size] for part in _PUBLIC_PARTS.split(key) for at in range(len(part) - size + 1)
        }
        parts |= {key, *(part.replace("/", "\\/") for part in parts)}
        self._parts = re2.compile("|".join(map(re2.escape, parts)).encode())
        self._key = key
        self.overlap = max(map(len, parts))
        self.runs = _USUAL_RUNS if re.fullmatch(f"{_USUAL}+", key) else _ANY_RUNS
        self.is_random = looks_random(key, size)  # or an answer may have it by chance

    def is_in(self, data: bytes, status: int = 200) -> bool:
        """An upstream that rejects a key tends to show it masked, which is withheld too."""
        is_masked = status == 401 and self._key[-_SHOWN_WHEN_MASKED:].encode() in data
        return is_masked or self._parts.search(data) is not None

    def is_whole_in(self, text: str) -> bool:
        return self._key in text


@lru_cache(maxsize=256)
def key_finder(key: str) -> KeyFinder | None:
    return KeyFinder(key) if len(key) >= _SHORTEST_KEY else None


class UpstreamKeyWatcher(ShapeWatcher):
    """It holds whatever could be a key. To hold only what begins like ours would show how that begins."""

    def __init__(self, key: KeyFinder) -> None:
        super().__init__(key.runs)
        self._key = key

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        if self._key.is_in(self._data[start:end]):
            return [Finding("secret", "upstream_key", 1.0, *self._span(start, end))], end
        return [], end if end - start < self._shapes.bound else end - SHORTEST_QUOTE
