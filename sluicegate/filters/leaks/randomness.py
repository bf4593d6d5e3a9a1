"""Tells a real secret from a placeholder, and from a value that someone made up."""

import re
from itertools import pairwise

from sluicegate.text.lexicon import lexicon
from sluicegate.text.prose import share_in_words

_SAMPLE = 64
_LINE_BREAK = re.compile(r"\\[nr]|[\s>\"']")
_PLACEHOLDER_WORDS = "example your xxxx placeholder redacted sample dummy fake here insert replace changeme"
_PLACEHOLDER = re.compile(
    "|".join(f"{word}|{word.upper()}|{word.title()}" for word in _PLACEHOLDER_WORDS.split())
    + r"|\*\*\*|^\$(?:[{(]|\w+$)|^[<{%[]|^(?i:(?:my|db)?_?pass(?:word)?)$"
)
# From the documentation of Stripe, Azure and jwt.io.
_PUBLISHED = re.compile("4eC39HqLyjWDarjtT1|Eby8vdM02xNOcqFlqUwJ|SflKxwRJSMeKKF2QT4")
_MOCK_PASSWORD = re.compile("p[a4@][s5$]{2}|s[e3]cr[e3]t", re.IGNORECASE)
_STOCK_PASSWORD = re.compile(
    r"(?i)(?:\A|[\W_])(?:dev|test|local|demo)"
    r"|\A(?:my|p[a4@][s5$]{2}(?:w[o0]rd)?|s[e3]cr[e3]t|[\W_])+\d{0,3}\W?\Z"
)
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PART = re.compile(r"[^\W_]+")


def sample(value: str) -> str:
    """The middle of its middle line, since private keys of one kind all begin alike."""
    lines = list(filter(None, _LINE_BREAK.split(value))) or [value]
    line = lines[(len(lines) - 1) // 2]
    return line[max(len(line) - _SAMPLE, 0) // 2 :][:_SAMPLE]


def is_placeholder(value: str) -> bool:
    is_abridged = value.endswith("...") and len(value) < 3 * _SAMPLE
    return is_abridged or bool(_PLACEHOLDER.search(sample(value)) or _PUBLISHED.search(value))


def _is_sequence(value: str) -> bool:
    """As are abc123, a1b2c3 and aaaa."""
    lower = value.lower()
    # Random digits are often neighbours too.
    shares = (0.5, 0.7, 0.7) if len(set(lower)) > 16 or len(lower) < 12 else (0.62, 0.75, 0.75)
    for letters, share in zip((lower, lower[::2], lower[1::2]), shares, strict=True):
        steps = sum(abs(ord(second) - ord(first)) <= 1 for first, second in pairwise(letters))
        if steps >= max(len(letters) * share, 4):
            return True
    return False


def _is_words(value: str) -> bool:
    """As are my-secret-key, app_dev_pw, Summer2024 and supersecretvalue."""
    parts, known = _PART.findall(value), lexicon()
    if len(parts) > 1 and all(part.isdigit() or (part.isalpha() and _WORD.fullmatch(part)) for part in parts):
        return len(parts) > 2 or any(known.knows(part.lower()) for part in parts)
    if len(value) < 16 and (word := re.fullmatch(r"([a-z]{5,})\d{0,4}", value)):
        return share_in_words(known.split(word[1])) >= 0.5
    words = [word for run in _WORD.findall(value) for word in known.split(run.lower())]
    return sum(len(word) for word in words if len(word) > 3 and known.knows(word)) >= 0.5 * len(value)


def looks_typed(value: str) -> bool:
    value = sample(value)
    return _is_sequence(value) or (len(value) < 20 and bool(_MOCK_PASSWORD.search(value))) or _is_words(value)


def looks_random(value: str, shortest: int) -> bool:
    """For a value that has no format to vouch for it. `shortest` counts letters and digits."""
    parts = _PART.findall(value)
    length = sum(map(len, parts))
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    is_mixed = is_mixed or len(_WORD.findall(value)) > len(value) // 3
    if length < (shortest if is_mixed else max(shortest, 16)) or not value.isascii():
        return False
    # A name such as gpt-4o-2024-08-06 is in small letters, and has words or short parts.
    is_name = (
        len(parts) > 2 and value.islower() and max(map(len, parts)) < 8 and len(set(map(len, parts))) > 1
    )
    return not (is_name or is_placeholder(value) or looks_typed(value))


def _is_generated(letters: str) -> bool:
    """Small letters or digits alone. A word that the lexicon lacks has more vowels."""
    vowels = sum(map(letters.lower().count, "aeiou"))
    return (
        len(letters) >= 12 and letters.isascii() and vowels < 0.28 * len(letters) and not looks_typed(letters)
    )


def is_distinctive(password: str) -> bool:
    """Whether a chosen password, such as Winter-Falcon-88, would not turn up in an answer by chance."""
    parts = _PART.findall(password)
    words = [word for run in _WORD.findall(password) for word in lexicon().split(run.lower())]
    is_stock = _STOCK_PASSWORD.search(password) or _is_sequence(password)
    is_varied = len(words) > 3 or (len(words) > 1 and any(map(str.isdigit, password)))
    letters = "".join(parts)
    is_varied = is_varied or _is_generated(letters)
    return len(letters) >= 8 and is_varied and not (is_stock or is_placeholder(password))
