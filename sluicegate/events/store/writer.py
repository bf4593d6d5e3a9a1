"""Writes events in batches, behind the request path."""

import time
from collections import Counter
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import structlog

from sluicegate.events import metrics
from sluicegate.events.batches import BatchQueue
from sluicegate.events.journal import Journal, Receipt, subject_of
from sluicegate.events.outcomes import new_hits
from sluicegate.events.record import Event
from sluicegate.events.store import texts
from sluicegate.events.store.connection import Connection
from sluicegate.events.store.database import Database, StoreError
from sluicegate.events.store.passages import Unmasked, excerpt
from sluicegate.events.store.rows import COLUMNS, SUMMARY, Arrival, EventRow, as_repeat, event_row
from sluicegate.events.store.tables import HOUR, MINUTE
from sluicegate.events.summary import Summary

BATCH_SECONDS = 0.2
STORE = "store"  # its name in the journal
# One tenant may fill half of each.
EVENT_QUEUE_BYTES = 24 << 20
TEXT_QUEUE_BYTES = 48 << 20
# Events wait out a failure this long, which covers a database's restart. Then only the journal's stay.
PATIENCE_SECONDS = 10.0
MASKING_AT_CLOSE_SECONDS = 15  # text is not in the journal, so a store that works is given longer

_ADD_UP = "ON CONFLICT (span, start, tenant, outcome) DO UPDATE SET events = tallies.events + excluded.events"

_Hits = list[dict[str, Any]]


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
        entry = event_row(event, summary)
        accepted = self._queue(_Waiting(entry, self._journal.add(STORE, event, entry), maybe_stored=False))
        if accepted and event.transcript is not None and event.transcript.keep_days > 0:
            text = excerpt(event.transcript, event.verdict.findings, event.time)
            if not self._texts.put((entry.arrival, text, new_hits(summary)), text.size(), event.tenant):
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
        size, tenant = len(waiting.event.row[SUMMARY]) + 600, waiting.event.arrival[1]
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
            new = _without_repeats(connection, new)
            rows = sorted([event.row for event in new if not is_erased(event.arrival)], key=len)
            for width, alike in groupby(rows, len):
                connection.insert(f"events ({', '.join(COLUMNS[:width])})", list(alike))
            connection.insert("tallies", _tallies(new), _ADD_UP)  # these counts name nobody

        if self._commit(write):
            for waiting in batch:
                waiting.receipt.done()
        else:
            metrics.dropped("event", sum(not waiting.receipt.retry_later() for waiting in batch))

    def _write_texts(self, batch: list[tuple[Arrival, Unmasked, _Hits]]) -> None:
        """Commits as it goes, since masking a whole batch may take many seconds."""
        masked, due = [], time.monotonic() + BATCH_SECONDS
        for arrival, text, hits in batch:
            try:
                kept = texts.KeptTranscript(*arrival[:3], text.expires, text.masked())
                masked.append((arrival, kept, texts.text_group(kept.tenant, hits, kept.passages)))
            except Exception:
                structlog.get_logger().exception("masking_failed", request_id=arrival[0])
                metrics.dropped("transcript")
            if time.monotonic() >= due:
                self._commit_texts(masked)
                masked, due = [], time.monotonic() + BATCH_SECONDS
        self._commit_texts(masked)

    def _commit_texts(self, masked: list[tuple[Arrival, texts.KeptTranscript, str | None]]) -> None:
        def write(connection: Connection) -> None:
            is_erased = _erased_check(connection, [arrival for arrival, _, _ in masked])
            wanted = [(kept, group) for arrival, kept, group in masked if not is_erased(arrival)]
            texts.save(connection, [kept for kept, _ in wanted])
            texts.regroup(connection, [(group, kept.request_id) for kept, group in wanted])

        if masked:
            self._events.flush(PATIENCE_SECONDS)  # their events must be there to be regrouped
            if not self._commit(write):
                metrics.dropped("transcript", len(masked))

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


def _without_repeats(connection: Connection, events: list[EventRow]) -> list[EventRow]:
    """A worker knows only what it has reported itself, and forgets that when it restarts."""
    if not (reports := sorted({report for event in events for report in event.reports})):
        return events
    known = {hit for (hit,) in connection.for_each("SELECT hit FROM reported WHERE hit IN ({})", reports)}
    connection.insert(
        "reported (hit, time)", [(hit, time.time()) for hit in reports], "ON CONFLICT DO NOTHING"
    )
    checked = []
    for event in events:
        checked.append(as_repeat(event) if event.is_history and known.issuperset(event.reports) else event)
        known.update(event.reports)
    return checked


def _tallies(events: list[EventRow]) -> list[tuple[Any, ...]]:
    sums: Counter[tuple[int, int, str, str]] = Counter()
    by_minute = Counter([(row[1] // MINUTE, row[2], outcome) for _, row, outcome, _, _ in events])
    for (minute, tenant, outcome), count in by_minute.items():
        for span in (MINUTE, HOUR):
            sums[span, int(minute) * MINUTE // span * span, tenant, outcome] += count
    # Sorted, so that replicas lock rows in the same order and never deadlock.
    return [(*key, sums[key]) for key in sorted(sums)]
