"""Finds values again once they are known, wherever they stand."""

import re
from collections.abc import Iterator
from hashlib import blake2b

from sluicegate.filters.masking.recognisers import Found
from sluicegate.models.tagger import UNSPACED
from sluicegate.text.matching import blocks

_LETTER = rf"[^\W_{UNSPACED}]"
_BLOCK = 4096
_FEW = 24  # values, for which a search for each is quicker than a look at each token


class KnownValues:
    def __init__(self) -> None:
        self.digest = b""  # of all that was added, in order
        self._token = re.compile(rf"\\[nrt]|{_LETTER}+|\S")
        self._inside_word = re.compile(f"(?<={_LETTER}){_LETTER}")
        self._kinds: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}  # by the first token

    def add(self, value: str, kind: str) -> None:
        if value not in self._kinds and (first := self._token.match(value)):
            self._kinds[value] = kind
            self._lengths.setdefault(first[0], set()).add(len(value))
            self.digest = blake2b(self.digest + f"{kind} {value}".encode(), digest_size=16).digest()

    def find(self, text: str) -> Iterator[Found]:
        """As whole words, in their own case."""
        for offset, block in blocks(text, size=_BLOCK):
            if len(self._kinds) <= _FEW and not any(first in block for first in self._lengths):
                continue
            for token in self._token.finditer(block):
                if token[0] in self._lengths:
                    start = offset + token.start()
                    for length in self._lengths[token[0]]:
                        kind = self._kinds.get(value := text[start : start + length])
                        if kind and not self._inside_word.match(text, start + len(value)):
                            yield Found(start, start + len(value), kind)
