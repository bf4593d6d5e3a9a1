"""Finds values again once they are known, wherever they stand."""

import re
from collections.abc import Iterator
from hashlib import blake2b

from sluicegate.filters.masking.recognisers import Found
from sluicegate.text.matching import blocks

_LETTER = "[^\\W_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"  # of a script that has spaces
_TOKEN = re.compile(rf"\\[nrt]|{_LETTER}+|\S")
_INSIDE_WORD = re.compile(f"(?<={_LETTER}){_LETTER}")
_FEW = 24  # values, for which a search for each is quicker than a look at each token


class KnownValues:
    def __init__(self) -> None:
        self.digest = b""  # of all that was added, in order
        self._kinds: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}  # by the first token

    def add(self, value: str, kind: str) -> None:
        if value not in self._kinds and (first := _TOKEN.match(value)):
            self._kinds[value] = kind
            self._lengths.setdefault(first[0], set()).add(len(value))
            self.digest = blake2b(self.digest + f"{kind} {value}".encode(), digest_size=16).digest()

    def find(self, text: str) -> Iterator[Found]:
        """As whole words, in their own case."""
        for offset, block in blocks(text):
            if len(self._kinds) <= _FEW and not any(first in block for first in self._lengths):
                continue
            for token in _TOKEN.finditer(block):
                if token[0] in self._lengths:
                    start = offset + token.start()
                    for length in self._lengths[token[0]]:
                        kind = self._kinds.get(value := text[start : start + length])
                        if kind and not _INSIDE_WORD.match(text, start + len(value)):
                            yield Found(start, start + len(value), kind)
