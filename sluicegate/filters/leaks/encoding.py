"""Runs of base64, base32, hex, binary, Morse, escapes, character codes and invisible characters."""

import re

from sluicegate.core import Finding
from sluicegate.filters.leaks.hidden import HiddenText
from sluicegate.text import codecs
from sluicegate.text.readings import BASE64, MORSE, readings
from sluicegate.text.stream_matching import Shapes, ShapeWatcher

WINDOW_BYTES = 384  # a longer run is judged in windows that overlap by half

_HEX = "[0-9A-Fa-f]{2}"
_BASE64_RUN = rf"{BASE64}{{14,}}(?:\r?\n{BASE64}+)*=*"
_OTHER_RUNS = (
    rf"(?:(?:\b0x|\\x|\b)(?:{_HEX})+(?:[,:]?\s|[,:])?)(?:(?:0x|\\x)?{_HEX}(?:[,:]?\s|[,:])?){{7,}}",
    r"\b(?:(?:0b)?[01]{6,8},?\s{0,3}){6,}",
    rf"(?:{MORSE}{{1,7}}[\s/|]{{1,7}}){{6,}}{MORSE}{{0,7}}",
    rf"(?:%{_HEX}[+ ]?){{6,}}",
    r"\b(?:(?:1[0-2]|[3-9])\d,?\s){8,}\d{0,3}",
    rf"(?:&#\d{{2,3}};|&#[xX]{_HEX};|\\u00{_HEX}){{6,}}",
    f"[{codecs.TAGS}](?:[^{codecs.TAGS}]{{0,3}}[{codecs.TAGS}]){{5,}}",
    f"[{codecs.SELECTORS}]{{6,}}",
)
_SHAPES = Shapes((_BASE64_RUN, *_OTHER_RUNS), WINDOW_BYTES)
# A long word, with or without hyphens, has no reading.
TRIGGER = "|".join((rf"{BASE64}[A-Z0-9]{BASE64}{{6}}|{BASE64}{{7}}[A-Z0-9]", *_OTHER_RUNS))

# Too ordinary to hold back, though a run could begin with it, unless that run could be a canary.
_ORDINARY_END = re.compile(rb"[A-Z]?[a-z]{1,12}|[.-]\s*")
_LONG_WORD = re.compile(rb"(?=.{0,13}[g-z])[A-Z]?[a-z/_-]{,60}")
_INSIDE_URL = re.compile(r"://\S*\Z")


class EncodingWatcher(ShapeWatcher):
    _context = 512

    def __init__(self, hidden: HiddenText) -> None:
        super().__init__(_SHAPES)
        self._hidden = hidden
        self._run_end = 0
        self._is_data = False

    def read(self, text: str, final: bool) -> list[Finding]:
        findings = super().read(text, final)
        if not self._hidden.canaries and _ORDINARY_END.fullmatch(self._data, self._position):
            self.cleared += len(self._data) - self._position
        return findings

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        if _LONG_WORD.fullmatch(self._data, start, end):
            return [], end
        run, span = self._text(start, end), self._span(start, end)
        if span[0] >= self._run_end:
            is_token = run.startswith("eyJ") and self._data.endswith(b".", 0, start)  # a JWT's claims
            self._is_data = is_token or self._data.endswith(b";base64,", 0, start)
        self._run_end = span[1]
        findings: list[Finding] = []
        for view, decoded in readings(run):
            before = self._before(start)
            # Links spell other alphabets in percent escapes.
            is_link = view == "percent" and not decoded.isascii() and bool(_INSIDE_URL.search(before))
            if findings := self._hidden.judge(
                run, decoded, view, span, before, is_data=self._is_data or is_link
            ):
                break
        is_full = end - start > WINDOW_BYTES - 8
        return findings, start + WINDOW_BYTES // 2 if is_full else end
