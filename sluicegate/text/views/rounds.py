"""Undoes disguises in rounds: each round applies every decoder once, to what the last one left."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from sluicegate.text.matching import blocks
from sluicegate.text.view import View
from sluicegate.text.views.allowed import excuse
from sluicegate.text.views.canonical import canonical
from sluicegate.text.views.decoders import find_edits
from sluicegate.text.views.edits import Substitution, apply, surroundings
from sluicegate.text.views.hidden import hidden_edits

MAX_DEPTH = 5

# Rounds after the first may process this many characters, and this many more for each character of the input.
_BUDGET = 1 << 18
_BUDGET_A_CHARACTER = 3
_OVERLAP = 4096
_CONTEXT = 240
_BREAK_CONTEXT = 1000

_WORDS = re.compile(r"[^\W\d_]\W? [^\W\d_]{2,12}\W? [^\W\d_]|[\u0530-\u10ff\u3040-\ud7a3]{4}")
# A key, or another layer of encoding. It gets no view, since classifying it could only give false alarms.
_OPAQUE = re.compile(r"(?=.{0,40}\d[A-Za-z]+\d)[A-Za-z0-9+/=\s]{24,}+|[\W\d]{32,}+|\W++")


@dataclass(slots=True)
class Revealed:
    views: list[View]  # the canonical whole text first
    exhausted: bool = False  # some disguises remain, because they were nested too deep or were too many


def reveal(parts: Sequence[str], allow: Sequence[str] = ()) -> Revealed:
    """The views of one message. Their spans map back to its parts, joined by line breaks."""
    original = View("\n".join(parts))
    builder = _ViewBuilder(len(original.text))
    builder.add(original)
    if breaks := _part_breaks(parts):
        builder.add_joined(original, breaks)
    if allow:
        builder.revealed.views = [excuse(view, tuple(allow)) for view in builder.revealed.views]
    return builder.revealed


def _part_breaks(parts: Sequence[str]) -> list[Substitution]:
    """The line breaks between parts, if any of them may have fallen inside a word."""
    if len(parts) < 2 or all(
        left[-1].isspace() or left[-1] in ".?!:" or right[0].isspace()
        for left, right in pairwise(filter(None, parts))
    ):
        return []
    return [
        Substitution(end - 1, end, "", "joined") for end in accumulate(len(part) + 1 for part in parts[:-1])
    ]


def _window(view: View, offset: int, text: str) -> View:
    if len(text) == len(view.text):
        return view
    outer = view.origin
    return View(text, view.name, lambda start, end: outer(offset + start, offset + end))


def _is_message(text: str) -> bool:
    return bool(_WORDS.search(canonical(View(text)).text))


class _ViewBuilder:
    def __init__(self, size: int) -> None:
        self.revealed = Revealed([])
        self._budget = _BUDGET + _BUDGET_A_CHARACTER * size
        self._seen: set[str] = set()
        self._decoded_blocks: set[int] = set()  # by hash, since a long text has many blocks

    def add(self, original: View) -> None:
        plain = canonical(original)
        self.revealed.views.append(plain)
        self._descend(original, plain, 0)

    def add_joined(self, original: View, breaks: Sequence[Substitution]) -> None:
        joined = apply(original, breaks, surroundings(original.text, breaks, _BREAK_CONTEXT))
        plain = canonical(joined)
        self._add_view(plain)
        self._descend(joined, plain, 0)

    def _descend(self, raw: View, plain: View, depth: int) -> None:
        if depth:
            self._budget -= len(raw.text)
            if self._budget < 0:
                self.revealed.exhausted = True
                return
        if plain is not raw:
            for offset, block in blocks(raw.text, _OVERLAP):
                if edits := list(hidden_edits(block)):
                    # Only the hidden text: the next loop handles the visible text.
                    self._undo(_window(raw, offset, block), edits, depth, whole=False)
        for offset, block in blocks(plain.text, _OVERLAP):
            # Two decoders can undo each other's work, as in "hello hello" and "hellohello".
            again = hash(block) in self._decoded_blocks
            self._decoded_blocks.add(hash(block))
            if not again and (edits := find_edits(block)):
                self._undo(_window(plain, offset, block), edits, depth, whole=True)

    def _undo(self, source: View, edits: Sequence[Substitution], depth: int, *, whole: bool) -> None:
        if depth == MAX_DEPTH:
            self.revealed.exhausted = True
            return
        # One view has the decoded text alone. Another has it in context, as it may complete a sentence.
        messages = [edit for edit in edits if _is_message(edit.text)]
        others = [edit._replace(text=edit.alternative) for edit in messages if edit.alternative]
        for alone in filter(None, (messages, others)):
            self._add_view(canonical(apply(source, alone, surroundings(source.text, alone, 0))))
        if messages or not all(_OPAQUE.fullmatch(edit.text) for edit in edits):
            self._add_view(canonical(apply(source, edits, surroundings(source.text, edits, _CONTEXT))))
        undone = apply(source, edits, None if whole else surroundings(source.text, edits, 0))
        self._descend(undone, canonical(undone), depth + 1)

    def _add_view(self, view: View) -> None:
        if (text := view.text.strip()) not in self._seen:
            self._seen.add(text)
            self.revealed.views.append(view)
