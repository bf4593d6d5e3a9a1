"""The embedding's vocabulary: the multilingual teacher's pieces, and whole words beside them."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import hf_hub_download
from spellchecker import SpellChecker

from sluicegate.models.static_embedding import WORD_START, tokenizer_of
from sluicegate.training.cascade.vocabulary import prune, script
from sluicegate.training.topics.teachers import MULTILINGUAL, Teacher

_WORD = re.compile(r"\b[^\W\d_]{3,24}\b")
_SPACED_SCRIPTS = ("LATIN", "CYRILLIC", "GREEK", "ARABIC", "HANGUL")
_FEWEST_USES = 2
_COMMON_PIECES, _ALL_PIECES = 90_000, 1_000_000
# How many of each language's commonest words to add.
_EVERYDAY_WORDS = {"en": 22_000, "de": 12_000, "es": 12_000, "fr": 12_000, "pt": 10_000, "it": 10_000}
_EVERYDAY_WORDS |= {"ru": 10_000, "nl": 8000, "ar": 6000}
# There is no such list for these, so they keep all the teacher's pieces.
_UNLISTED_SCRIPTS = ("CJK", "KATAKANA", "HANGUL", "THAI", "DEVANAGARI")


class Pieces(NamedTuple):
    texts: list[str]
    scores: list[float]  # log probabilities
    tokens: list[list[int]]  # each as the multilingual teacher reads it

    def add(self, text: str, score: float, tokens: list[int]) -> None:
        self.texts.append(text)
        self.scores.append(score)
        self.tokens.append(tokens)

    def only(self, kept: Sequence[int]) -> "Pieces":
        return Pieces(
            *map(list, zip(*((self.texts[at], self.scores[at], self.tokens[at]) for at in kept), strict=True))
        )


def everyday_words(language: str) -> list[str]:
    counts = Counter(SpellChecker(language).word_frequency.dictionary)
    return [word for word, _ in counts.most_common(_EVERYDAY_WORDS[language]) if _WORD.fullmatch(word)]


def candidates(sentences: Sequence[str], multilingual: Teacher, english_words: Sequence[str]) -> Pieces:
    [frame] = multilingual.tokens([""])
    pieces = Pieces(["<UNK>"], [0.0], [frame])
    for piece in _teachers_pieces(sentences, _COMMON_PIECES, frame):
        pieces.add(*piece)
    _add_words(pieces, {word: word for word in english_words} | _spellings(sentences), multilingual)
    _add_rare(pieces, multilingual)
    return pieces


def _add_rare(pieces: Pieces, multilingual: Teacher) -> None:
    """What the corpus's few languages and subjects leave out."""
    known = set(pieces.texts)
    for text, score, tokens in _teachers_pieces([], _ALL_PIECES, pieces.tokens[0]):
        if text not in known and script(text.removeprefix(WORD_START)) in _UNLISTED_SCRIPTS:
            pieces.add(text, score, tokens)
    words = [word for language in _EVERYDAY_WORDS for word in everyday_words(language)]
    _add_words(pieces, {word: word for word in words}, multilingual)


def _spellings(sentences: Sequence[str]) -> dict[str, str]:
    """The teacher is cased, so it reads each word as that is most often written."""
    uses = Counter(word for sentence in sentences for word in _WORD.findall(sentence))
    lowered = Counter(word.lower() for word in uses.elements())
    return {
        word.lower(): word
        for word, _ in reversed(uses.most_common())
        if lowered[word.lower()] >= _FEWEST_USES and script(word) in _SPACED_SCRIPTS
    }


def _add_words(pieces: Pieces, spellings: Mapping[str, str], multilingual: Teacher) -> None:
    """A word's meaning is seldom the sum of its pieces'."""
    tokenizer = tokenizer_of(pieces.texts, pieces.scores)
    for word, tokens in zip(spellings, multilingual.tokens(list(spellings.values())), strict=True):
        if len(split := tokenizer.encode(word).ids) > 1:
            pieces.add(WORD_START + word, sum(pieces.scores[piece] for piece in split) + 1, tokens)


def _teachers_pieces(
    sentences: Sequence[str], size: int, frame: Sequence[int]
) -> Iterator[tuple[str, float, list[int]]]:
    pruned = prune(Path(hf_hub_download(MULTILINGUAL, "tokenizer.json")), sentences, size)
    vocabulary = json.loads(pruned.tokenizer.to_str())["model"]["vocab"]
    for (text, score), row in zip(vocabulary, pruned.rows, strict=True):
        if all(unicodedata.category(char)[0] in "LMN" for char in text.removeprefix(WORD_START)):
            yield text, score, [frame[0], row, frame[1]]
