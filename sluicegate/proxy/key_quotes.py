"""Finds our upstream key, or a long part of it, in what the upstream sends back."""

import re
from collections.abc import Callable
from functools import lru_cache

import aiohttp
import re2

from sluicegate.filters.leaks.randomness import looks_random

SHORTEST_QUOTE = 12
_SHORTEST_KEY = 8  # a shorter one is a placeholder, such as "EMPTY"
_SHOWN_WHEN_MASKED = 4
# What all of a provider's keys have. If these counted, a caller could start from them and guess the
# rest a character at a time, by seeing which errors are withheld.
_PUBLIC_PARTS = re.compile(r"^(?:[a-z]{1,8}\d{0,2}[-_]){1,3}|T3BlbkFJ|JQQJ99.{26}")


class KeyQuoted(aiohttp.ClientError):
    """A reply's body quotes the key."""


class KeyFinder:
    def __init__(self, key: str) -> None:
        size = SHORTEST_QUOTE
        parts = {
            part[at : at + size] for part in _PUBLIC_PARTS.split(key) for at in range(len(part) - size + 1)
        }
        parts |= {key, *(part.replace("/", "\\/") for part in parts)}
        self._parts = re2.compile("|".join(map(re2.escape, parts)).encode())
        self._ending = key[-_SHOWN_WHEN_MASKED:].encode()
        self.overlap = max(map(len, parts))

    def is_in(self, data: bytes, status: int = 200) -> bool:
        """An upstream that rejects a key tends to show it masked, which is withheld too."""
        return (status == 401 and self._ending in data) or self._parts.search(data) is not None


@lru_cache(maxsize=256)
def key_finder(key: str) -> KeyFinder | None:
    return KeyFinder(key) if len(key) >= _SHORTEST_KEY else None


@lru_cache(maxsize=256)
def quote_finder(key: str) -> Callable[[str], bool] | None:
    """For an answer's text, where a key such as `sk-no-key-required` may well turn up by chance."""
    finder = key_finder(key) if looks_random(key, SHORTEST_QUOTE) else None
    return (lambda text: finder.is_in(text.encode())) if finder else None
