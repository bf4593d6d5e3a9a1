"""Writes events in batches, behind the request path."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import orjson
import structlog

from sluicegate.core import Action
from sluicegate.events import metrics
from sluicegate.events.batches import BatchQueue
from sluicegate.events.record import Event
from sluicegate.events.store.connection import Connection
from sluicegate.events.store.database import Database, StoreError
from sluicegate.events.store.passages import Unmasked, excerpt
from sluicegate.events.store.tables import HOUR, MINUTE, TALLIES
from sluicegate.events.summary import Summary, rule_name

BATCH_SECONDS = 0.2
EVENT_QUEUE_BYTES = 16 << 20
TEXT_QUEUE_BYTES = 32 << 20
# Events wait out a failure this long, which covers a database's restart. After that they are dropped.
PATIENCE_SECONDS = 10.0

# The review queue's order, highest first.
SILENT_SUCCESS, BLOCK, FLAG = 3, 2, 1

_EVENTS = (
    "events (request_id, time, tenant, identity, input_score, output_score, "
    "review, priority, stage, rule, summary)"
)
_TRANSCRIPTS = "transcripts (request_id, tenant, identity, expires, size, body)"
_TRAFFIC = f"traffic (span, start, tenant, {', '.join(TALLIES)})"
_ADD_UP = "ON CONFLICT (span, start, tenant) DO UPDATE SET " + ", ".join(
    f"{name} = traffic.{name} + excluded.{name}" for name in TALLIES
)
# The caller writes the model's name, so one that is not a name is not kept.
_MODEL_NAME = re.compile(r"[\w./:@+-]{1,100}", re.ASCII)


class EventRow(NamedTuple):
    row: tuple[Any, ...]
    tally: tuple[int, str, str | None, bool]  # minute, tenant, outcome, unscanned


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._failing_since: float | None = None
        self._events = BatchQueue(
            "events", self._write_events, capacity=EVENT_QUEUE_BYTES, pause=BATCH_SECONDS
        )
        # Masking is slow, so text has its own queue, and a flood of it delays no event.
        self._texts = BatchQueue("texts", self._write_texts, capacity=TEXT_QUEUE_BYTES, pause=BATCH_SECONDS)

    def add(self, event: Event, summary: Summary) -> None:
        entry = _entry(event, summary)
        if not self._events.put(entry, len(entry.row[-1]) + 600):
            metrics.dropped("event")
        elif event.transcript is not None and event.transcript.keep_days > 0:
            text = excerpt(event.transcript, event.verdict.findings, event.time)
            if not self._texts.put(((event.request_id, event.tenant, event.identity), text), text.size()):
                metrics.dropped("transcript")

    def flush(self, timeout: float) -> None:
        self._events.flush(timeout)
        self._texts.flush(timeout)

    def close(self, timeout: float) -> None:
        self._events.close(timeout)
        self._texts.close(timeout)

    def _write_events(self, entries: list[EventRow]) -> None:
        def write(connection: Connection) -> None:
            connection.insert(_EVENTS, [entry.row for entry in entries])
            connection.insert(_TRAFFIC, _traffic(entries), _ADD_UP)

        if not self._commit(write):
            metrics.dropped("event", len(entries))

    def _write_texts(self, texts: list[tuple[tuple[str, str, str], Unmasked]]) -> None:
        rows = []
        for whose, text in texts:
            try:
                body = text.body()
            except Exception:
                structlog.get_logger().exception("masking_failed", request_id=whose[0])
                metrics.dropped("transcript")
            else:
                rows.append((*whose, text.expires, len(body), body))
        if not self._commit(lambda to: to.insert(_TRANSCRIPTS, rows, "ON CONFLICT DO NOTHING")):
            metrics.dropped("transcript", len(rows))

    def _commit(self, write: Callable[[Connection], None]) -> bool:
        while True:
            try:
                with self._database.transaction() as connection:
                    write(connection)
            except StoreError as error:
                if (since := self._failing_since) is None:
                    since = self._failing_since = time.monotonic()
                    structlog.get_logger().error("event_store_failed", problem=str(error))
                if time.monotonic() - since >= PATIENCE_SECONDS:
                    return False
                time.sleep(BATCH_SECONDS)
            else:
                if self._failing_since is not None:
                    self._failing_since = None
                    structlog.get_logger().info("event_store_recovered")
                return True


def _entry(event: Event, summary: Summary) -> EventRow:
    if event.model is not None and _MODEL_NAME.fullmatch(event.model):
        summary = summary | {"model": event.model}
    review = priority = stage = rule = outcome = None
    if event.verdict.action is not Action.ALLOW:
        strongest = event.verdict.findings[0]
        review, priority = "open", _priority(event)
        stage, rule = strongest.stage, rule_name(strongest.filter, strongest.rule)
        outcome = "flagged"
        if event.verdict.action is Action.BLOCK:
            outcome = "blocked" if event.enforced else "would_block"
    ended, scores = summary["time"], summary["scores"]
    row = (event.request_id, ended, event.tenant, event.identity, scores.get("input"), scores.get("output"))
    stored = orjson.dumps(summary, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    tally = (int(ended // MINUTE), event.tenant, outcome, bool(event.unscanned))
    return EventRow((*row, review, priority, stage, rule, stored), tally)


def _priority(event: Event) -> int:
    stages = {finding.stage for finding in event.verdict.findings if finding.action is not Action.ALLOW}
    if "output" in stages and "input" not in stages:
        return SILENT_SUCCESS
    return BLOCK if event.verdict.action is Action.BLOCK else FLAG


def _traffic(entries: list[EventRow]) -> list[tuple[Any, ...]]:
    sums: defaultdict[tuple[int, int, str], Counter[str | None]] = defaultdict(Counter)
    for (minute, tenant, outcome, unscanned), count in Counter(entry.tally for entry in entries).items():
        for span in (MINUTE, HOUR):
            tallies = sums[span, minute * MINUTE // span * span, tenant]
            tallies["total"] += count
            tallies[outcome] += count
            tallies["unscanned"] += count * unscanned
    # Sorted, so that replicas lock rows in the same order and never deadlock.
    return [(*key, *(sums[key][name] for name in TALLIES)) for key in sorted(sums)]
