"""A call's values, and where they stand in a text."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\n *\\?|[nrt\"'/\\])")
_NUMBER = re.compile(r"(?<![\w.,])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?", re.ASCII)
# Letters and digits of the scripts that put spaces between words: all before the CJK blocks, but Thai.
_LETTER = r"[^\W\u0e00-\u0e7f\u2e80-\U0010ffff]"
# A value goes on through a letter, or through punctuation that a letter follows: `a@b.example`, `1,500`.
_GOES_ON = re.compile(rf"[-.@/+=%?#~]*{_LETTER}|(?<=\d)[,:]\d")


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
    if not isinstance(value, str):
        numbers = (found for found in _NUMBER.finditer(text) if _is_whole(text, *found.span()))
        return any(Decimal(found[0].replace(",", "")) == Decimal(str(value)) for found in numbers)
    at = text.find(value) if value.strip() else -1
    while at >= 0 and not _is_whole(text, at, at + len(value)):
        at = text.find(value, at + len(value))
    return at >= 0


def _is_whole(text: str, start: int, end: int) -> bool:
    backwards = text[max(start - 8, 0) : start + 1][::-1]
    # `key=value` names a value, and so does not extend it.
    before = backwards[1:2] != "=" and _GOES_ON.match(backwards, 1)
    return not before and not _GOES_ON.match(text, end, end + 8)
