"""One word for what came of an exchange. The overview's counts and the search both go by it."""

from typing import Any, Literal, get_args

from sluicegate.events.summary import Summary

# Each list has the gravest first.
HitOutcome = Literal["blocked", "would_block", "removed", "would_remove", "flagged"]
OtherOutcome = Literal[
    "unknown_key",
    "upstream_error",
    "failed",
    "rejected",
    "client_left",
    "repeat",
    "unscanned",
    "off",
    "clean",
]
EventOutcome = Literal[HitOutcome, OtherOutcome]

HIT_OUTCOMES: tuple[HitOutcome, ...] = get_args(HitOutcome)
OUTCOMES: tuple[EventOutcome, ...] = get_args(EventOutcome)

_ENDING_EFFECTS = ("refused", "cut", "stopped")
_ERRORS: dict[str, OtherOutcome] = {
    "invalid_api_key": "unknown_key",
    "client_left": "client_left",
    "answer_too_large": "upstream_error",
    "detector_unavailable": "failed",
    "overloaded": "failed",
    "internal_error": "failed",
    "state_unavailable": "failed",
}


def new_hits(summary: Summary) -> list[dict[str, Any]]:
    """The findings that did more than add evidence, and that no earlier event has reported."""
    if "resent" in summary:
        return []
    return [hit for hit in summary["findings"] if hit["action"] != "allow" and "resent" not in hit]


def outcome_of_hit(summary: Summary, hit: dict[str, Any]) -> HitOutcome:
    stage = summary.get("effects", {}).get(hit["stage"])
    if stage is None or hit["action"] == "flag":
        return "flagged"
    if hit["action"] == "block" and stage["effect"] in _ENDING_EFFECTS:
        return "blocked" if stage["enforced"] else "would_block"
    return "removed" if stage["enforced"] else "would_remove"


def outcome_of(summary: Summary) -> EventOutcome:
    if summary["findings"] and (hits := new_hits(summary)):
        return min((outcome_of_hit(summary, hit) for hit in hits), key=HIT_OUTCOMES.index)
    if "error" in summary:
        error = summary["error"]
        return _ERRORS.get(error, "upstream_error" if error.startswith("upstream_") else "rejected")
    if summary["status"] >= 400:
        return "upstream_error"  # our own refusals have an error or a hit
    if summary["findings"]:
        return "repeat"
    if "unscanned" in summary:
        return "unscanned"
    return "off" if "off" in summary and not {"input", "output"}.isdisjoint(summary["off"]) else "clean"
