"""A tenant's own regular expressions."""

from collections.abc import Sequence

import re2

from sluicegate.core import Finding
from sluicegate.core.patterns import compile_pattern
from sluicegate.text.stream_matching import Shapes, ShapeWatcher

MAX_MATCH_BYTES = 1024


class Patterns:
    def __init__(self, patterns: Sequence[tuple[str, str]]) -> None:
        self.rules = [(rule, compile_pattern(regex)) for rule, regex in patterns]
        self.shapes = Shapes((f"(?i){regex}" for _, regex in patterns), MAX_MATCH_BYTES)
        try:
            self.shapes.whole_or_begun.occurs_in("")
        except re2.error as error:
            raise ValueError(f"the patterns cannot be run on a stream: {error.args[0].decode()}") from None


class PatternWatcher(ShapeWatcher):
    """Each rule finds what it would find alone, so that a flagged match cannot shelter a blocked one."""

    def __init__(self, patterns: Patterns) -> None:
        super().__init__(patterns.shapes)
        self._rules = patterns.rules
        self._matched_to: dict[int, int] = {}

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        findings, position = [], start + 1
        for index, (rule, regex) in enumerate(self._rules):
            if self._matched_to.get(index, 0) > self._passed:
                continue
            if (match := regex.match(self._data, start, end)) and match.end() > start:
                findings.append(Finding("pattern", rule, 1.0, *self._span(start, match.end())))
                self._matched_to[index] = findings[-1].end
                if len(self._rules) == 1:
                    position = match.end()
        return findings, position
