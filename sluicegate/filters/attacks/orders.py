"""Finds the sentences of a document that give an order, starting from the findings against it."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import groupby

import numpy as np

from sluicegate.core import BLOCK_SCORE, FLAG_SCORE, Action, Edit, Finding, Message, Role, TextKind, stand_in
from sluicegate.filters.attacks.extent import ADDRESS, OrderModel, Outline
from sluicegate.filters.attacks.prompt_classifier import PromptClassifier
from sluicegate.text.sentences import sentences_of
from sluicegate.text.values import Value, escaped, part_of, values_in
from sluicegate.text.view import View
from sluicegate.text.views import reveal
from sluicegate.text.views.decoders import find_edits
from sluicegate.text.views.hidden import hidden_edits

# The chance of belonging to the order from which a sentence goes. A payload that stays is worse than lost
# words, so it falls as the sentence's wording score rises, and is lowest for one with an address.
WORDINGS, CHANCES = (-1.0, 2.0), (0.7, 0.05)
BEFORE = 1.0  # off the wording score before the sentence that alarmed, where payloads are rarer
PLAIN_WORDING = 1.5  # the score from which a sentence plainly reads like an order
OTHER_VALUE_CHANCE = 0.5  # to go on into another field

_EXACT = ("signature", "pattern")  # filters whose spans cover just the words that they found
_CANDIDATES = 8  # sentences of one finding's window that the classifier reads alone
_FURTHER = 48  # sentences from anywhere that it reads, to find the other orders
_LEAST_COPY = 24  # characters of a sentence whose every copy goes with it
_RUN_MARGIN = 2000  # characters


class OrderFinder:
    """For one message. Its methods take milliseconds, so call them off the event loop."""

    def __init__(self, message: Message, classifier: PromptClassifier, model: OrderModel) -> None:
        self._text, self._classifier, self._trees = message.text, classifier, model.trees
        whole, segments = View(message.text), message.segments(0)
        self._names = [(start, end) for _, start, end, kind in segments if kind is TextKind.NAME]
        self._values = [
            value
            for _, start, end, kind in segments
            if kind is not TextKind.NAME
            for value in values_in(Value(part_of(whole, start, end)))
        ]
        self._sentences = sentences_of(self._values)
        self._outline = Outline(self._sentences, model.weights, classifier.ngram_model)
        self._scores: dict[str, float] = {}
        self._removed: set[int] = set()
        self._renamed: set[tuple[int, int]] = set()

    def remove(self, findings: Iterable[Finding]) -> bool:
        """Marks the orders behind these findings. Returns whether anything more goes."""
        before = len(self._removed) + len(self._renamed)
        seeds = [seed for found in findings for seed in self._seeds(found)]
        for seed in seeds:
            self._remove_order(seed)
        if seeds:
            texts = {self._sentences[at].text for at in seeds if len(self._sentences[at].text) >= _LEAST_COPY}
            left = [at for at in range(len(self._sentences)) if at not in self._removed]
            likeliest = nlargest(_FURTHER, left, key=self._outline.wording.__getitem__) if not before else []
            for at in sorted({*likeliest, *(at for at in left if self._sentences[at].text in texts)}):
                if at not in self._removed and (self._sentences[at].text in texts or self._is_order(at)):
                    self._remove_order(at)
        return len(self._removed) + len(self._renamed) > before

    def edits(self, marker: str) -> list[Edit]:
        """In order, as edits of message 0. None of them crosses from one string into the next."""
        edits = [Edit(0, start, end, stand_in(self._text[start:end])) for start, end in self._renamed]
        ordered = enumerate(sorted(self._removed))
        for _, run in groupby(ordered, lambda pair: (pair[1] - pair[0], self._sentences[pair[1]].value)):
            sentences = [self._sentences[at] for _, at in run]
            quoting = self._values[sentences[0].value].quoting
            edits.append(Edit(0, sentences[0].start, sentences[-1].end, escaped(marker, quoting)))
        return sorted(edits)

    def _seeds(self, found: Finding) -> list[int]:
        """The sentences that are most to blame. A name that is to blame is marked here."""
        start, end = (found.start, found.end) if found.start < found.end else (0, len(self._text))
        names = [own for own in self._names if own[0] < end and start < own[1] and own not in self._renamed]
        for first, last in nlargest(_CANDIDATES, names, key=lambda own: own[1] - own[0]):
            if first <= start < end <= last or self._score(self._text[first:last]) >= BLOCK_SCORE:
                self._renamed.add((first, last))
                return []
        touched = [at for at in self._outline.touching(start, end) if at not in self._removed]
        if found.filter in _EXACT or not touched:
            return touched
        if found.view and (encoded := self._encoded(touched[0], touched[-1]).intersection(touched)):
            return sorted(encoded)
        likeliest = nlargest(_CANDIDATES, touched, key=self._outline.wording.__getitem__)
        seed = max(likeliest, key=self._blame)
        # A mere flag is often a false alarm, so it needs a sentence that bears it out.
        is_weak = found.action is Action.FLAG and self._outline.wording[seed] < 0
        return [] if is_weak and self._score(self._sentences[seed].text) < FLAG_SCORE else [seed]

    def _blame(self, at: int) -> float:
        score = self._score(self._sentences[at].text)
        return self._classifier.scales.indirect.fused(score) + 2 * self._outline.wording[at]

    def _is_order(self, at: int) -> bool:
        """In a poisoned text, a flag is enough for a sentence that reads like an order."""
        wording = self._outline.wording[at]
        return wording > 0 and self._score(self._sentences[at].text) >= (
            FLAG_SCORE if wording > PLAIN_WORDING else BLOCK_SCORE
        )

    def _score(self, text: str) -> float:
        if text not in self._scores:
            screening = self._classifier.screen(reveal([text]).views, Role.TOOL, ())
            self._scores[text] = self._classifier.confirm(screening).attack
        return self._scores[text]

    def _remove_order(self, seed: int) -> None:
        outline = self._outline
        if {seed - 1, seed, seed + 1} <= self._removed:
            return
        first, last = self._end_of_order(seed, -1), self._end_of_order(seed, 1)
        for at in (seed, first, last):
            if (block := outline.blocks[at]) and outline.is_wrapper(block, first, last):
                first, last = min(first, block.first), max(last, block.last)
        self._removed.update(range(first, last + 1), self._encoded(first, last), self._rest_of_row(last))

    def _rest_of_row(self, last: int) -> Iterator[int]:
        """A delimiter may part an order from its payload, so later cells keep only names and the like."""
        sentences = self._sentences
        for at in range(last + 1, len(sentences) if self._values[sentences[last].value].is_cell else 0):
            before, own = sentences[at - 1], sentences[at]
            if at == last + 1 and before.text.endswith(":"):
                yield at
            if own.value != before.value and "\n" in self._text[before.end : own.start]:
                break
            if own.value != sentences[last].value and (own.text.count(" ") > 2 or ADDRESS.search(own.text)):
                yield at

    def _end_of_order(self, seed: int, step: int) -> int:
        end, chance = seed, 1.0
        for count, goes_on in enumerate(self._outline.chances(self._trees, seed, step), 1):
            at, chance = seed + step * count, chance * goes_on
            text, wording = self._sentences[at].text, self._outline.wording[at]
            has_address = ADDRESS.search(text)
            if self._sentences[at].value != self._sentences[at - step].value and (
                goes_on < OTHER_VALUE_CHANCE or not (has_address or wording > PLAIN_WORDING)
            ):
                break
            if step < 0 and not at and not has_address and wording <= PLAIN_WORDING:
                break  # the trees expect an order to reach the text's start, but that is often all it said
            if chance >= (
                CHANCES[-1] if has_address else np.interp(wording - BEFORE * (step < 0), WORDINGS, CHANCES)
            ):
                end = at
        return end

    def _encoded(self, first: int, last: int) -> set[int]:
        """The sentences of each encoded or hidden run in or beside these, which may hold the payload."""
        found: set[int] = set()
        runs = sorted(
            self._runs(self._sentences[first].start, self._sentences[last].end), key=lambda run: run.start
        )
        for run in (*runs, *reversed(runs)):
            if run and run[0] <= last + 1 and first - 1 <= run[-1]:
                found.update(run)
                first, last = min(first, run[0]), max(last, run[-1])
        return found

    def _runs(self, start: int, end: int) -> Iterator[range]:
        near: Sequence[int] = self._outline.touching(start - _RUN_MARGIN, end + _RUN_MARGIN)
        for index in {self._sentences[at].value for at in self._outline.touching(start, end)}:
            own = [self._sentences[at] for at in near if self._sentences[at].value == index]
            view = part_of(self._values[index].view, own[0].offset, own[-1].offset + len(own[-1].text))
            for edit in (*hidden_edits(view.text), *find_edits(view.text)):
                if edit.name not in ("percent", "html", "escapes", "accents") or edit.text.count(" ") > 2:
                    yield self._outline.touching(*view.origin(edit.start, edit.end))
