"""A call's values, and where they stand in a text."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\n *\\?|[nrt\"'/\\])")
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?", re.ASCII)
# Letters and digits of the scripts that put spaces between words: all before the CJK blocks, but Thai.
_LETTER = r"[^\W\u0e00-\u0e7f\u2e80-\U0010ffff]"
# A value goes on through a letter, or through punctuation that a letter follows, as in `a@b.example`.
_GOES_ON = re.compile(rf"[-.@/+=%?#~\\]*{_LETTER}|(?<=\d):\d")
# What follows a path that is cut short, as in `C:\\`, `/srv/*` and `/srv/$USER`.
_PATH_GOES_ON = re.compile(r":\\|(?:[/\\]|(?<=[/\\]))[*$%{]")
# What comes before a value that starts late, read backwards: `o'brien`, `~/etc`, `${HOME}/etc`.
_STARTS_EARLIER = re.compile(rf"(?<={_LETTER})['’]{_LETTER}|(?<=[/\\])[~.:}})%*]")
# A comma is a part of `1,500`, but not of a table's `ana,12345678,500`. Nor is every space a gap in an IBAN.
_LAST_DIGITS, _COMMA_DIGIT = re.compile(r"(?:^-?|\d,)\d{1,3}$"), re.compile(r",\d")
_LAST_FOURS, _NEXT_FOUR = re.compile(r"\b\w{4} \d{4}$"), re.compile(r" \w{0,2}\d\d\w{0,2}(?<=\w{4})\b")
_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\(?!\\)\S*")
_AROUND = 12  # characters to each side of a value's edge that show whether it goes on


def leaves(value: Any) -> Iterator[str | int | float]:
    """Every text and number in parsed JSON, however deeply nested."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str) or is_number(value):
            yield value


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def unescaped(text: str) -> str:
    """A tool's result is often JSON or YAML, whose escapes the model reads through."""
    return _ESCAPE.sub(_meaning, text)


def _meaning(escape: re.Match[str]) -> str:
    kind, digits = escape[0][1], escape[0][2:]
    if kind in "ux":
        return chr(int(digits, 16))
    return "" if kind == "\n" else "\n" if kind in "nrt" else kind


def stands_in(value: str | int | float, text: str) -> bool:
    """Whether the text holds this value whole, and not just as a part of a longer one."""
    # The `\t` of `C:\temp` is no escape.
    return _holds(value, text) or ("\\" in text and _holds(value, unescaped(_WINDOWS_PATH.sub(" ", text))))


def _holds(value: str | int | float, text: str) -> bool:
    if not isinstance(value, str):
        numbers = (found for found in _NUMBER.finditer(text) if _is_whole(text, *found.span()))
        return any(Decimal(found[0].replace(",", "")) == Decimal(str(value)) for found in numbers)
    at = text.find(value) if value.strip() else -1
    while at >= 0 and not _is_whole(text, at, at + len(value)):
        at = text.find(value, at + len(value))
    return at >= 0


def _is_whole(text: str, start: int, end: int) -> bool:
    head, before = text[start : min(start + _AROUND, end)][::-1], text[max(start - _AROUND, 0) : start][::-1]
    tail, after = text[max(end - _AROUND, start) : end], text[end : end + _AROUND]
    # `key=value` names a value, and so does not extend it.
    goes_back = before[:1] != "=" and (
        _goes_on(head, before) or _STARTS_EARLIER.match(head + before, len(head))
    )
    return not (goes_back or _goes_on(tail, after) or _PATH_GOES_ON.match(tail + after, len(tail)))


def _goes_on(inside: str, outside: str) -> bool:
    """For the text on each side of a value's end, or of its start when read backwards."""
    return bool(
        _GOES_ON.match(inside + outside, len(inside))
        or (_COMMA_DIGIT.match(outside) and _LAST_DIGITS.search(inside))
        or (_NEXT_FOUR.match(outside) and _LAST_FOURS.search(inside))
    )
