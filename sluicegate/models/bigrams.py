"""A count-based language model that scores a prompt in a few dozen array operations.

A token is a run of letters, of digits or of punctuation, with the space before it; a Chinese or Japanese
character is a token alone. It is identified by a hash of its first eight bytes, so there is no vocabulary.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from sluicegate.models.arrays import Array

WORD_BITS, PAIR_BITS, SHAPE_BITS = 20, 21, 18
CHECK_BITS = 8  # more bits of a pair's hash, kept beside its gain so that a collision counts as unseen
STEPS_PER_NAT = 6  # the tables hold logarithms as small integers


class Kind(IntEnum):
    SPACE = 0
    BREAK = 1
    LOWER = 2
    UPPER = 3
    DIGIT = 4
    MARK = 5
    ALPHABET = 6  # the first byte of a Greek, Cyrillic, Hebrew, Arabic or Indic letter
    IDEOGRAPH = 7  # the first byte of any other character beyond Latin
    TRAIL = 8


def _byte_kinds() -> Array:
    kinds = np.full(256, Kind.MARK, np.uint8)
    for kind, ranges in {
        Kind.BREAK: [(0x00, 0x1F)],
        Kind.SPACE: [(0x20, 0x20)],
        Kind.DIGIT: [(0x30, 0x39)],
        Kind.UPPER: [(0x41, 0x5A)],
        Kind.LOWER: [(0x61, 0x7A), (0xC3, 0xCD), (0xE1, 0xE1)],
        Kind.TRAIL: [(0x80, 0xBF)],
        Kind.ALPHABET: [(0xCE, 0xE0)],
        Kind.IDEOGRAPH: [(0xE2, 0xFF)],
    }.items():
        for first, last in ranges:
            kinds[first : last + 1] = kind
    return kinds


def _byte_pair_tables() -> tuple[Array, Array]:
    """For any two bytes: whether a token starts at the second, and the shape of one that they start."""
    second, first = np.divmod(np.arange(1 << 16), 256)
    kinds = _byte_kinds()
    joined = np.eye(len(Kind), dtype=bool)
    joined[Kind.SPACE, :] = joined[:, Kind.TRAIL] = True
    joined[Kind.UPPER, Kind.LOWER] = joined[Kind.TRAIL, [Kind.LOWER, Kind.ALPHABET]] = True
    spaced = first == ord(" ")
    lead = np.where(spaced, second, first)
    # Punctuation is its own shape, and beyond ASCII the first byte tells the script.
    exact = np.isin(kinds[lead], [Kind.MARK, Kind.ALPHABET, Kind.IDEOGRAPH])
    script = np.where((lead >= 0xE3) & (lead <= 0xE9), 0xE4, np.where(lead >= 0xCE, lead & 0xFE, lead))
    shapes = np.where(exact, script, kinds[lead]) + 256 * spaced
    return ~joined[kinds[first], kinds[second]], shapes.astype(np.uint64)


_STARTS_TOKEN, _SHAPES = _byte_pair_tables()
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_GAIN_IF_CHECKED = np.array([*range(256), 0], np.float32)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_PAIR_MIXER = np.uint64(0xC2B2AE3D27D4EB4F)
_SHAPE_MIXERS = np.array([0xD6E8FEB86659FD93, 0xA0761D6478BD642F, 0xE7037ED1A0B428DB], np.uint64)


class TokenSlots(NamedTuple):
    """A text's tokens and their slots in the tables."""

    edges: Array  # byte offsets; one more than there are tokens
    shapes: Array
    words: Array
    pairs: Array  # the token with the one before it
    runs: Array  # its shape with the two before it


def tokenize(data: bytes) -> TokenSlots:
    # Two tokens of context go in front, and the zeros behind close the last token and pad its read.
    padded = b".\n" + data + bytes(8)
    couples = np.ndarray((len(data) + 2,), "<u2", padded, strides=(1,))
    starts = np.empty(len(data) + 3, bool)
    _STARTS_TOKEN.take(couples, out=starts[1:], mode="wrap")
    starts[0] = starts[2] = starts[-1] = True
    edges = starts.nonzero()[0]
    firsts = edges[:-1]
    octets = np.ndarray((len(data) + 2,), "<u8", padded, strides=(1,))[firsts]
    octets &= _FIRST_BYTES.take(edges[1:] - firsts, mode="clip")
    shapes = _SHAPES.take(octets.astype(np.uint16))
    octets *= _MIXER
    octets ^= octets >> 29
    pairs = octets[1:-1] * _PAIR_MIXER + octets[2:]
    return TokenSlots(
        edges[2:] - 2,
        shapes[2:],
        (octets[2:] >> 64 - WORD_BITS).view(np.int64),
        (pairs >> 64 - PAIR_BITS - CHECK_BITS).view(np.int64),
        (np.correlate(shapes, _SHAPE_MIXERS) >> 64 - SHAPE_BITS).view(np.int64)[: len(pairs)],
    )


@dataclass(frozen=True)
class Bigrams:
    """Witten-Bell bigrams of ordinary text, compared with a model of optimized suffixes.

    Over a window, the sum of `surprisal - gain` is the negative log-likelihood as ordinary text: each
    word carries the back-off cost of the pair that it opens.
    """

    surprisal: Array  # by word, when its pair was never seen; 0 for an unknown word
    gains: Array  # by pair: the check bits, then the gain
    word_odds: Array  # by word: log-odds of suffix against ordinary text, before the gain
    run_odds: Array  # by run of shapes: the same

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(*(arrays[field.name] for field in fields(cls)))

    def gain(self, pairs: Array) -> Array:
        """How much likelier each word is after the one before it."""
        entries = self.gains.take(pairs >> CHECK_BITS) ^ (pairs.astype(np.uint16) << 8)
        return np.asarray(_GAIN_IF_CHECKED.take(entries, mode="clip"))

    def oddness(self, tokens: TokenSlots) -> Array:
        """For each token, how much likelier it is in a suffix than in ordinary text, in steps."""
        odds = self.word_odds.take(tokens.words) - self.gain(tokens.pairs)
        odds += self.run_odds.take(tokens.runs)
        return np.asarray(odds)
