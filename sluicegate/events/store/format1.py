"""Works out, from what format 1 stored, the columns and tables that format 2 adds."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import orjson

from sluicegate.events.outcomes import new_hits, outcome_of
from sluicegate.events.store import texts
from sluicegate.events.store.connection import Connection
from sluicegate.events.store.rows import hits_column, textless_group
from sluicegate.events.summary import Summary

LONGEST_SANCTION = 30 * 86400
_SPANS = (60, 3600)
_EVENTS_AT_ONCE, _TRANSCRIPTS_AT_ONCE = 2000, 20

# The others are clean, and need not be parsed.
_NOT_CLEAN = """review IS NOT NULL OR summary NOT LIKE '%%"status":200,%%' OR summary LIKE '%%"mode":"off"%%'
    OR summary LIKE '%%"unscanned":%%' OR summary LIKE '%%"error":%%'"""


def convert_events(connection: Connection) -> None:
    counts: Counter[tuple[int, int, str, str]] = Counter()
    sql = "SELECT span, start, tenant, total, flagged, would_block, blocked FROM traffic"
    for span, start, tenant, total, *hits in connection.execute(sql).fetchall():
        tallies = zip(("flagged", "would_block", "blocked", "clean"), (*hits, total - sum(hits)), strict=True)
        counts.update({(span, start, tenant, outcome): count for outcome, count in tallies})
    sql = f"SELECT id, summary FROM events WHERE id > ? AND ({_NOT_CLEAN}) ORDER BY id LIMIT ?"
    for rows in _pages(connection, sql, 0, _EVENTS_AT_ONCE):
        changes = []
        for event_id, stored in rows:
            summary = _with_stages(orjson.loads(stored))
            changes.append((*_columns(summary), event_id))
            # Counts outlive their events, so they are corrected and not made again.
            for span in _SPANS:
                bar = (span, int(summary["time"] // span * span), summary["tenant"])
                if counts[*bar, _counted_as(summary)] > 0:
                    counts[*bar, _counted_as(summary)] -= 1
                    counts[*bar, outcome_of(summary)] += 1
        update = (
            "UPDATE events SET summary = ?, outcome = ?, hits = ?, hit_group = ?, sanctioned = ? WHERE id = ?"
        )
        connection.execute_many(update, changes)
    connection.insert("tallies", [(*key, count) for key, count in counts.items() if count])


def convert_transcripts(connection: Connection) -> None:
    sql = """SELECT request_id, tenant, identity, expires, body,
            (SELECT max(summary) FROM events WHERE events.request_id = transcripts.request_id)
        FROM transcripts WHERE request_id > ? ORDER BY request_id LIMIT ?"""
    for rows in _pages(connection, sql, "", _TRANSCRIPTS_AT_ONCE):
        kept = [texts.KeptTranscript._make((*row[:4], orjson.loads(row[4]))) for row in rows]
        connection.for_each("DELETE FROM transcripts WHERE request_id IN ({})", [row[0] for row in rows])
        texts.save(connection, kept)
        groups = [
            (texts.text_group(own.tenant, new_hits(orjson.loads(row[5])), own.passages), own.request_id)
            for own, row in zip(kept, rows, strict=True)
            if row[5]
        ]
        texts.regroup(connection, groups)


def _pages(connection: Connection, sql: str, after: object, size: int) -> Iterator[list[Any]]:
    while rows := connection.execute(sql, after, size).fetchall():
        yield rows
        after = rows[-1][0]


def _columns(summary: Summary) -> tuple[object, ...]:
    outcome, hits = outcome_of(summary), new_hits(summary)
    # A session rule's finding did not say whether it imposed anything, so the session store is asked.
    may_be_sanctioned = any(hit["stage"] == "session" for hit in hits)
    return (
        orjson.dumps(summary).decode(),
        None if outcome == "clean" else outcome,
        hits_column(summary) if hits else None,
        textless_group(summary, None) if hits else None,
        summary["time"] + LONGEST_SANCTION if may_be_sanctioned else None,
    )


def _counted_as(summary: Summary) -> str:
    if summary["action"] == "block":
        return "blocked" if summary["enforced"] else "would_block"
    return "flagged" if summary["action"] == "flag" else "clean"


def _with_stages(summary: Summary) -> Summary:
    """Format 1 said only whether anything was enforced. Where two stages may have been, this says None."""
    actions = {(hit["stage"], hit["action"]) for hit in summary["findings"]}
    enforced, replaced = summary["enforced"], "redacted" in summary
    effects: dict[str, tuple[str, bool | None]] = {}
    if ("output", "block") in actions or ("output", "redact") in actions:
        effect = "cut" if ("output", "block") in actions else "redacted"
        effects["output"] = effect, None if enforced and replaced else enforced
    was_refused = enforced and not replaced and "output" not in effects
    for stage, is_its_status in (("session", summary["status"] == 429), ("input", summary["status"] != 429)):
        if replaced and not actions.isdisjoint([(stage, "redact"), (stage, "block")]):
            effects[stage] = "removed", True
        elif (stage, "block") in actions:
            effects[stage] = "refused", was_refused and is_its_status
        elif (stage, "redact") in actions:
            effects[stage] = "removed", False
    if effects:
        summary["effects"] = {
            name: {"effect": own, "enforced": done} for name, (own, done) in effects.items()
        }
    if summary["mode"] == "off":
        summary["off"] = [stage for stage in ("input", "output") if stage not in summary["scores"]]
    return summary
