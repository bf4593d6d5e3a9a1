"""Runs each decoder only where its trigger fires, so that ordinary text costs one quick pass."""

from collections.abc import Iterator, Sequence
from functools import cache

from sluicegate.text.matching import PatternSet, after_space, blocks
from sluicegate.text.views import ciphers, encoded_runs, escapes, separators, spelling
from sluicegate.text.views.edits import Decoder, Span, Substitution, without_overlaps

_BASE64 = encoded_runs.DECODERS["base64"]
# One automaton for all the triggers would have ten times the states, and spend its time building them.
_GROUPS = (
    (*(decoder for decoder in encoded_runs.DECODERS.values() if decoder is not _BASE64), *escapes.DECODERS),
    (*ciphers.DECODERS, *spelling.DECODERS),
    (*separators.DECODERS, _BASE64),
)

_PIECE = 768
_MARGIN = 192  # longer than what a trigger needs to see


@cache
def _triggers() -> list[tuple[PatternSet, Sequence[Decoder]]]:
    return [(PatternSet(decoder.trigger for decoder in group), group) for group in _GROUPS]


def _fired(text: str) -> list[Decoder]:
    return [group[index] for triggers, group in _triggers() for index in triggers.matching(text)]


def find_edits(text: str) -> list[Substitution]:
    """One round of edits to a block of text: in order, and none overlapping."""
    edits = list(ciphers.enciphered(text))
    if len(text) > _PIECE + _MARGIN:
        edits += _edits_by_region(text)
    else:
        for decoder in _fired(text):
            edits += decoder.find(text)
    if not edits:
        return edits
    return without_overlaps(edit for edit in edits if edit.text != text[edit.start : edit.end])


def _edits_by_region(text: str) -> Iterator[Substitution]:
    regions: dict[Decoder, list[Span]] = {decoder: [] for group in _GROUPS for decoder in group}
    for offset, piece in blocks(text, _MARGIN, _PIECE):
        for decoder in _fired(piece):
            spans = regions[decoder]
            start, end = max(offset - _MARGIN, 0), offset + len(piece) + _MARGIN
            spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
    for decoder, spans in regions.items():
        for start, end in spans:
            start = after_space(text, start)
            for edit in decoder.find(text[start : end if end >= len(text) else after_space(text, end)]):
                yield edit._replace(start=start + edit.start, end=start + edit.end)
