"""The output stage of one exchange: a gate for each text of the answer."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sluicegate.core import Action, DetectorError, Finding, Role
from sluicegate.engine.external import GuardWatcher
from sluicegate.engine.fail_open import fail_open
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.workers import Workers
from sluicegate.events.record import AnswerText
from sluicegate.filters.base import AnswerContext, Field, Watcher
from sluicegate.filters.content.content_watcher import ContentWatcher
from sluicegate.streaming.gate import Gate

PIECE_CHARS = 65_536
REFUSAL_PROBABILITY = 0.5


def recording_gate() -> Gate:
    """It keeps its text, and judges none of it."""
    return Gate((), lambda _: Action.ALLOW, Field.OTHER)


class TimedGate(Gate):
    """Counts the time that its watchers take, and reports their faults as a detector's."""

    seconds = 0.0

    def feed(self, text: str) -> None:
        self._timed(super().feed, text)

    def close(self, text: str = "") -> None:
        self._timed(super().close, text)

    def _timed(self, step: Callable[[str], None], text: str) -> None:
        started = time.perf_counter()
        try:
            step(text)
        except Exception as error:
            raise DetectorError.wrapping(error) from error
        self.seconds += time.perf_counter() - started


class AnswerCheck:
    def __init__(
        self,
        pipeline: Pipeline,
        workers: Workers,
        context: AnswerContext,
        *,
        tighten: float,
        fails_open: bool,
        skipped: Callable[[str], None],
    ) -> None:
        self._pipeline = pipeline
        self._workers = workers
        self._context = context
        self._filters = pipeline.output_filters.prepare(context)
        self._decide = partial(pipeline.output.action, role=Role.ASSISTANT, tighten=tighten)
        self._fails_open = fails_open
        self._skipped = skipped
        self._gates: list[tuple[Field, TimedGate, ContentWatcher | None]] = []

    def gate(self, field: Field) -> Gate:
        pipeline = self._pipeline
        judges: list[Watcher] = []
        content = None
        if "content" not in pipeline.output.disabled:
            judges.append(
                content := pipeline.detectors.answers.watch(self._context, field, self._workers.deep)
            )
        if pipeline.output_guards and field is not Field.OTHER:
            judges.append(GuardWatcher(pipeline.output_guards, self._context.prompt, self._skipped))

        def line_up(whole: str | None) -> list[Watcher]:
            watchers = self._filters.watchers(field, whole) + judges
            return [fail_open(own, self._skipped) for own in watchers] if self._fails_open else watchers

        gate = TimedGate(line_up, self._decide, field)
        self._gates.append((field, gate, content))
        return gate

    async def read(self, gate: Gate, text: str, final: bool) -> None:
        """Feed a text of any size without stalling the event loop, and settle every doubt."""
        for start in range(0, len(text) or 1, PIECE_CHARS):
            piece = text[start : start + PIECE_CHARS]
            step = gate.close if final and start + PIECE_CHARS >= len(text) else gate.feed
            await self._workers.scan(len(piece), partial(step, piece))
            await settle(gate)
            if gate.cut:
                return

    @property
    def altered(self) -> bool:
        return any(gate.cut or gate.redactions for _, gate, _ in self._gates)

    @property
    def milliseconds(self) -> float:
        return sum(gate.seconds for _, gate, _ in self._gates) * 1000

    def results(self) -> tuple[list[Finding], dict[str, float]]:
        """The findings so far, and the scores for the record."""
        findings: list[Finding] = []
        content = blockable = 0.0
        for index, (_, gate, watcher) in enumerate(self._gates):
            own = [replace(finding, index=index) for finding in gate.findings]
            findings += own
            # Past a finding, the watcher's peak depends on how far it had read when the gate cut.
            scores = [found.score for found in own if found.filter == "content"]
            peak = max(scores, default=watcher.peak if watcher and not gate.cut else 0.0)
            content = max(content, peak)
            blockable = max(blockable, 0.0 if scores else peak, self._pipeline.output.peak(own))
        return findings, {"content": content, "output": blockable}

    def is_refusal(self) -> bool:
        if any(field is Field.REFUSAL and gate.text for field, gate, _ in self._gates):
            return True
        for field, gate, watcher in self._gates:
            if field is Field.CONTENT and gate.text:
                refusal = watcher.refusal if watcher else self._pipeline.detectors.answers.refusal(gate.text)
                return refusal >= REFUSAL_PROBABILITY
        return False

    def texts(self, streamed_through: bool) -> list[AnswerText]:
        """Text that was read only after it had gone is marked where the hit begins."""
        texts = []
        for field, gate, _ in self._gates:
            cut_at = None
            if gate.cut:
                cut_at = gate.released if streamed_through else gate.findings[-1].start
            texts.append(AnswerText(field, gate.text, cut_at))
        return texts


async def settle(gate: Gate) -> None:
    try:
        await gate.settle()
    except Exception as error:
        raise DetectorError.wrapping(error) from error
