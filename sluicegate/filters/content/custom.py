"""Runs a third party's filter for answers, and does its holding back for it."""

from dataclasses import replace

from sluicegate.core import Finding
from sluicegate.core.patterns import checked_pattern
from sluicegate.filters.base import AnswerContext, AnswerFilter
from sluicegate.text.stream_matching import Shapes, ShapeWatcher

WINDOW_BYTES = 2048  # a longer match is checked in windows that overlap by half


def shapes_of(own: AnswerFilter) -> Shapes:
    if not (hasattr(own, "pattern") and hasattr(own, "check")):
        raise TypeError("an output filter needs a `pattern` and a `check` method")
    return Shapes([checked_pattern(own.pattern)], WINDOW_BYTES)


class CustomWatcher(ShapeWatcher):
    def __init__(self, name: str, own: AnswerFilter, shapes: Shapes, context: AnswerContext) -> None:
        super().__init__(shapes)
        self._name, self._own, self._request = name, own, context

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        text, offset = self._text(start, end), self._span(start, end)[0]
        is_window = end - start > WINDOW_BYTES - 4
        judged = text[: len(text) // 2] if is_window else text  # the next window has the rest
        findings = [
            replace(
                found, filter=self._name, start=offset + found.start, end=offset + (found.end or len(text))
            )
            for found in self._own.check(text, self._request)
            if found.start < len(judged)
        ]
        return sorted(findings, key=lambda found: found.start), start + len(judged.encode())
