"""Regular expressions over a stream, holding back only what a match could still grow from."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property

import re2

from sluicegate.core import Finding
from sluicegate.text.matching import PatternSet

_TOKEN = re.compile(
    r"""(?P<group>\((?!\?)|\(\?P?<\w+>|\(\?[a-zA-Z-]*:)
      | (?P<syntax>\(\?[a-zA-Z-]*\)|[)|*+?]|\{\d+(?:,\d*)?\})
      | \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^]])*\] | \\[pPx]\{[^}]*\} | \\[pP]. | \\x.. | \\[0-7]{1,3} | \\. | .""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_SPARE = 256  # processed bytes that may build up before they are dropped
_NO_MATCH = (-1, -1)


def _unquoted(regex: str) -> str:
    return _QUOTED.sub(lambda escape: escape[0] if escape[1] is None else re2.escape(escape[1]), regex)


def or_beginning(regex: str) -> str:
    """A regex that also matches where the text ends partway through a match of this one.

    RE2 has no partial matching, so each atom is given the end of the text as an alternative. The first
    atom is not, unless it has a repeat count: otherwise every text would match at its end, which is slower.
    """
    regex = _unquoted(regex)
    parts, first, groups_first = [], True, [True]
    for token in _TOKEN.finditer(regex):
        text = token[0]
        if token["group"]:
            first = first and "){" not in regex
            groups_first.append(first)
        elif text == "|":
            first = groups_first[-1]
        elif text == ")":
            groups_first.pop()
            first = False
        elif not (token["syntax"] or (first and text == r"\b")):
            if not first or regex.startswith("{", token.end()):
                text = rf"(?:{text}|\z)"
            first = False
        parts.append(text)
    return "".join(parts)


class Longest:
    """Finds the leftmost, longest match of any of some regexes in UTF-8."""

    def __init__(self, regexes: Iterable[str]) -> None:
        options = re2.Options()
        options.longest_match = options.never_capture = True
        options.log_errors = False
        self._either = "|".join(f"(?:{_unquoted(regex)})" for regex in regexes)
        self._regex = re2.compile(self._either.encode(), options)

    @cached_property
    def _set(self) -> PatternSet:
        """Saying whether there is a match takes a third of the time that saying where does."""
        return PatternSet([self._either])

    def search(self, data: bytes, start: int, end: int) -> tuple[int, int]:
        """The span, or (-1, -1)."""
        found = self._regex.search(data, start, end)
        return found.span() if found else _NO_MATCH

    def match(self, data: bytes, start: int, end: int) -> tuple[int, int]:
        """The same, for a match that begins at `start`."""
        found = self._regex.match(data, start, end)
        return found.span() if found else _NO_MATCH

    def occurs_in(self, text: str) -> bool:
        return self._set.any_in(text.encode())

    def all_in(self, text: str) -> Iterator[str]:
        data, end = text.encode(), 0
        while (span := self.search(data, end, len(data)))[0] >= 0:
            start, end = span
            yield data[start:end].decode()


class Shapes:
    """Some RE2 regexes, and the most bytes of UTF-8 that a match of one may take."""

    def __init__(self, regexes: Iterable[str], bound: int) -> None:
        self.regexes = tuple(regexes)
        self.bound = bound

    @cached_property
    def whole(self) -> Longest:
        return Longest(self.regexes)

    @cached_property
    def whole_or_begun(self) -> Longest:
        return Longest(map(or_beginning, self.regexes))


def _characters(data: bytes) -> int:
    return len(data.translate(None, _CONTINUATION_BYTES))


class ShapeWatcher(ABC):
    """Hands `_judge` each longest match, from left to right, once no more text can change it.

    Positions are in bytes of `_data`, which is what RE2 reads.
    """

    _context = 1  # bytes kept before the position; \b needs at least one

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._data = b""
        self._position = 0
        self._passed = 0  # characters before the position
        self.cleared = 0

    @abstractmethod
    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        """The findings in this match, and the position to go on from."""

    def read(self, text: str, final: bool) -> list[Finding]:
        if (spent := self._position - self._context) > _SPARE:
            self._data, self._position = self._data[spent:], self._context
        self._data = data = self._data + text.encode()
        shapes, size = self._shapes, len(data)
        findings: list[Finding] = []
        regex = shapes.whole if final else shapes.whole_or_begun
        while self._position < size:
            start, end = regex.search(data, self._position, size)
            if start < 0:
                self._go_to(size)
                break
            self._go_to(start)
            if end - start > shapes.bound:
                _, end = shapes.whole.match(data, start, start + shapes.bound)
                if end < 0:
                    self._go_to(self._next_chance(start))
                    continue
            elif end == size and not final:
                break
            found, position = self._judge(start, end) if end > start else ([], start + 1)
            findings += found
            self._go_to(min(position, size))
        self.cleared = self._passed
        return findings

    def _next_chance(self, start: int) -> int:
        """Skip the bytes in which no match starts. Otherwise `a.*b` would be tried afresh at every a."""
        bound, size = self._shapes.bound, len(self._data)
        horizon = min(start + 2 * bound, size)
        proven = max(horizon - bound, start + 1)
        found, _ = self._shapes.whole.search(self._data, start + 1, horizon)
        return proven if found < 0 else min(proven, found)

    def _go_to(self, position: int) -> None:
        passed = self._data[self._position : position]
        self._passed += len(passed) if passed.isascii() else _characters(passed)
        self._position = position

    def _span(self, start: int, end: int) -> tuple[int, int]:
        first = self._passed + _characters(self._data[self._position : start])
        return first, first + _characters(self._data[start:end])

    def _text(self, start: int, end: int) -> str:
        return self._data[start:end].decode(errors="ignore")

    def _before(self, start: int) -> str:
        return self._text(max(start - self._context, 0), start)
