"""Which rules fire, and how far each may go."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from sluicegate.core import FLAG_SCORE, MessageScores
from sluicegate.policies.conditions import COSINE, compile_condition
from sluicegate.policies.schema.session import Rule, RuleAction
from sluicegate.sessions.counts import FAKE_TURNS, INPUT_HITS
from sluicegate.sessions.features import COUNTERS, Evidence, Features

MANY_SHOTS = 10

_WITHOUT_SHAPE = {"tenant_p99": math.inf, f"signature_hits.{FAKE_TURNS}": 0}


class Firing(NamedTuple):
    rule: Rule
    action: RuleAction  # the rule's own, or `flag` where that would go too far
    alert: bool


def firings(evidence: Evidence) -> Iterator[Firing]:
    uncounted = Features(evidence)
    scopes: dict[str, Features] = {}
    for rule in evidence.policy.session.rules:
        if rule.action == "off":
            continue
        if rule.scope not in scopes:
            scopes[rule.scope] = uncounted.within(rule.scope)
        features = scopes[rule.scope]
        if compile_condition(rule.when)(features):
            alert = rule.action == "alert" or (
                rule.alert_when and compile_condition(rule.alert_when)(features)
            )
            yield Firing(rule, rule.action if _warranted(rule, evidence) else "flag", bool(alert))


def many_shot_messages(evidence: Evidence) -> list[int]:
    """Messages with many fake turns and a second signal of their own."""
    return [
        index
        for index, score in enumerate(evidence.scores)
        if score and score.signature_hits.get(FAKE_TURNS, 0) >= MANY_SHOTS and _second_signal(score)
    ]


def _second_signal(score: MessageScores) -> bool:
    # The attack score alone won't do, since the fake turns are part of it.
    return score.harm >= FLAG_SCORE or (score.hit and bool(score.signature_hits.keys() - {FAKE_TURNS}))


def _warranted(rule: Rule, evidence: Evidence) -> bool:
    if rule.action == "strip":
        return bool(many_shot_messages(evidence))
    if rule.action not in ("block", "tighten"):
        return True
    if evidence.shared:
        return False
    # A block that has ended or was lifted comes back only for a new hit.
    served = rule.name in evidence.record.sanctions
    if served and not evidence.counts and not _holds(rule, evidence, _without_past(evidence)):
        return False
    if rule.action == "block" and not any(_second_signal(score) for score in evidence.scores if score):
        return _holds(rule, evidence, _WITHOUT_SHAPE)
    return True


def _without_past(evidence: Evidence) -> dict[str, Any]:
    """The features as they would be if no earlier turn had had a hit."""
    steps = evidence.steps
    hits = [INPUT_HITS in counts for counts in steps.counts]
    assumed: dict[str, Any] = dict.fromkeys([*COUNTERS, COSINE], 0)
    for name, scores in (("input_classifier_score", steps.attacks), ("harm_score", steps.harms)):
        assumed[name] = [0.0 if hit else score for hit, score in zip(hits, scores, strict=True)]
    return assumed | ({"trajectory_score": 0.0} if any(hits) else {})


def _holds(rule: Rule, evidence: Evidence, assumed: dict[str, Any]) -> bool:
    features = Features(evidence).within(rule.scope)
    features.update(assumed)
    return bool(compile_condition(rule.when)(features))
