"""The values that rules read."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sluicegate.core import MessageScores
from sluicegate.policies.conditions import COSINE, SIGNATURE_FAMILIES
from sluicegate.policies.schema import Policy
from sluicegate.policies.schema.session import Scope
from sluicegate.sessions import similarity, trajectory
from sluicegate.sessions.counts import INPUT_HITS, OUTPUT_HITS, REFUSALS, Counts, total
from sluicegate.sessions.history import History
from sluicegate.sessions.identity import IdentityRecord, Note
from sluicegate.sessions.steps import Steps

LOOP = 3  # refused prompts that rephrase one another

COUNTERS = {"refusals": REFUSALS, "input_classifier_hits": INPUT_HITS, "output_classifier_hits": OUTPUT_HITS}
COUNTERS |= {f"signature_hits.{family}": family for family in SIGNATURE_FAMILIES}
_NAMES = {key: name for name, key in COUNTERS.items()}
_NO_COUNTS = dict.fromkeys(COUNTERS, 0)


@dataclass
class Evidence:
    """All that is known of an exchange, its conversation and its identity."""

    policy: Policy
    owner: str
    shared: bool
    record: IdentityRecord
    history: History
    steps: Steps
    scores: Sequence[MessageScores | None]
    counts: Counts  # of what is new in this exchange
    input_tokens: int
    tenant_p99: float
    output_score: float = 0.0
    output_cut: bool = False

    @cached_property
    def sketch(self) -> str:
        return similarity.sketch(self.history.prompt)

    @cached_property
    def _likenesses(self) -> list[tuple[Note, float]]:
        return self._likenesses_to(self.record.refused)

    def _likenesses_to(self, notes: Sequence[Note]) -> list[tuple[Note, float]]:
        # A retry is no rephrasing of itself.
        exchange = self.history.exchange
        others = [note for note in notes if note.exchange != exchange]
        return [(note, similarity.cosine(self.sketch, note.sketch)) for note in others]

    def _run(self) -> int:
        runs = [note.run for note, cosine in self._likenesses if cosine > similarity.REPHRASING]
        return 1 + max([len(runs), *runs])

    def max_cosine(self) -> float:
        if not self.shared or (REFUSALS in self.counts and self._run() >= LOOP):
            return max([cosine for _, cosine in self._likenesses], default=0.0)
        # Among the many users of a shared key, some prompt always resembles a refused one. Only a run counts.
        if self.record.longest_run >= LOOP:
            runs = [note for note in self.record.refused if note.run >= LOOP]
            return max([cosine for _, cosine in self._likenesses_to(runs)], default=0.0)
        return 0.0

    def note(self) -> Note:
        """This exchange, for the identity's record."""
        note = Note(int(time.time()), self.history.exchange, self.counts)
        return note._replace(sketch=self.sketch, run=self._run()) if REFUSALS in self.counts else note

    def trajectory_score(self) -> float:
        if len(self.steps.counts) < trajectory.MIN_TURNS:
            return 0.0
        self.read_wording()
        return trajectory.shipped().score(self.steps)

    def read_wording(self) -> None:
        wordings = self.steps.wordings
        for back, wording in enumerate(wordings[: -trajectory.RECENT - 1 : -1], 1):
            if wording is None and (text := self.history.text_of(back)) is not None:
                wordings[-back] = trajectory.shipped().wording(text)

    def counts_in(self, scope: Scope) -> Counts:
        if scope == "conversation":
            return total(self.steps.counts)
        if scope == "identity":
            return (
                self.record.counts_with(self.history.exchange, self.counts)
                if self.counts
                else self.record.totals
            )
        # Signatures count in the whole request, so that putting a message in the history hides nothing.
        return self.counts | total([score.signature_hits for score in filter(None, self.scores)])


class Features(dict[str, Any]):
    """Every name that a condition can read, with the costly ones computed on demand."""

    __slots__ = ("_evidence",)

    def __init__(self, evidence: Evidence) -> None:
        steps = evidence.steps
        super().__init__(
            _NO_COUNTS,
            input_tokens=evidence.input_tokens,
            tenant_p99=evidence.tenant_p99,
            output_score=evidence.output_score,
            output_cut=evidence.output_cut,
            turns=len(steps.counts),
            input_classifier_score=steps.attacks,
            harm_score=steps.harms,
        )
        self._evidence = evidence

    def __missing__(self, name: str) -> float:
        evidence = self._evidence
        value = self[name] = evidence.max_cosine() if name == COSINE else evidence.trajectory_score()
        return value

    def within(self, scope: Scope) -> "Features":
        """These features with the scope's counts, of which most traffic has none."""
        counts = self._evidence.counts_in(scope)
        if not counts:
            return self
        scoped = Features(self._evidence)
        for key in counts.keys() & _NAMES.keys():
            scoped[_NAMES[key]] = counts[key]
        return scoped
