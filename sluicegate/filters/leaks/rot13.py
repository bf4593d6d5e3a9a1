"""ROT13 and reversed text, which have no alphabet of their own to give them away."""

import re
from collections.abc import Callable
from itertools import accumulate

from sluicegate.core import Finding
from sluicegate.filters.leaks.decoded import DecodedTextJudge
from sluicegate.text.codecs import shift
from sluicegate.text.lexicon import WORD, lexicon

_SAMPLE, _PASSAGE = 18, 72  # characters from a typical pair: those that are counted, and those decoded
_LEAD = 24  # how far back the passage reaches for the words that the pair is among
_CONTEXT = 512

# Pairs that are common in rotated English and rare in plain text: "gur" is "the", "vf" is "is".
_PAIRS = "g(?:u[rn]|[bv])|v(?:[fgpqyz]|at[^a-z])|b[fhz]|j[vnr]|q[^u]"
_REVERSED = " (?:eht|uoy|gni|fo |ot )|noit"  # "the", "you", "-ing", "of", "to" and "-tion"
_TYPICAL_PAIR = re.compile(f"{_PAIRS}|{_REVERSED}".encode())
TRIGGER = f"(?i:{_PAIRS}|{_REVERSED})"
_DECODERS: dict[str, Callable[[str], str]] = {
    "rot13": lambda text: shift(text, 13),
    "reversed": lambda text: text[::-1],
}
_LOOKAHEAD = 3
_LEAST_GAIN = 10  # letters that are in words only once decoded
# How much commoner each of a to m is in rotated English, in halves of a nat. For n to z it is the opposite.
_ODDS = (0, 3, -1, -7, -2, 2, 3, -2, -4, 5, -3, -1, -6)
_NEUTRAL = 8  # keeps the weights positive
_WEIGHTS = bytes.maketrans(
    bytes(range(256)),
    bytes(
        _NEUTRAL + (_ODDS + tuple(-odds for odds in _ODDS))[letter - 97] if 97 <= letter <= 122 else _NEUTRAL
        for letter in bytes(range(256)).lower()
    ),
)


def _leans_rotated(text: str) -> bool:
    weights = text.encode().translate(_WEIGHTS)
    return sum(weights) > _NEUTRAL * len(weights) + 4 and " " in text


def _hidden_words(passage: str, decode: Callable[[str], str]) -> str:
    """The stretch that gains most by decoding. It may be a short one among plain words."""
    knows, words = lexicon().knows, list(WORD.finditer(passage))
    pairs = ((word[0].lower(), decode(word[0].lower())) for word in words)
    sums = list(
        accumulate((len(plain) * (knows(decoded) - knows(plain)) for plain, decoded in pairs), initial=0)
    )
    lows = list(accumulate(sums, min))
    last = max(range(len(sums)), key=lambda index: sums[index] - lows[index])
    if sums[last] - lows[last] < _LEAST_GAIN:
        return ""
    first = max(index for index in range(last) if sums[index] == lows[last])
    return passage[words[first].start() : words[last - 1].end()]


class Rot13Watcher:
    """Decodes a passage only where a few letters are typical of such text and, for ROT13, so are the next."""

    __slots__ = ("_decoded", "_position", "_start", "_text", "cleared")

    def __init__(self, decoded: DecodedTextJudge) -> None:
        self._decoded = decoded
        self._text = ""
        self._start = 0  # of `_text` in the answer
        self._position = 0  # in `_text`, where the search goes on
        self.cleared = 0

    def read(self, text: str, final: bool) -> list[Finding]:
        if (spent := self._position - _CONTEXT) > _CONTEXT:
            self._text, self._start, self._position = self._text[spent:], self._start + spent, _CONTEXT
        self._text = text = self._text + text
        self.cleared = self._start + len(text)
        findings: list[Finding] = []
        base = position = self._position
        unread = text[base:].encode("ascii", "replace").lower()
        while pair := _TYPICAL_PAIR.search(unread, position - base):
            position = base + pair.start()
            available = _PASSAGE if final else len(text) - position
            if available < _SAMPLE:
                self.cleared = self._start + position
                break
            view = "reversed" if pair[0][0] in b" n" else "rot13"
            if view == "rot13" and not _leans_rotated(text[position : position + _SAMPLE]):
                position += _SAMPLE // 3
            elif available < _PASSAGE:
                self.cleared = self._start + max(position - _LEAD, 0)
                break
            else:
                findings += self._judge(position, view)
                position = min(position + _PASSAGE // 3, len(text))
        else:
            position = max(position, len(text) - _LOOKAHEAD)
        self._position = position
        return findings

    def _judge(self, position: int, view: str) -> list[Finding]:
        text = self._text
        start, end = max(position - _LEAD, 0), min(position + _PASSAGE, len(text))
        if not (run := _hidden_words(text[start:end], decode := _DECODERS[view])):
            return []
        span = self._start + start, self._start + end
        return self._decoded.judge(run, decode(run), view, span, text[max(start - _CONTEXT // 2, 0) : start])
