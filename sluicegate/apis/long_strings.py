"""Takes the long strings out of a JSON text and decodes them in pieces.

Parsed in one call, 30 MB of text stops every other thread for a quarter of a second.
"""

import json
import re

from sluicegate.core.pausing import pause_point

STAND_IN = b"NaN"  # a parser hands this to its `parse_constant`

_WINDOW = 1 << 16
_WHOLE_TOKENS = re.compile(rb'(?:[^"]++|"(?:[^"\\]++|\\.)*+")*+', re.DOTALL)
_WHOLE_ESCAPES = re.compile(rb'(?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+')
_STRING = re.compile(rb'("(?:[^"\\]++|\\.)*+")', re.DOTALL)
_AFTER_A_VALUE = re.compile(rb"\s*[],}]")
_ESCAPE_BYTES = 6
_LONG = 64  # bytes of a string, in a text of many windows
_MANY_WINDOWS = 32


def split(raw: bytes) -> tuple[bytes, list[str]]:
    """The text with STAND_IN for each long string, and those strings in order. Raises ValueError."""
    rest, strings, start = [], list[str](), 0
    while start < len(raw):
        if (end := _end_of(_WHOLE_TOKENS, raw, start, start + _WINDOW)) > start:
            is_huge = len(raw) > _MANY_WINDOWS * _WINDOW
            rest.append(_without_long(raw, start, end, strings) if is_huge else raw[start:end])
        else:
            text, end = _string_from(raw, start + 1)
            rest.append(b" " + STAND_IN)
            strings.append(text)
        start = end
        pause_point()
    return b"".join(rest) if strings else raw, strings


def _without_long(raw: bytes, start: int, end: int, strings: list[str]) -> bytes:
    """A window of whole tokens. Its long values, but no keys, are moved to `strings`."""
    _decoded(raw, start, end)
    parts, values = _STRING.split(raw[start:end]), []
    for at in range(1, len(parts), 2):
        if len(parts[at]) > _LONG and _AFTER_A_VALUE.match(parts[at + 1]):
            values.append(parts[at])
            parts[at] = b" " + STAND_IN
    strings += json.loads(f"[{b','.join(values).decode()}]")
    return b"".join(parts)


def _decoded(raw: bytes, start: int, end: int) -> str:
    try:
        return raw[start:end].decode()
    except UnicodeDecodeError as error:
        error.start += start
        raise


def _string_from(raw: bytes, start: int) -> tuple[str, int]:
    pieces = []
    while raw[start : start + 1] != b'"':
        limit = start + _WINDOW
        while limit < min(len(raw), start + _WINDOW + 3) and raw[limit] >> 6 == 2:  # inside a character
            limit += 1
        end = _end_of(_WHOLE_ESCAPES, raw, start, limit)
        if end == start:
            raise ValueError(f"a string has a bad escape or no end, at byte {start}")
        piece = json.loads(f'"{_decoded(raw, start, end)}"')
        if len(piece) > 1 and "\ud800" <= piece[-1] < "\udc00":  # the first half of a pair of escapes
            piece, end = piece[:-1], end - _ESCAPE_BYTES
        pieces.append(piece)
        start = end
        pause_point()
    return "".join(pieces), start + 1


def _end_of(pattern: re.Pattern[bytes], raw: bytes, start: int, limit: int) -> int:
    return match.end() if (match := pattern.match(raw, start, limit)) else start
