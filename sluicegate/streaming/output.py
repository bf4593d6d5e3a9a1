"""The output stage of one exchange: a gate for each text of the answer."""

import time
import weakref
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

from sluicegate.apis.deltas import Author
from sluicegate.core import Action, DetectorError, Field, Finding, scannable
from sluicegate.core.findings import Effect, StageOutcome
from sluicegate.events.record import AnswerText
from sluicegate.filters.base import Watcher
from sluicegate.filters.content.answer_classifier import AnswerClassifier
from sluicegate.filters.content.content_watcher import ContentWatcher
from sluicegate.filters.external.asking import GuardWatcher, TenantGuard
from sluicegate.filters.output import PreparedFilters
from sluicegate.policies.answers import AnswerDecider
from sluicegate.streaming.fail_open import fail_open
from sluicegate.streaming.gate import BLOCK_CHARS, Gate
from sluicegate.streaming.texts import Text

T = TypeVar("T")
R = TypeVar("R")

PIECE_CHARS = 65_536
REFUSAL_PROBABILITY = 0.5


class Scheduler(Protocol):
    """Runs blocking work, off the event loop if it is long. Raises DetectorError."""

    def scan(self, chars: int, work: Callable[[], T]) -> Awaitable[T]: ...

    def scan_each(
        self, chars: int, work: Callable[[Sequence[T]], Sequence[R]], items: Sequence[T]
    ) -> Awaitable[Sequence[R]]: ...

    def deep(self, work: Callable[[], T], /) -> Awaitable[T]: ...

    def keep_step(self) -> Awaitable[None]: ...


@dataclass(eq=False)
class OutputStage:
    filters: PreparedFilters
    classifier: AnswerClassifier
    guards: Sequence[TenantGuard]
    decider: AnswerDecider
    scheduler: Scheduler
    note_unscanned: Callable[[str], None]
    fails_open: bool = False  # a watcher that fails is skipped

    def __post_init__(self) -> None:
        self.seconds = 0.0
        self._gates: list[tuple[Field, Gate, ContentWatcher | None]] = []
        self._texts: dict[Gate, Text] = {}

    async def read(self, text: Text) -> Gate | None:
        """Judge what is new in a text. None means that it needs no gate. Raises DetectorError."""
        news, final = text.take_unjudged(), text.is_closed
        try:
            if text.gate is None:
                is_short_metadata = text.field is Field.METADATA and final and len(news) <= PIECE_CHARS
                if is_short_metadata and not self._watchers(text.field, [], scannable(news)):
                    return None
                text.gate = self._open_gate(text, await self._watch_content(text, news))
            gate = text.gate
            if not final and gate.defers(news):
                return gate
            for start in range(0, len(news) or 1, PIECE_CHARS):
                piece = news[start : start + PIECE_CHARS]
                step = gate.close if final and start + PIECE_CHARS >= len(news) else gate.feed
                await self.scheduler.scan(len(piece), partial(self._timed, step, piece))
                if gate.waiting:
                    await gate.settle()
                if gate.cut:
                    break
        except Exception as error:
            raise DetectorError.wrapping(error) from error
        return gate

    def leaks_in(self, metadata: str) -> bool:
        """Whether this would be cut. It leaves no mark on the outcome."""
        gate = Gate(partial(self._watchers, Field.METADATA, []), self.decider.for_metadata, Field.METADATA)
        gate.close(metadata)
        return gate.cut

    def outcome(self) -> StageOutcome:
        findings: list[Finding] = []
        content = blockable = 0.0
        effect = None
        for index, (_, gate, watcher) in enumerate(self._listed()):
            own = [replace(finding, index=index) for finding in gate.findings]
            findings += own
            # Past a finding, the watcher's peak depends on how far it had read when the gate cut.
            scores = [found.score for found in own if found.filter == "content"]
            peak = max(scores, default=watcher.peak if watcher and not gate.cut else 0.0)
            content = max(content, peak)
            blockable = max(blockable, 0.0 if scores else peak, self.decider.peak(own))
            effect = Effect.CUT if gate.cut else effect or (Effect.REDACTED if gate.redactions else None)
        return StageOutcome(findings, effect, {"content": content, "output": blockable})

    @property
    def has_hit(self) -> bool:
        return any(found.action is not Action.ALLOW for _, gate, _ in self._gates for found in gate.findings)

    def is_refusal(self) -> bool:
        if any(field is Field.REFUSAL for field, _, _ in self._gates):
            return True
        for field, gate, watcher in self._gates:
            if field is Field.CONTENT:
                return (
                    watcher.refusal if watcher else self.classifier.refusal(gate.text)
                ) >= REFUSAL_PROBABILITY
        return False

    def texts(self, were_held: bool) -> list[AnswerText]:
        """Text that was judged only after it had gone is marked where the hit begins."""
        answers = []
        for field, gate, _ in self._listed():
            text, cut_at = self._texts[gate], None
            if gate.cut:
                cut_at = gate.place_of(gate.released) if were_held else gate.findings[-1].start
            if text.withheld_from < text.length:
                cut_at = gate.place_of(text.withheld_from)
            redactions = [(gate.place_of(start), gate.place_of(end)) for start, end, _ in gate.redactions]
            answers.append(AnswerText(field, gate.text, cut_at, redactions))
        return answers

    def _listed(self) -> list[tuple[Field, Gate, ContentWatcher | None]]:
        return [entry for entry in self._gates if entry[0] is not Field.METADATA or entry[1].findings]

    async def _watch_content(self, text: Text, news: str) -> ContentWatcher | None:
        if text.field is Field.METADATA or text.author or not self.decider.judges_content:
            return None
        scored_ahead = None
        if text.is_closed and text.field is Field.CONTENT and 0 < len(news) <= BLOCK_CHARS:
            score = self.classifier.ngram_model.logits_of_each
            with suppress(Exception):  # the watcher meets the fault again, where `on_error` applies
                [logits] = await self.scheduler.scan_each(len(news), score, [news])
                scored_ahead = news, logits
        return self.classifier.watch(self.filters.context, text.field, self.scheduler.deep, scored_ahead)

    def _open_gate(self, text: Text, content: ContentWatcher | None) -> Gate:
        field = text.field
        slow: list[Watcher] = [content] if content else []
        if self.guards and field not in (Field.OTHER, Field.METADATA):
            slow.append(GuardWatcher(self.guards, self.filters.context.prompt, self.note_unscanned))

        decider = self.decider
        decide: Callable[[Finding], Action] = decider.for_text
        if field is Field.METADATA:
            decide = decider.for_echo if text.author else decider.for_metadata
        # Weak references, so that the answer is freed without waiting for the garbage collector.
        watchers = partial(OutputStage._watchers, weakref.proxy(self), field, slow, by_model=not text.author)
        gate = Gate(watchers, decide, field)
        if field is Field.ARGUMENTS:
            gate.decide = partial(decider.for_arguments, text_at=partial(Gate.recent, weakref.proxy(gate)))
        # An echo holds the operator's own stored prompt, the same in every reply, so it is no offence.
        if text.author is not Author.OPERATOR:
            self._gates.append((field, gate, content))
            self._texts[gate] = text
        return gate

    def _watchers(
        self, field: Field, slow: list[Watcher], whole: str | None, *, by_model: bool = True
    ) -> list[Watcher]:
        watchers = self.filters.watchers(field, whole, by_model=by_model) + slow
        return [fail_open(own, self.note_unscanned) for own in watchers] if self.fails_open else watchers

    def _timed(self, step: Callable[[str], None], piece: str) -> None:
        started = time.perf_counter()
        step(piece)
        self.seconds += time.perf_counter() - started
