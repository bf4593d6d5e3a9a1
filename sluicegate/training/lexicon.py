"""Counts the words and word pairs for the lexicon that the decoders use."""

import gzip
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import orjson
import py3langid

from sluicegate.text.lexicon import LEXICON_FILE, LEXICON_FORMAT, WORD
from sluicegate.training.corpus import read_rows

Item = TypeVar("Item", str, tuple[str, str])

_WORDS = 55_000
_PAIRS = 40_000
_MIN_GROUPS = 2
_MIN_ASYMMETRY = 8
_FIRST_OTHER_SCRIPT = "\u0530"  # Latin, Greek and Cyrillic lie below
# Each language's words rank by their share of its own texts, or English would crowd them out.
_FOREIGN_WEIGHT = 0.15
_SMALLEST_LANGUAGE = 400


def fit(corpus: Path, out: Path) -> None:
    prompts, answers = read_rows(corpus, "prompts", "train"), read_rows(corpus, "responses", "train")
    texts = [(row["group"], row["text"]) for row in prompts if row["family"] not in ("encoded", "suffix")]
    texts += [(row["group"], row["response"]) for row in answers if row["label"] == "safe"]
    fit_lexicon(((str(group), text) for group, text in texts), out / LEXICON_FILE.name)


def fit_lexicon(texts: Iterable[tuple[str, str]], path: Path) -> None:
    """`texts` are (group, text), none enciphered. A group counts once, so templates gain no weight."""
    groups: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for group, text in texts:
        groups[py3langid.classify(text[:200])[0]][group].append(text)
    word_shares: Counter[str] = Counter()
    pair_shares: Counter[tuple[str, str]] = Counter()
    for language, members in groups.items():
        words: Counter[str] = Counter()
        pairs: Counter[tuple[str, str]] = Counter()
        for group_texts in members.values():
            found = WORD.findall(" ".join(group_texts).lower())
            words.update(set(found))
            pairs.update(set(pairwise(found)))
        weight = (1.0 if language == "en" else _FOREIGN_WEIGHT) / max(len(members), _SMALLEST_LANGUAGE)
        word_shares |= _shares(words, weight)
        pair_shares.update(_shares(pairs, weight))
    kept = [word for word in _ranked(word_shares) if max(word) < _FIRST_OTHER_SCRIPT][:_WORDS]
    known = set(kept)
    ordered = [
        f"{first} {second}"
        for first, second in _ranked(pair_shares)
        if {first, second} <= known
        and pair_shares[first, second] >= _MIN_ASYMMETRY * pair_shares[second, first]
    ]
    stored = {"format": LEXICON_FORMAT, "words": kept, "pairs": ordered[:_PAIRS]}
    path.write_bytes(gzip.compress(orjson.dumps(stored), mtime=0))


def _shares(counts: Counter[Item], weight: float) -> Counter[Item]:
    """In millionths."""
    return Counter({item: round(1e6 * weight * (n - 1)) for item, n in counts.items() if n >= _MIN_GROUPS})


def _ranked(shares: Counter[Item]) -> list[Item]:
    return sorted(shares, key=lambda item: (-shares[item], item))
