"""An event as a row. A clean one has only the first columns, since every value costs time to write."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from sluicegate.events.outcomes import new_hits, outcome_of, outcome_of_hit
from sluicegate.events.record import Event, plain_name
from sluicegate.events.store.texts import digest_of
from sluicegate.events.summary import Summary, rule_name

# The review queue's order, highest first.
SILENT_SUCCESS, BLOCK, FLAG = 3, 2, 1
MAX_HITS_BYTES = 1500  # PostgreSQL refuses an index entry of over 2,704

COLUMNS = (
    *("request_id", "time", "tenant", "identity", "summary", "model", "conversation"),
    *("output_score", "input_score", "prompt_score", "outcome"),
    *("review", "priority", "hits", "hit_group", "sanctioned"),
)
SUMMARY, _OUTPUT_SCORE = COLUMNS.index("summary"), COLUMNS.index("output_score")

Arrival = tuple[str, str, str, float]  # a request's id, tenant, identity and time of arrival


class EventRow(NamedTuple):
    """Plain data, as the journal keeps it too."""

    arrival: Arrival
    row: Sequence[Any]
    outcome: str
    reports: Sequence[str] = ()  # a key for each hit in the request
    is_history: bool = False  # all of its hits are, so another worker may have reported them


def event_row(event: Event, summary: Summary) -> EventRow:
    request_id, tenant, identity, scores = event.request_id, event.tenant, event.identity, summary["scores"]
    outcome = outcome_of(summary)
    row: tuple[Any, ...] = (
        request_id,
        summary["time"],
        tenant,
        identity,
        orjson.dumps(summary, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
        plain_name(event.model),
        event.conversation,
        scores.get("output"),
        scores.get("input"),
    )
    arrival = request_id, tenant, identity, event.time
    if outcome == "clean":
        return EventRow(arrival, (*row, scores["prompt"]) if "prompt" in scores else row, outcome)
    if not new_hits(summary):
        if summary["findings"]:
            row = (*row[:-1], None)  # the score of old text is no new score
        return EventRow(arrival, (*row, row[-1] and scores.get("prompt"), outcome), outcome)
    until = max((own["until"] for own in summary.get("sanctions", ())), default=None)
    row += (scores.get("prompt"), outcome, "open", _priority(summary))
    row += (hits_column(summary), textless_group(summary, event.conversation), until)
    details = event.details.items()
    reports = {
        digest_of(tenant, identity, found.filter, found.rule, found.score, found.start, own.fingerprint)
        for found, own in details
        if found.stage == "input"
    }
    is_history = bool(reports) and all(own.in_history for _, own in details)
    return EventRow(arrival, row, outcome, sorted(reports), is_history)


def as_repeat(event: EventRow) -> EventRow:
    summary = orjson.loads(event.row[SUMMARY]) | {"resent": True}
    row, outcome = [*event.row[: _OUTPUT_SCORE + 1], None, None], outcome_of(summary)
    row[SUMMARY] = orjson.dumps(summary).decode()
    return EventRow(event.arrival, (*row, outcome), outcome)


def hits_column(summary: Summary) -> str:
    """A line for each rule: stage, outcome and name. The dot lets a filter's name match all of its rules."""
    lines = {
        f"\n{hit['stage']}\t{outcome_of_hit(summary, hit)}\t{rule_name(hit['filter'], hit['rule'])}.": None
        for hit in new_hits(summary)
    }
    kept = ""
    for line in lines:
        if len((kept + line).encode()) <= MAX_HITS_BYTES:
            kept += line
    return kept


def parse_hits(column: str) -> set[tuple[str, str]]:
    """Each rule with its outcome."""
    lines = (line.split("\t", 2) for line in column.split("\n"))
    return {(line[2][:-1], line[1]) for line in lines if len(line) == 3}


def textless_group(summary: Summary, conversation: int | None) -> str:
    """Until its text is stored, an event goes with those of its conversation that have the same hits."""
    is_shut_out = summary.get("effects", {}).get("session", {}).get("effect") == "refused"
    within = "" if is_shut_out else summary["request_id"] if conversation is None else conversation
    return digest_of(summary["tenant"], summary["identity"], within, hits_column(summary))[:20]


def _priority(summary: Summary) -> int:
    stages = {hit["stage"] for hit in summary["findings"] if hit["action"] != "allow"}
    if "output" in stages and "input" not in stages:
        return SILENT_SUCCESS
    return BLOCK if any(hit["action"] == "block" for hit in new_hits(summary)) else FLAG
