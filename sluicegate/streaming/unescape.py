"""Text as it was sent, turned into text as it will be read, with the way back."""

import json
import re
from array import array
from bisect import bisect_left, bisect_right

from sluicegate.core import scannable

_HIGH, _LOW = "[\ud800-\udbff]", "[\udc00-\udfff]"
_ESCAPED_HIGH, _ESCAPED_LOW = r"\\u[dD][89abAB][0-9a-fA-F]{2}", r"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_UNFINISHED = r"\\(?:u[0-9a-fA-F]{0,3})?"

# The group matches what the next piece may complete.
_SURROGATES = re.compile(rf"{_HIGH}(?:{_LOW}|(\Z))")
_JSON_ESCAPES = re.compile(
    rf"(?=[\\\ud800-\udbff])(?:((?:{_HIGH}|{_ESCAPED_HIGH}(?:{_UNFINISHED})?|{_UNFINISHED})\Z)"
    rf'|{_HIGH}{_LOW}|{_ESCAPED_HIGH}{_ESCAPED_LOW}|\\u[0-9a-fA-F]{{4}}|\\["\\/bfnrt])'
)
_SHORT_ESCAPES = {"\\" + letter: json.loads(f'"\\{letter}"') for letter in '"\\/bfnrt'}


def _character(spelling: str) -> str:
    if spelling[0] != "\\":
        return spelling.encode("utf-16", "surrogatepass").decode("utf-16")
    return _SHORT_ESCAPES.get(spelling) or str(json.loads(f'"{spelling}"'))


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


class Unescaper:
    """Joins surrogate pairs and, if asked, decodes JSON escapes, wherever the pieces end."""

    __slots__ = ("_ends", "_json", "_length", "_unfinished", "_widths")

    def __init__(self, *, json_escapes: bool) -> None:
        self._json = json_escapes
        self._unfinished = ""
        self._length = 0
        self._ends = array("q", [0])  # where each decoded character ends
        self._widths = array("q", [0])  # how much longer the sent text is up to there

    def decode(self, sent: str, final: bool) -> str:
        sent, self._unfinished = self._unfinished + sent, ""
        if (sent.isascii() or _is_unicode(sent)) and not (self._json and "\\" in sent):
            self._length += len(sent)
            return sent
        parts: list[str] = []
        position = 0
        for match in (_JSON_ESCAPES if self._json else _SURROGATES).finditer(sent):
            start, end = match.span()
            if match.lastindex:
                if not final:
                    sent, self._unfinished = sent[:start], sent[start:]
                break
            parts += sent[position:start], _character(match[0])
            self._length += start - position + 1
            self._ends.append(self._length)
            self._widths.append(self._widths[-1] + end - start - 1)
            position = end
        self._length += len(sent) - position
        return scannable("".join(parts) + sent[position:])

    def read_offset(self, sent_offset: int) -> int:
        return bisect_left(range(self._length), sent_offset, key=self.sent_offset)

    def sent_offset(self, offset: int) -> int:
        return offset + self._widths[bisect_right(self._ends, offset) - 1]
