"""Hashed character 4-grams, words and word pairs, with no Python loop over the text.

A feature belongs to the position at which it is complete, and depends on the `CONTEXT` characters
before that and nothing else. So a text gives the same features whole or in pieces.
"""

import numpy as np
from numpy.typing import NDArray

BUCKET_BITS = 17
# Row 0 stands for no feature. Each kind has its own rows, so a pair never collides with a word.
FEATURES = 1 + (3 << BUCKET_BITS)
LONGEST_WORD = 16
CONTEXT = 2 * LONGEST_WORD + 4
BLANK_CONTEXT = " " * CONTEXT

_MIX, _REMIX = 0x9E3779B1, 0x85EBCA6B
# numpy's fixed cost for a call outweighs the work on a short text, so each hash is one product,
# and every constant is an array already.
_GRAM_WEIGHTS, _WORD_WEIGHTS = (
    (np.array(weights, object) % 2**32).astype(np.uint32)
    for weights in (
        [_MIX**2 * _REMIX, _MIX * _REMIX, _MIX**2, _MIX],
        [[_MIX, -_MIX, 0], [_MIX**2, _MIX - _MIX**2, -_MIX]],
    )
)
_SHIFT = np.array(32 - BUCKET_BITS, np.uint32)
_FIRST_ROWS = 1 + (np.arange(3, dtype=np.uint32)[:, None] << BUCKET_BITS)
_FIRST_GRAM_ROW, _FIRST_WORD_ROWS = _FIRST_ROWS[0], _FIRST_ROWS[1:]
_REACH = np.array(LONGEST_WORD)
# Scripts written without spaces start at about this code point; each of their characters is a word.
_UNSPACED = ((0x0E00, 0x0F00), (0x2E80, 0xD800), (0xF900, 0xFB00))
_INDIC = (0x0900, 0x0E00)  # vowel signs are not letters to `isalpha`, but they are part of the word


def _character_table() -> NDArray[np.uint32]:
    """By character: a scrambled code (0 for a space), and its factors as either letter of a pair."""
    points = np.arange(0x10000, dtype=np.uint32)
    characters = points.view("U1")
    folded = points.copy()
    capitals = np.flatnonzero(np.strings.isupper(characters))
    folded[capitals] = [ord(chr(point).lower()[0]) for point in capitals]
    folded[np.strings.isdecimal(characters)] = ord("0")
    folded[ord("’")] = ord("'")
    mixed = (folded + 1) * _MIX
    remixed = (mixed ^ (mixed >> 15)) * _REMIX
    codes = (remixed ^ (remixed >> 13)) | 1
    codes[np.strings.isspace(characters)] = 0
    joins = np.strings.isalnum(characters)
    joins[slice(*_INDIC)] = True
    for start, end in _UNSPACED:
        joins[start:end] = False
    return np.array([codes, (codes >> 3) * joins, codes * joins])


_CHARACTERS = _character_table()


def feature_grid(text: str) -> NDArray[np.uint32]:
    """Ids as [kind, position] for all but the first `CONTEXT` characters, which serve only as context."""
    columns = _CHARACTERS.take(np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32), 1, mode="wrap")
    codes = columns[0]
    grid = np.zeros((3, len(text) - CONTEXT), np.uint32)
    np.add(np.correlate(codes[CONTEXT - 3 :], _GRAM_WEIGHTS) >> _SHIFT, _FIRST_GRAM_ROW, grid[0])

    # A word's hash is a sum over its letter pairs, so it is a difference of two running totals.
    # Index i stands for character i + 1.
    pairs = columns[1, :-1] * columns[2, 1:]
    totals = np.add.accumulate(pairs + codes[1:], dtype=np.uint32)
    ending = np.logical_xor(codes[1:-1], pairs[1:])
    ending[:2] = True  # sentinels: every word needs two earlier word ends
    ends = ending.nonzero()[0]
    first = ends.searchsorted(CONTEXT - 2)
    own = ends[first:]
    word_start = np.maximum(ends[first - 1 : -1], own - _REACH)
    pair_start = np.maximum(ends[first - 2 : -2], word_start - _REACH)
    hashes = _WORD_WEIGHTS @ totals.take(np.concatenate((own, word_start, pair_start))).reshape(3, -1)
    # A word is known to have ended one character later.
    known_at = own - (CONTEXT - 2)
    grid[1][known_at], grid[2][known_at] = (hashes >> _SHIFT) + _FIRST_WORD_ROWS
    return grid


def feature_ids(text: str) -> NDArray[np.uint32]:
    """The id of every feature in a text, with repeats. Ids are under `FEATURES`."""
    grid = feature_grid(f"{BLANK_CONTEXT}{text} ")
    return grid[grid > 0]
