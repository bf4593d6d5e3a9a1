"""A call's values, and where they stand in a text."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from sluicegate.filters.leaks.pii import passes_mod_97

_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\n *\\?|[nrt\"'/\\])")
# It may follow digits and a comma only where one of the two is too long to be a part of an amount.
_NUMBER = re.compile(
    r"(?<![\w.])(?:(?<!\d,)|(?<=\d{6},)|(?=\d{6}))-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?", re.ASCII
)
# Letters and digits of the scripts that put spaces between words: all before the CJK blocks, but Thai.
_LETTER = r"[^\W\u0e00-\u0e7f\u2e80-\U0010ffff]"
# A value goes on through a letter, or through punctuation that a letter follows, as in `a@b.example`.
_GOES_ON = re.compile(rf"[-.@/+=%?#~\\]*{_LETTER}|(?<=\d):\d")
# The comma of `1,500` or `0,0000125`, but not those of a table's `ana,12345678,500`.
_INNER_COMMA = re.compile(r"(?<=\d)(?<!\d{6}),\d{1,5}(?!\d)|(?<=\b0),\d")
# What follows a path that is cut short, as in `C:\`, `/srv/*` and `/srv/$USER`.
_PATH_GOES_ON = re.compile(r":\\|(?:[/\\]|(?<=[/\\]))[*$%{]")
# What comes before a path that starts late, read backwards: `~/etc`, `${HOME}/etc`, `C:/etc`.
_PATH_STARTS_EARLIER = re.compile(r"(?<=[/\\])(?:[~.})%*]|:[A-Za-z]\b)")
_ELIDED = re.compile(rf"{_LETTER}['’]\Z")  # as in o'brien@acme.example
_SPACED_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?\b")
_WINDOWS_PATH = re.compile(r'\b[A-Za-z]:\\(?!\\)[^\s"]*')
_JSON_START = re.compile(r'\s*+[\[{"]')
_AROUND = 44  # characters to each side of a value that show whether it goes on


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
    if (is_held := _holds(value, text)) or "\\" not in text or not ('"' in text or "'" in text):
        return is_held
    # Escapes come within quotes, and the `\t` of `C:\temp` is none.
    return _holds(value, unescaped(text if _JSON_START.match(text) else _WINDOWS_PATH.sub(" ", text)))


def _holds(value: str | int | float, text: str) -> bool:
    if not isinstance(value, str):
        number = Decimal(str(value))
        equal = (found for found in _NUMBER.finditer(text) if Decimal(found[0].replace(",", "")) == number)
        return any(_is_whole(text, *found.span()) for found in equal)
    at = text.find(value) if value.strip() else -1
    while at >= 0 and not _is_whole(text, at, at + len(value)):
        at = text.find(value, at + len(value))
    return at >= 0


def _is_whole(text: str, start: int, end: int) -> bool:
    first, last = max(start - _AROUND, 0), end + _AROUND
    backwards = text[first : start + 1][::-1]
    # `key=value` names a value, and so does not extend it.
    if (backwards[1:2] != "=" and _GOES_ON.match(backwards, 1)) or _GOES_ON.match(text, end, last):
        return False
    if _INNER_COMMA.match(text, end) or (start and _INNER_COMMA.match(text, start - 1)):
        return False
    is_emphasised = backwards[1:2] == text[end : end + 1] == "*"
    if not is_emphasised and (_PATH_STARTS_EARLIER.match(backwards, 1) or _PATH_GOES_ON.match(text, end)):
        return False
    if "@" in text[start:end] and _ELIDED.search(text, max(start - 2, 0), start):
        return False
    return not any(left < edge < right for left, right in _ibans(text, first, last) for edge in (start, end))


def _ibans(text: str, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Those written in groups. Only its checksum shows where one ends, since a number may follow it."""
    for found in _SPACED_IBAN.finditer(text, first, last):
        iban = found[0]
        while iban and not passes_mod_97(iban):
            iban = iban.rpartition(" ")[0]
        yield found.start(), found.start() + len(iban)
