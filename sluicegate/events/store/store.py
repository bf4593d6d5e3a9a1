"""What can be asked of the event store."""

import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import orjson
import structlog

from sluicegate.core import Role
from sluicegate.events.journal import Journal, Receipt, subject_of
from sluicegate.events.record import Event
from sluicegate.events.settings import EventSettings
from sluicegate.events.store.database import Database, StoreError, matching
from sluicegate.events.store.passages import Passage
from sluicegate.events.store.reports import SCORE_COLUMNS, Reports, ScoredStage
from sluicegate.events.store.retention import Retention
from sluicegate.events.store.tables import UNINDEXED_TENANT, UNINDEXED_TIME
from sluicegate.events.store.writer import EventRow, Writer, erasures
from sluicegate.events.summary import Summary

Review = Literal["open", "right", "wrong"]

SWEEP_SECONDS = 60.0
FLUSH_SECONDS = 5


class Scored(NamedTuple):
    score: float
    review: Review | None  # None for a clean exchange


class Labelled(NamedTuple):
    """A flagged text, masked, and what a reviewer made of its event."""

    request_id: str
    stage: ScoredStage
    role: Role
    text: str
    prompt: str | None  # for an answer, the user's last message
    right: bool  # False is a false alarm


class EventStore:
    """`add` returns at once. The other methods block, and raise StoreError."""

    def __init__(self, database: Database, journal: Journal, settings: EventSettings) -> None:
        self.settings = settings
        self.reports = Reports(database)
        self._database = database
        self.journal = journal
        self._writer = Writer(database, journal)
        self._retention = Retention(database)
        self._closed = threading.Event()
        self._unscrubbed = False

    @classmethod
    def open(cls, settings: EventSettings, state_dir: Path) -> Self:
        return cls(Database(settings.database, state_dir), Journal(state_dir), settings)

    def close(self, timeout: float = 5) -> None:
        self._closed.set()
        self._writer.close(timeout)
        self.journal.close(timeout)
        self._database.close()

    def add(self, event: Event, summary: Summary) -> None:
        self._writer.add(event, summary)

    def add_again(self, row: list[Any], receipt: Receipt) -> None:
        """Add an event from the journal, unless it is already stored."""
        self._writer.add_again(EventRow(*row), receipt)

    def flush(self, timeout: float = FLUSH_SECONDS) -> None:
        """Wait for what this process has added."""
        self._writer.flush(timeout)

    def select(
        self,
        limit: int,
        offset: int = 0,
        *,
        tenant: str | None = None,
        identity: str | None = None,
        request_id: str | None = None,
        review: Review | None = None,
        before: float | None = None,
    ) -> list[Summary]:
        """Events, newest first. With `review` they come in the queue's order, most urgent first."""
        where, values = matching(
            {
                "review = ?": review,
                "identity = ?": identity,
                "request_id = ?": request_id,
                f"{UNINDEXED_TENANT if review else 'tenant'} = ?": tenant,
                f"{UNINDEXED_TIME if review else 'time'} < ?": before,
            }
        )
        order = "priority DESC, time DESC" if review else "time DESC"
        return self._listed(f"WHERE {where} ORDER BY {order} LIMIT ? OFFSET ?", *values, limit, offset)

    def _listed(self, clauses: str, *values: object) -> list[Summary]:
        rows = self._database.rows(f"SELECT summary, review, priority FROM events {clauses}", *values)
        return [orjson.loads(text) | {"review": review, "priority": rank} for text, review, rank in rows]

    def passages(self, request_id: str) -> list[Passage] | None:
        """None if no text was kept, or it has expired."""
        sql = "SELECT body FROM transcripts WHERE request_id = ? AND expires > ?"
        rows = self._database.rows(sql, request_id, time.time())
        return orjson.loads(rows[0][0]) if rows else None

    def label(self, request_id: str, review: Review) -> bool:
        """False if there is no such flagged event."""
        sql = "UPDATE events SET review = ? WHERE request_id = ? AND priority IS NOT NULL"
        return self._database.change(sql, review, request_id) > 0

    def scores(
        self, tenant: str, stage: ScoredStage, since: float = 0, limit: int = sys.maxsize
    ) -> list[Scored]:
        """The stage's score of each exchange that it judged, newest first."""
        score = SCORE_COLUMNS[stage]
        sql = f"""SELECT {score}, review FROM events
            WHERE tenant = ? AND time >= ? AND {score} IS NOT NULL ORDER BY time DESC LIMIT ?"""
        return [Scored(*row) for row in self._database.rows(sql, tenant, since, limit)]

    def labelled(self, tenant: str) -> Iterator[Labelled]:
        """Each flagged text of the tenant's labelled events, for as long as it is kept."""
        clauses = f"WHERE review IN ('right', 'wrong') AND {UNINDEXED_TENANT} = ? ORDER BY {UNINDEXED_TIME}"
        for event in self._listed(clauses, tenant):
            hits = {(f["stage"], f.get("index")) for f in event["findings"] if f["action"] != "allow"}
            prompt = None
            for passage in self.passages(event["request_id"]) or ():
                stage, text = passage["stage"], passage["text"]
                role = Role(passage["role"]) if stage == "input" else Role.ASSISTANT
                if role is Role.USER:
                    prompt = text
                if text and (stage, passage["index"]) in hits:
                    asked = prompt if stage == "output" else None
                    yield Labelled(event["request_id"], stage, role, text, asked, event["review"] == "right")

    def erase(self, tenant: str, identity: str) -> int:
        """Delete an identity's events and text. Returns how many events there were.

        No worker or replica then stores anything of a request that has already arrived.
        """
        self._writer.flush_events(FLUSH_SECONDS)
        subject, theirs = subject_of(tenant, identity), "tenant = ? AND identity = ?"
        with self._database.transaction() as connection:
            connection.lock_erasures(exclusive=True)
            again = "ON CONFLICT (subject) DO UPDATE SET time = excluded.time"
            connection.insert("erasures (subject, time)", [(subject, time.time())], again)
        self._retention.delete("transcripts", theirs, tenant, identity)
        erased = self._retention.delete("events", theirs, tenant, identity)
        try:
            self.journal.erase(subject)
        except OSError as error:
            raise StoreError(f"the records are deleted, but not from the journal: {error.strerror}") from None
        if not self._database.scrub():
            raise StoreError(
                "the records are deleted, but SQLite's log is in use and holds a copy: erase again"
            )
        return erased

    def erasures(self, since: float) -> dict[str, float]:
        with self._database.transaction() as connection:
            return erasures(connection, since)

    def claim_alert(self, subject: str, quiet_seconds: float, alert_id: str | None = None) -> bool:
        """True for only one alert in the quiet time, whichever workers and replicas ask."""
        now = time.time()
        sql = """INSERT INTO alerts (subject, quiet_until, alert_id) VALUES (?, ?, ?) ON CONFLICT (subject)
            DO UPDATE SET quiet_until = excluded.quiet_until, alert_id = excluded.alert_id
            WHERE alerts.quiet_until <= ? OR alerts.alert_id = excluded.alert_id"""
        return self._database.change(sql, subject, now + quiet_seconds, alert_id, now) > 0

    def release_alert(self, subject: str) -> None:
        self._database.change("DELETE FROM alerts WHERE subject = ?", subject)

    def sweep(self) -> None:
        """Delete what the settings no longer keep."""
        if self._retention.sweep(self.settings) or self._unscrubbed:
            self._unscrubbed = not self._database.scrub()

    def maintain(self) -> None:
        """Sweep now and then, in the background, until closed. The first sweep also migrates."""
        threading.Thread(target=self._keep_sweeping, name="sluicegate-retention", daemon=True).start()

    def _keep_sweeping(self) -> None:
        while not self._closed.is_set():
            try:
                self.sweep()
            except StoreError as error:
                structlog.get_logger().error("event_store_failed", problem=str(error))
            self._closed.wait(SWEEP_SECONDS)
