"""Decoders propose edits. Applying them gives a view, whose spans map back to the original text."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from sluicegate.text.view import View

Span = tuple[int, int]


class Substitution(NamedTuple):
    """What a span of text says once its disguise is undone."""

    start: int
    end: int
    text: str
    name: str
    mirrored: bool = False  # its first character came from the span's last
    alternative: str | None = None  # a decoding as likely as `text`, which gets a view too


class Decoder(NamedTuple):
    trigger: str  # a cheap RE2 pattern without which there is nothing to find
    find: Callable[[str], Iterable[Substitution]]


def without_overlaps(edits: Iterable[Substitution]) -> list[Substitution]:
    """In text order. Of two that overlap the longer is kept; the next round finds the other again."""
    kept: list[Substitution] = []
    starts: list[int] = []
    for edit in sorted(edits, key=lambda edit: edit.start - edit.end):
        at = bisect_left(starts, edit.end)
        if not at or kept[at - 1].end <= edit.start:
            kept.insert(at, edit)
            starts.insert(at, edit.start)
    return kept


def surroundings(text: str, edits: Sequence[Substitution], context: int) -> list[Span]:
    """The spans that hold the edits and up to `context` characters of whole words around each."""
    spans: list[Span] = []
    for edit in edits:
        start, end = max(edit.start - context, 0), min(edit.end + context, len(text))
        if start:
            start = text.find(" ", start, edit.start) + 1 or start
        if end < len(text) and (space := text.rfind(" ", edit.end, end)) > 0:
            end = space
        if spans and start <= spans[-1][1] + 1:
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def chain(outer: str | None, inner: str) -> str:
    return f"{outer}>{inner}" if outer else inner


def apply(source: View, edits: Sequence[Substitution], spans: Iterable[Span] | None = None) -> View:
    """The edited text, or only the given spans of it, a line for each. Edits are in text order."""
    pieces: list[Substitution] = []
    pending = list(reversed(edits))
    for at, end in spans or [(0, len(source.text))]:
        if pieces:
            pieces.append(Substitution(at, at, "\n", ""))
        while pending and pending[-1].end <= end:
            edit = pending.pop()
            pieces += Substitution(at, edit.start, source.text[at : edit.start], ""), edit
            at = edit.end
        pieces.append(Substitution(at, end, source.text[at:end], ""))
    name = "+".join(sorted({edit.name for edit in edits}))
    text = "".join([piece.text for piece in pieces])
    return View(text, chain(source.name, name), _SpanMap(pieces, source.origin))


class _SpanMap:
    """Maps spans back piece by piece, and in proportion within a piece."""

    def __init__(self, pieces: Sequence[Substitution], outer: Callable[[int, int], Span]) -> None:
        pieces = [piece for piece in pieces if piece.text] or pieces[:1]
        self._offsets = array("q", accumulate((len(piece.text) for piece in pieces), initial=0))
        self._starts = array("q", [piece.end if piece.mirrored else piece.start for piece in pieces])
        self._ends = array("q", [piece.start if piece.mirrored else piece.end for piece in pieces])
        self._outer = outer

    def __call__(self, start: int, end: int) -> Span:
        count = len(self._starts)
        first = min(bisect_right(self._offsets, start), count) - 1
        last = max(min(bisect_left(self._offsets, end), count) - 1, first)
        points = [self._point(first, start), self._point(last, end)]
        if first < last:
            points += self._ends[first], self._starts[last]
        return self._outer(min(points), max(points))

    def _point(self, piece: int, offset: int) -> int:
        begin, end = self._offsets[piece : piece + 2]
        first, last = self._starts[piece], self._ends[piece]
        return first + round((last - first) * (min(offset, end) - begin) / max(end - begin, 1))
