"""Recorded exchanges, reduced to what is needed to count them under other thresholds."""

from collections import Counter
from typing import Any, NamedTuple

from sluicegate.console.queries import StageScope
from sluicegate.core import Action, Finding, Origin, Role
from sluicegate.events.outcomes import new_hits, outcome_of_hit
from sluicegate.events.store import EventStore, Search
from sluicegate.events.store.reports import BINS, ScoredStage, period_start
from sluicegate.events.summary import Summary
from sluicegate.policies.decision import Decider
from sluicegate.policies.schema import Policy

MAX_HITS = 20_000
FLAGGED, REMOVED, BLOCKED = 1, 2, 3

_LEVELS = {
    "flagged": FLAGGED,
    "removed": REMOVED,
    "would_remove": REMOVED,
    "blocked": BLOCKED,
    "would_block": BLOCKED,
}


class ScoreCell(NamedTuple):
    """Exchanges that behave alike. Scores are in hundredths, and -1 where there is none."""

    flags_at: int  # the highest score that the thresholds apply to
    blocks_at: int  # and the highest that they could turn into a block
    reach: int = BLOCKED  # the level that such a block gives
    floor: int = 0  # the level that the exchange has whatever the thresholds
    recorded: int = 0
    review: str | None = None


def recorded_scores(store: EventStore, policy: Policy, scope: StageScope) -> dict[str, Any]:
    start = period_start(scope.period)
    hits = store.select(MAX_HITS, 0, Search(tenants=[scope.tenant], since=start, hits_only=True))
    since = hits[-1]["time"] if len(hits) == MAX_HITS else start
    since, quiet = store.reports.quiet_scores(since, scope.tenant, scope.stage)
    decider = Decider(policy, scope.stage)
    cells = Counter({ScoreCell(score, score): count for score, count in enumerate(quiet) if count})
    cells.update(_cell(event, scope.stage, decider) for event in hits if event["time"] >= since)
    return {"limited": since > start, "cells": [own._asdict() | {"count": n} for own, n in cells.items()]}


def _cell(event: Summary, stage: ScoredStage, decider: Decider) -> ScoreCell:
    tighten = max((own["tighten_by"] or 0 for own in event.get("sanctions", ())), default=0)
    flags_at = blocks_at = -1
    floor = 0
    for hit in new_hits(event):
        finding = Finding(hit["filter"], hit["rule"], hit["score"], category=hit.get("category"))
        # Data, exact filters and some categories have thresholds of their own, or none.
        is_scored = hit["stage"] == stage and hit["filter"] != "mask" and not _is_data(hit)
        if is_scored and decider.levels_of(finding) is decider.levels:
            score = _bin(hit["score"] + tighten)
            if decider.limit(finding) is Action.REDACT and hit["action"] == "redact":
                floor = max(floor, REMOVED)
            flags_at = max(flags_at, score)
            blocks_at = max(blocks_at, score if decider.limit(finding) is Action.BLOCK else -1)
        else:
            floor = max(floor, _LEVELS[outcome_of_hit(event, hit)])
    if all(found["stage"] != stage or _is_data(found) for found in event["findings"]):
        score = event["scores"].get("prompt" if stage == "input" else stage, event["scores"].get(stage))
        flags_at = blocks_at = -1 if score is None else _bin(score)
    hit_history = stage == "input" and event.get("effects", {}).get(stage, {}).get("effect") == "removed"
    was_enforced = any(hit["action"] == "block" and not _is_data(hit) for hit in new_hits(event))
    reach = REMOVED if hit_history and was_enforced else BLOCKED
    return ScoreCell(flags_at, blocks_at, reach, floor, _LEVELS[event["outcome"]], event["review"])


def _is_data(finding: dict[str, Any]) -> bool:
    return Role(finding.get("role", "user")).origin is Origin.DATA or finding["rule"] == "indirect"


def _bin(score: float) -> int:
    return min(round(score * 10_000) // (10_000 // BINS), BINS)
