"""Runs of base64, base32, hex, binary, Morse, escapes, character codes and invisible characters."""

import re

from sluicegate.core import Finding
from sluicegate.filters.leaks.decoded import DecodedTextJudge
from sluicegate.text.decodings import decodings, is_hex_dump
from sluicegate.text.encodings import ANSWER_RUNS, BASE64_DIGIT, GROUPED_BASE64
from sluicegate.text.stream_matching import Shapes, ShapeWatcher

WINDOW_BYTES = 384  # a longer run is judged in windows that overlap by half
_LONGEST_LINE = 100

SHAPES = Shapes(ANSWER_RUNS.values(), WINDOW_BYTES)
_OTHER_RUNS = [run for name, run in ANSWER_RUNS.items() if name != "base64"]
# A long word, with or without hyphens, has no reading.
TRIGGER = "|".join(
    (rf"{BASE64_DIGIT}[A-Z0-9]{BASE64_DIGIT}{{6}}|{BASE64_DIGIT}{{7}}[A-Z0-9]", GROUPED_BASE64, *_OTHER_RUNS)
)

# Too ordinary to hold back, though a run could begin with it, unless that run could be a canary.
_ORDINARY_END = re.compile(rb"[A-Z]?[a-z]{1,12}|[.-]\s*")
_LONG_WORD = re.compile(rb"(?=.{0,13}[g-z])[A-Z]?[a-z/_-]{,60}")
_WORD_BEFORE_DIGITS = re.compile(rb"[A-Z]*[G-Z][A-Z]* (?=[0-9A-Fa-f]+ )")  # taken for a group of base64
_INSIDE_URL = re.compile(r"://\S*\Z")


class EncodingWatcher(ShapeWatcher):
    _context = 512

    def __init__(self, decoded: DecodedTextJudge) -> None:
        super().__init__(SHAPES)
        self._decoded = decoded
        self._run_end = 0
        self._before_run = ""
        self._is_data = False

    def read(self, text: str, final: bool) -> list[Finding]:
        findings = super().read(text, final)
        if not self._decoded.canaries and _ORDINARY_END.fullmatch(self._data, self._position):
            self.cleared += len(self._data) - self._position
        return findings

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        if _LONG_WORD.fullmatch(self._data, start, end):
            return [], end
        run, span = self._text(start, end), self._span(start, end)
        if span[0] >= self._run_end:
            self._before_run = self._before(start)
            is_token = run.startswith("eyJ") and self._data.endswith(b".", 0, start)  # a JWT's claims
            self._is_data = is_token or self._data.endswith(b";base64,", 0, start)
        self._run_end = span[1]
        is_dump = is_hex_dump(run) is not None
        findings: list[Finding] = []
        for view, decoded in decodings(run):
            before = self._before_run
            # Links spell other alphabets in percent escapes.
            is_link = view == "percent" and not decoded.isascii() and bool(_INSIDE_URL.search(before))
            if findings := self._decoded.judge(
                run, decoded, view, span, before, is_data=self._is_data or is_link or is_dump
            ):
                break
        if not findings and (word := _WORD_BEFORE_DIGITS.match(self._data, start, end)):
            return [], word.end()
        if is_dump and end - start > WINDOW_BYTES - _LONGEST_LINE:
            return findings, self._data.index(b"\n", start)  # its windows start with a line
        is_full = end - start > WINDOW_BYTES - 8
        return findings, start + WINDOW_BYTES // 2 if is_full else end
