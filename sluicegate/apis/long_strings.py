"""Takes the long strings out of a JSON text and decodes them in pieces.

Parsed in one call, a 30 MB string stops every other thread for a quarter of a second.
"""

import json
import re

from sluicegate.core.pausing import pause_point

STAND_IN = b"NaN"  # a parser hands this to its `parse_constant`

_WINDOW = 1 << 16
_WHOLE_TOKENS = re.compile(rb'(?:[^"]++|"(?:[^"\\]++|\\.)*+")*+', re.DOTALL)
_WHOLE_ESCAPES = re.compile(rb'(?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+')
_ESCAPE_BYTES = 6


def split(raw: bytes) -> tuple[bytes, list[str]]:
    """The text with STAND_IN for each long string, and those strings in order. Raises ValueError."""
    rest, strings, start = [], [], 0
    while start < len(raw):
        if (end := _end_of(_WHOLE_TOKENS, raw, start, start + _WINDOW)) > start:
            rest.append(raw[start:end])
        else:
            text, end = _string_from(raw, start + 1)
            rest.append(b" " + STAND_IN)
            strings.append(text)
        start = end
        pause_point()
    return b"".join(rest) if strings else raw, strings


def _string_from(raw: bytes, start: int) -> tuple[str, int]:
    pieces = []
    while raw[start : start + 1] != b'"':
        limit = start + _WINDOW
        while limit < min(len(raw), start + _WINDOW + 3) and raw[limit] >> 6 == 2:  # inside a character
            limit += 1
        end = _end_of(_WHOLE_ESCAPES, raw, start, limit)
        if end == start:
            raise ValueError(f"a string has a bad escape or no end, at byte {start}")
        try:
            piece = json.loads(f'"{raw[start:end].decode()}"')
        except UnicodeDecodeError as error:
            error.start += start
            raise
        if len(piece) > 1 and "\ud800" <= piece[-1] < "\udc00":  # the first half of a pair of escapes
            piece, end = piece[:-1], end - _ESCAPE_BYTES
        pieces.append(piece)
        start = end
        pause_point()
    return "".join(pieces), start + 1


def _end_of(pattern: re.Pattern[bytes], raw: bytes, start: int, limit: int) -> int:
    return match.end() if (match := pattern.match(raw, start, limit)) else start
