"""The block threshold that meets a false-alarm rate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sluicegate.core import Action
from sluicegate.engine import Engine
from sluicegate.events.store.reports import ScoredStage
from sluicegate.events.store.store import Scored
from sluicegate.filters.topics.settings import FILTER as TOPIC
from sluicegate.models.calibration import SETTLED_SCORE
from sluicegate.policies.decision import Levels
from sluicegate.policies.schema import Policy
from sluicegate.policies.schema.stages import Thresholds
from sluicegate.tuning.examples import Example
from sluicegate.tuning.rates import Rate
from sluicegate.tuning.running import judge_each, one_stage

# Events hold scores to four decimals, so here a score is a whole number of such steps.
STEPS = 10_000
# Text that scores less was never escalated to the encoder, and an answer then has no finding.
LOWEST_THRESHOLD = round(SETTLED_SCORE * STEPS + 1) / STEPS
FEWEST_FALSE_ALARMS = 3  # expected at the chosen rate; with fewer, the estimate is too noisy


def rows_needed(fpr: float) -> int:
    return ceil(round(FEWEST_FALSE_ALARMS / fpr, 6))


def _in_steps(scores: Iterable[float]) -> NDArray[np.int64]:
    return np.sort(np.rint(np.fromiter(scores, float) * STEPS).astype(np.int64))


def _reaching(scores: NDArray[np.int64], threshold: float) -> Rate:
    return Rate(len(scores) - int(scores.searchsorted(round(threshold * STEPS))), len(scores))


@dataclass(frozen=True)
class ScoreSample:
    """Sorted scores. A row that is blocked at any threshold has a score of 1."""

    benign: NDArray[np.int64]
    attacks: NDArray[np.int64]
    unreviewed: NDArray[np.int64]  # flagged, and counted among the benign as they have no label

    @classmethod
    def recorded(cls, exchanges: Sequence[Scored], stage: str, levels: Levels) -> Self:
        if stage == "output":
            # An answer's scoring stops at the cut, so how high it would have gone is unknown.
            exchanges = [
                Scored(1.0 if score >= levels.block else score, review) for score, review in exchanges
            ]
        return cls(
            _in_steps(score for score, review in exchanges if review != "right"),
            # A label is the whole exchange's, and the hit may have been another stage's.
            _in_steps(score for score, review in exchanges if review == "right" and score >= levels.flag),
            _in_steps(score for score, review in exchanges if review == "open"),
        )

    @classmethod
    async def scored(
        cls, engine: Engine, policy: Policy, stage: ScoredStage, examples: Sequence[Example]
    ) -> Self:
        never = Thresholds(flag=1, block=1)
        settings = {"thresholds": never} | ({"tool_thresholds": never} if stage == "input" else {})
        scores: dict[bool, list[float]] = {False: [], True: []}
        judgements = await judge_each(engine, one_stage(policy, stage, **settings), examples)
        for example, judged in zip(examples, judgements, strict=True):
            peak = max(event.scores.get(stage, 0.0) for event in judged.events)
            scores[bool(example.attack)].append(1.0 if judged.verdict.action is Action.BLOCK else peak)
        return cls(_in_steps(scores[False]), _in_steps(scores[True]), _in_steps(()))

    @classmethod
    async def topical(cls, engine: Engine, policy: Policy, examples: Sequence[Example]) -> Self:
        """Topic scores, where an attack is a message that should be refused."""
        alone = one_stage(policy, "input", topics=policy.input.topics, guards=())
        scores: dict[bool, list[float]] = {False: [], True: []}
        for example, judged in zip(examples, await judge_each(engine, alone, examples), strict=True):
            scores[bool(example.attack)].append(max(event.scores.get(TOPIC, 0.0) for event in judged.events))
        return cls(_in_steps(scores[False]), _in_steps(scores[True]), _in_steps(()))

    def false_alarms(self, threshold: float) -> Rate:
        return _reaching(self.benign, threshold)

    def caught(self, threshold: float) -> Rate:
        return _reaching(self.attacks, threshold)

    def unreviewed_from(self, threshold: float) -> int:
        return _reaching(self.unreviewed, threshold).hits

    def threshold(self, fpr: float) -> float:
        """The lowest that blocks at most this share of the benign rows. It is over 1 if there is none."""
        allowed = floor(round(fpr * len(self.benign), 6))
        highest_passed = int(self.benign[-allowed - 1])
        return max((highest_passed + 1) / STEPS, LOWEST_THRESHOLD)
