"""An event as plain JSON, the same in the log, the store and alerts. It holds no text from traffic."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from operator import attrgetter
from typing import Any

from sluicegate.core import Finding, scannable
from sluicegate.events.record import Event, HitDetails

Summary = dict[str, Any]

# A many-shot prompt has a finding for each fake turn.
MAX_FINDINGS = 200
MAX_REASONS = 8
MAX_REASON_LENGTH = 200

_OPTIONAL = ("deep", "resent", "redacted", "off", "sanctions", "extra_calls", "alert", "session_degraded")
_optional_values = attrgetter(*_OPTIONAL)


def summarise(event: Event) -> Summary:
    verdict = event.verdict
    summary: Summary = {
        "request_id": event.request_id,
        "time": event.time + event.duration_ms / 1000,  # when it ended
        "duration_ms": _rounded(event.duration_ms),
        "tenant": event.tenant,
        "identity": event.identity,
        "api": event.api,
        "mode": event.mode,
        "action": verdict.action,
        "enforced": event.enforced,
        "status": event.status,
        "score": _rounded(verdict.score),
        "findings": [_described(own, event.details.get(own)) for own in _strongest(verdict.findings)],
        "scores": {layer: _rounded(score) for layer, score in event.scores.items()},
        "timings": {layer: _rounded(ms) for layer, ms in event.timings.items()},
    }
    if omitted := len(verdict.findings) - len(summary["findings"]):
        summary["findings_omitted"] = omitted
    if event.effects:
        summary["effects"] = {
            stage: {"effect": effect, "enforced": enforced}
            for stage, (effect, enforced) in event.effects.items()
        }
    if event.hold_ms is not None:
        summary["hold_ms"] = _rounded(event.hold_ms)
    if event.unscanned:
        summary["unscanned"] = [_brief(reason) for reason in dict.fromkeys(event.unscanned)][:MAX_REASONS]
    if event.error:
        summary["error"] = _brief(event.error)
    if event.masked:
        summary["masked"] = {"values": event.masked, "enforced": event.masking_enforced}
    if event.shared_key:
        summary["shared_key"] = True
    if any(values := _optional_values(event)):
        summary |= {name: value for name, value in zip(_OPTIONAL, values, strict=True) if value}
    return summary


def rule_name(filter_name: str, rule: str) -> str:
    return rule if rule == filter_name else f"{filter_name}.{rule}"


def rules_hit(summary: Summary) -> list[str]:
    """Each `filter.rule` that did more than add evidence, strongest first."""
    hits = (rule_name(hit["filter"], hit["rule"]) for hit in summary["findings"] if hit["action"] != "allow")
    return list(dict.fromkeys(hits))


def _described(finding: Finding, details: HitDetails | None) -> dict[str, Any]:
    described = finding.as_dict()
    if details:
        if details.role:
            described["role"] = details.role
        if details.threshold is not None:
            described["threshold"] = _rounded(details.threshold)
        if details.resent:
            described["resent"] = True
    return described


def _rounded(value: float) -> float:
    return round(value * 10_000) / 10_000  # several times quicker than round(value, 4)


def _brief(reason: str) -> str:
    return scannable(reason[:MAX_REASON_LENGTH])


def _strongest(findings: tuple[Finding, ...]) -> Sequence[Finding]:
    """Up to MAX_FINDINGS. When some must go, the rules take turns."""
    if len(findings) <= MAX_FINDINGS:
        return findings
    seen: defaultdict[tuple[str, str], count[int]] = defaultdict(count)
    return sorted(findings, key=lambda finding: next(seen[finding.filter, finding.rule]))[:MAX_FINDINGS]
