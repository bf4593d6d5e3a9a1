"""Which words exist, how common they are, and the usual order of pairs of them."""

import gzip
import math
import re
import sys
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

import orjson

from sluicegate.core import ModelError

LEXICON_FORMAT = 1
LEXICON_FILE = Path(__file__).parent.parent / "models" / "weights" / "lexicon.json.gz"

WORD = re.compile(r"[^\W\d_]+")

_RANK_LIMITS = (0, 150, 2000, 10_000, math.inf)  # by length
_LONGEST_WORD = 16
_STEM = 4
_UNKNOWN_WORD_COST = 9.0
_UNKNOWN_LETTER_COST = 2.6
_PAIR_BONUS = 2.0


class Lexicon:
    def __init__(self, words: Sequence[str], pairs: Sequence[str]) -> None:
        self.words = words  # lower case, commonest first
        self.rank = {word: rank for rank, word in enumerate(words)}
        # Pairs that are rare in the reverse order. Interned, since each word is in many.
        flat = map(sys.intern, " ".join(pairs).split())
        self.pairs = set(zip(flat, flat, strict=True))

    def knows(self, word: str) -> bool:
        """Nearly any two or three letters are a word somewhere, so short ones must be common."""
        return self.rank.get(word, math.inf) < _RANK_LIMITS[min(len(word), 4)]

    def order(self, words: Sequence[str]) -> int:
        """How many neighbours stand in their usual order."""
        return sum(map(self.pairs.__contains__, pairwise(words)))

    @cached_property
    def _stems(self) -> set[str]:
        return {word[:_STEM] for word in self.words}

    def split(self, letters: str) -> list[str]:
        """The likeliest words in a run of letters that has lost its spaces."""
        ranks, stems = self.rank, self._stems
        lower = letters.replace("İ", "i").lower()  # the one capital that lowers to two
        best = [0.0] + [math.inf] * len(lower)
        starts = [0] * len(best)
        unknown_cost, unknown_start = math.inf, 0
        for start in range(len(lower)):
            so_far, previous = best[start], lower[starts[start] : start]
            if so_far + _UNKNOWN_WORD_COST < unknown_cost:
                unknown_cost, unknown_start = so_far + _UNKNOWN_WORD_COST, start
            unknown_cost += _UNKNOWN_LETTER_COST
            if unknown_cost < best[start + 1]:
                best[start + 1], starts[start + 1] = unknown_cost, unknown_start
            for end in range(start + 1, min(start + _LONGEST_WORD, len(lower)) + 1):
                word = lower[start:end]
                if (rank := ranks.get(word)) is None:
                    if end - start == _STEM and word not in stems:
                        break
                    continue
                if rank >= _RANK_LIMITS[min(end - start, 4)]:
                    continue
                # A word's negative log-probability follows from its rank, by Zipf's law.
                cost = so_far + math.log(10 * (rank + 1)) - _PAIR_BONUS * ((previous, word) in self.pairs)
                if cost < best[end]:
                    best[end], starts[end] = cost, start
        words, end = [], len(lower)
        while end:
            words.append(letters[starts[end] : end])
            end = starts[end]
        return words[::-1]


@cache
def lexicon() -> Lexicon:
    try:
        stored = orjson.loads(gzip.decompress(LEXICON_FILE.read_bytes()))
    except (OSError, EOFError, ValueError) as error:
        raise ModelError(f"cannot read {LEXICON_FILE}: {error}") from None
    if stored["format"] != LEXICON_FORMAT:
        raise ModelError(
            f"{LEXICON_FILE} has format {stored['format']}, and this release reads {LEXICON_FORMAT}"
        )
    return Lexicon(stored["words"], stored["pairs"])
