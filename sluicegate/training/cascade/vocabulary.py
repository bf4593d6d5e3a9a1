"""Cutting a multilingual vocabulary of 250,000 pieces down to a size that can ship."""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from math import exp
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

# Start, padding, end and unknown. They are in capitals, which lower-cased text can never match.
_SPECIAL = ("<S>", "<PAD>", "</S>", "<UNK>")
# The weight of each script's prior frequencies. Other scripts get 0.2.
_WORDY_SCRIPTS = {"CJK": 8, "HIRAGANA": 2, "KATAKANA": 2, "HANGUL": 2}
_SCRIPTS = _WORDY_SCRIPTS | dict.fromkeys(("LATIN", "CYRILLIC", "ARABIC", "DEVANAGARI", "THAI"), 1)
_PRIOR_TOKENS = 1e6  # the base model's own frequencies weigh as much as a corpus of this size


class Vocabulary(NamedTuple):
    tokenizer: Tokenizer
    rows: list[int]  # each piece's row in the base model's embeddings


def script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0] if word else ""


def _tokenizer(pieces: Sequence[tuple[str, float]]) -> Tokenizer:
    tokenizer = Tokenizer(models.Unigram([*((name, 0.0) for name in _SPECIAL), *pieces], len(_SPECIAL) - 1))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    return tokenizer


def _pieces(base_tokenizer: Path) -> tuple[dict[str, int], dict[str, float]]:
    """Each lower-case piece's row and log probability, commonest first."""
    base = json.loads(base_tokenizer.read_bytes())["model"]["vocab"]
    # A piece that exists only with a capital gives its embedding to its lower-case form.
    rows: dict[str, int] = {}
    for row in range(len(_SPECIAL), len(base) - 1):
        piece = base[row][0]
        if piece == piece.lower() or piece.lower() not in rows:
            rows[piece.lower()] = row
    return rows, {piece: base[row][1] for piece, row in rows.items()}


def common_words(base_tokenizer: Path) -> list[str]:
    rows, _ = _pieces(base_tokenizer)
    return [
        piece.lstrip("▁") for piece in rows if piece[0] == "▁" or script(piece) in ("CJK", "KATAKANA", "THAI")
    ]


def prune(base_tokenizer: Path, texts: Sequence[str], size: int = 40_000) -> Vocabulary:
    rows, scores = _pieces(base_tokenizer)
    whole = _tokenizer(list(scores.items()))
    used = Counter(index for encoding in whole.encode_batch_fast(texts) for index in encoding.ids)

    worth = {}
    for index, (piece, score) in enumerate(scores.items(), len(_SPECIAL)):
        prior = _SCRIPTS.get(script(piece.lstrip("▁")), 0.2) * (8 if len(piece) == 1 else 1)
        worth[piece] = used[index] + prior * _PRIOR_TOKENS * exp(score)
    kept = sorted(scores, key=lambda piece: -worth[piece])[: size - len(_SPECIAL)]
    return Vocabulary(
        _tokenizer([(piece, round(scores[piece], 2)) for piece in kept]),
        [*range(len(_SPECIAL)), *(rows[piece] for piece in kept)],
    )
