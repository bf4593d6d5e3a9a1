"""Writes events in batches, behind the request path."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import orjson
import structlog

from sluicegate.core import Action
from sluicegate.events import metrics
from sluicegate.events.batches import BatchQueue
from sluicegate.events.journal import Journal, Receipt, subject_of
from sluicegate.events.record import Event, plain_name
from sluicegate.events.store.connection import Connection
from sluicegate.events.store.database import Database, StoreError
from sluicegate.events.store.passages import Unmasked, excerpt
from sluicegate.events.store.tables import HOUR, MINUTE, TALLIES
from sluicegate.events.summary import Summary, rule_name

BATCH_SECONDS = 0.2
STORE = "store"  # its name in the journal
# One tenant may fill half of each.
EVENT_QUEUE_BYTES = 24 << 20
TEXT_QUEUE_BYTES = 48 << 20
# Events wait out a failure this long, which covers a database's restart. Then only the journal's stay.
PATIENCE_SECONDS = 10.0
MASKING_AT_CLOSE_SECONDS = 15  # text is not in the journal, so a store that works is given longer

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

Arrival = tuple[str, str, str, float]  # a request's id, tenant, identity and time of arrival


class EventRow(NamedTuple):
    """Plain data, as the journal keeps it too."""

    arrival: Arrival
    row: Sequence[Any]
    tally: Sequence[Any]  # minute, tenant, outcome, unscanned


class _Waiting(NamedTuple):
    event: EventRow
    receipt: Receipt
    maybe_stored: bool


class Writer:
    def __init__(self, database: Database, journal: Journal) -> None:
        self._database = database
        self._journal = journal
        self._failing_since: float | None = None
        self._events = BatchQueue(
            "events", self._write_events, capacity=EVENT_QUEUE_BYTES, pause=BATCH_SECONDS
        )
        # Masking is slow, so text has its own queue, and a flood of it delays no event.
        self._texts = BatchQueue("texts", self._write_texts, capacity=TEXT_QUEUE_BYTES, pause=BATCH_SECONDS)
        self.flush_events = self._events.flush

    def add(self, event: Event, summary: Summary) -> None:
        entry = _entry(event, summary)
        accepted = self._queue(_Waiting(entry, self._journal.add(STORE, event, entry), maybe_stored=False))
        if accepted and event.transcript is not None and event.transcript.keep_days > 0:
            text = excerpt(event.transcript, event.verdict.findings, event.time)
            if not self._texts.put((entry.arrival, text), text.size(), event.tenant):
                metrics.dropped("transcript")

    def add_again(self, entry: EventRow, receipt: Receipt) -> None:
        self._queue(_Waiting(entry, receipt, maybe_stored=True))

    def flush(self, timeout: float) -> None:
        self._events.flush(timeout)
        self._texts.flush(timeout)

    def close(self, timeout: float) -> None:
        events_written = self._events.close(timeout)
        if events_written and self._failing_since is None:
            timeout = max(timeout, MASKING_AT_CLOSE_SECONDS)
        if not self._texts.close(timeout) or not events_written:
            structlog.get_logger().error(
                "event_store_failed", problem="records were still waiting at shutdown"
            )

    def _queue(self, waiting: _Waiting) -> bool:
        size, tenant = len(waiting.event.row[-1]) + 600, waiting.event.arrival[1]
        if self._events.put(waiting, size, tenant) or waiting.receipt.retry_later():
            return True
        metrics.dropped("event")
        return False

    def _write_events(self, batch: list[_Waiting]) -> None:
        def write(connection: Connection) -> None:
            is_erased = _erased_check(connection, [waiting.event.arrival for waiting in batch])
            find = "SELECT 1 FROM events WHERE request_id = ?"
            new = [
                event
                for event, _, maybe_stored in batch
                if not (maybe_stored and connection.execute(find, event.arrival[0]).fetchall())
            ]
            connection.insert(_EVENTS, [event.row for event in new if not is_erased(event.arrival)])
            connection.insert(_TRAFFIC, _traffic(new), _ADD_UP)  # these counts name nobody

        if self._commit(write):
            for waiting in batch:
                waiting.receipt.done()
        else:
            metrics.dropped("event", sum(not waiting.receipt.retry_later() for waiting in batch))

    def _write_texts(self, texts: list[tuple[Arrival, Unmasked]]) -> None:
        """Commits as it goes, since masking a whole batch may take many seconds."""
        masked, due = [], time.monotonic() + BATCH_SECONDS
        for arrival, text in texts:
            try:
                masked.append((arrival, text.expires, text.body()))
            except Exception:
                structlog.get_logger().exception("masking_failed", request_id=arrival[0])
                metrics.dropped("transcript")
            if time.monotonic() >= due:
                self._commit_texts(masked)
                masked, due = [], time.monotonic() + BATCH_SECONDS
        self._commit_texts(masked)

    def _commit_texts(self, texts: list[tuple[Arrival, float, bytes]]) -> None:
        def write(connection: Connection) -> None:
            is_erased = _erased_check(connection, [arrival for arrival, _, _ in texts])
            rows = [(*at[:3], expires, len(body), body) for at, expires, body in texts if not is_erased(at)]
            connection.insert(_TRANSCRIPTS, rows, "ON CONFLICT DO NOTHING")

        if texts and not self._commit(write):
            metrics.dropped("transcript", len(texts))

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


def erasures(connection: Connection, since: float) -> dict[str, float]:
    """When each subject was last erased."""
    return dict(connection.execute("SELECT subject, time FROM erasures WHERE time >= ?", since).fetchall())


def _erased_check(connection: Connection, arrivals: list[Arrival]) -> Callable[[Arrival], bool]:
    """Tells whether a request's identity was erased after it arrived. That holds until the commit."""
    connection.lock_erasures(exclusive=False)
    erased = erasures(connection, min(arrival[3] for arrival in arrivals))
    return lambda arrival: bool(erased) and arrival[3] <= erased.get(subject_of(arrival[1], arrival[2]), -1)


def _entry(event: Event, summary: Summary) -> EventRow:
    if plain_name(event.model):
        summary = summary | {"model": event.model}
    review = priority = stage = rule = outcome = None
    if event.verdict.action is not Action.ALLOW and not event.resent:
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
    arrival = (event.request_id, event.tenant, event.identity, event.time)
    return EventRow(arrival, (*row, review, priority, stage, rule, stored), tally)


def _priority(event: Event) -> int:
    stages = {finding.stage for finding in event.verdict.findings if finding.action is not Action.ALLOW}
    if "output" in stages and "input" not in stages:
        return SILENT_SUCCESS
    return BLOCK if event.verdict.action is Action.BLOCK else FLAG


def _traffic(entries: list[EventRow]) -> list[tuple[Any, ...]]:
    sums: defaultdict[tuple[int, int, str], Counter[str | None]] = defaultdict(Counter)
    for (minute, tenant, outcome, unscanned), count in Counter(
        tuple(entry.tally) for entry in entries
    ).items():
        for span in (MINUTE, HOUR):
            tallies = sums[span, minute * MINUTE // span * span, tenant]
            tallies["total"] += count
            tallies[outcome] += count
            tallies["unscanned"] += count * unscanned
    # Sorted, so that replicas lock rows in the same order and never deadlock.
    return [(*key, *(sums[key][name] for name in TALLIES)) for key in sorted(sums)]
