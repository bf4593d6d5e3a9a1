"""Gives a stand-in in an answer the findings that its value would have had."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sluicegate.core import Finding
from sluicegate.filters.masking.stand_ins import StandIns


class StandInWatcher:
    def __init__(self, stand_ins: StandIns, judge: Callable[[str], Sequence[Finding]]) -> None:
        self._stand_ins, self._judge = stand_ins, judge
        self._held = ""
        self.cleared = 0

    def read(self, text: str, final: bool) -> list[Finding]:
        text, offset = self._held + text, self.cleared
        ready = len(text) - (0 if final else self._stand_ins.unfinished(text))
        self._held, self.cleared = text[ready:], offset + ready
        return [
            replace(found, start=offset + start, end=offset + end)
            for start, end, value in self._stand_ins.values_in(text[:ready])
            for found in self._judge(value)
        ]
