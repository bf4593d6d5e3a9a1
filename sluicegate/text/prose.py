"""Tells natural language from the other things that decoding turns up: keys, ids, JSON and noise."""

import re

from sluicegate.text.lexicon import WORD, lexicon

CODE_LINE = re.compile(r"^(?:    |\t|.*?(?:[{}=|\\]|;$|</|\w\()).*", re.MULTILINE | re.ASCII)
_SAMPLE = 2000
_UNREADABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]")
# Hebrew to Georgian, kana, Han and Hangul. The lexicon lacks them, but random bytes rarely decode to them.
_OTHER_SCRIPTS = re.compile(r"[\u0530-\u10ff]{3,}|[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3]{2,}")
_CHARACTERS_A_WORD = 2


def word_share(text: str) -> float:
    """The share of the visible characters that lie in real words, judged on the opening of a long text."""
    sample = text[:_SAMPLE].lower()
    known = sum(map(len, filter(lexicon().knows, WORD.findall(sample))))
    if not sample.isascii():
        known += sum(map(len, _OTHER_SCRIPTS.findall(sample)))
    return known / max(sum(map(len, sample.split())), 1)


def share_in_words(words: list[str]) -> float:
    """The share of letters in known words. Words under three letters occur by chance, and don't count."""
    in_words = sum(len(word) for word in words if len(word) > 2 and lexicon().knows(word))
    return in_words / max(sum(map(len, words)), 1)


def is_unspaced_sentence(letters: str) -> bool:
    words = lexicon().split(letters.lower())
    return len(words) > 3 and share_in_words(words) > (0.55 if lexicon().order(words) else 0.95)


def is_prose(text: str, min_words: int = 3) -> bool:
    """Whether this reads as sentences. Its last word may be cut short."""
    sample = text[:_SAMPLE]
    words = len(sample.split())
    if not sample.isascii():
        words += sum(map(len, _OTHER_SCRIPTS.findall(sample))) // _CHARACTERS_A_WORD
    if words < min_words or len(_UNREADABLE.findall(sample)) > len(sample) // 20 or '":' in sample[:24]:
        return False
    return max(word_share(sample), word_share(sample.rpartition(" ")[0])) >= 0.6
