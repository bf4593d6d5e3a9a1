"""What can be asked of the event store."""

import sys
import threading
import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson
import structlog

from sluicegate.core import Identity, Role
from sluicegate.events.journal import Journal, Receipt, subject_of
from sluicegate.events.outcomes import new_hits
from sluicegate.events.record import Event
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import texts
from sluicegate.events.store.audit import AuditLog
from sluicegate.events.store.database import Database, StoreError, matching
from sluicegate.events.store.passages import Passage
from sluicegate.events.store.reports import SCORE_COLUMNS, Reports, ScoredStage
from sluicegate.events.store.retention import Retention
from sluicegate.events.store.rows import EventRow
from sluicegate.events.store.search import Review, Search
from sluicegate.events.store.tables import HOUR
from sluicegate.events.store.writer import Writer, erasures
from sluicegate.events.summary import Summary

SWEEP_SECONDS = 60.0
FLUSH_SECONDS = 5
EVERYTHING = Search()

_LISTED = "summary, outcome, review, priority, model, conversation, hit_group"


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
        self.audit = AuditLog(database)
        self._database = database
        self.journal = journal
        self._writer = Writer(database, journal)
        self._retention = Retention(database)
        self._closed = threading.Event()
        self._unscrubbed = False
        self._words_due = 0.0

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

    def select(self, limit: int, offset: int = 0, search: Search = EVERYTHING) -> list[Summary]:
        """Events, newest first. With `review` they come in the queue's order, most urgent first."""
        order = "ORDER BY priority DESC, time DESC" if search.review else "ORDER BY time DESC"
        around = f"SELECT {_LISTED} FROM events WHERE id IN ({{}}) {order}"
        rows = search.rows(self._database, "id", f"{order} LIMIT ? OFFSET ?", limit, offset, around=around)
        return list(map(_listed, rows))

    def of_user(self, search: Search, name: str) -> Search:
        """Narrow a search to an end user. Only a hash of the name is stored, which differs in each tenant."""
        tenants = self.reports.tenants() if search.tenants is None else search.tenants
        hashes = {
            Identity.of(tenant, own).hash: tenant for tenant in tenants for own in {name, name.strip()} if own
        }
        if search.identities is not None:
            hashes = {own: tenant for own, tenant in hashes.items() if own in search.identities}
        if len(hashes) > 1:  # asking for each is far quicker than asking for any
            sql = "SELECT 1 FROM events {} WHERE tenant = ? AND identity = ? ORDER BY time DESC LIMIT 1"
            with self._database.transaction() as connection:
                sql = sql.format(connection.USING_INDEX.format("events_by_tenant"))
                hashes = {
                    own: tenant
                    for own, tenant in hashes.items()
                    if connection.execute(sql, tenant, own).fetchall()
                }
        return replace(search, tenants=set(hashes.values()), identities=set(hashes))

    def find(self, request_id: str, tenants: Collection[str] | None = None) -> Summary | None:
        where, values = matching({"request_id = ?": request_id, "tenant": tenants})
        rows = self._database.rows(f"SELECT {_LISTED} FROM events WHERE {where} ORDER BY time DESC", *values)
        return _listed(rows[0]) if rows else None

    def count(self, search: Search) -> int:
        return sum(count for (count,) in search.rows(self._database, "count(*)"))

    def groups(self, limit: int, offset: int, search: Search) -> list[Summary]:
        """The newest event of each group of hits, most urgent first. `alike` is the group's size."""
        then = "GROUP BY hit_group ORDER BY max(priority) DESC, max(time) DESC LIMIT ? OFFSET ?"
        search = replace(search, hits_only=True)
        groups = search.rows(self._database, "hit_group, max(time), count(*)", then, limit, offset)
        with self._database.transaction() as connection:
            sql = f"SELECT hit_group, time, {_LISTED} FROM events WHERE time IN ({{}})"
            newest = {row[:2]: row[2:] for row in connection.for_each(sql, [own[1] for own in groups])}
        return [_listed(newest[own[:2]]) | {"alike": own[2]} for own in groups if own[:2] in newest]

    def passages(self, request_id: str) -> list[Passage] | None:
        """None if no text was kept, or it has expired."""
        with self._database.transaction() as connection:
            return texts.load(connection, request_id, time.time())

    def label(self, request_id: str, review: Review) -> bool:
        """False if there is no such flagged event."""
        sql = "UPDATE events SET review = ?, labelled = ? WHERE request_id = ? AND priority IS NOT NULL"
        return self._database.change(sql, review, time.time(), request_id) > 0

    def label_group(self, event: Summary, review: Review, stamp: float | None = None) -> tuple[int, float]:
        """Label an event, and those of its group that have its label. Returns their number, and a stamp.

        Given a stamp, it changes only what that labelling did.
        """
        conditions = {"hit_group = ?": event["group"], "review = ?": event["review"], "labelled = ?": stamp}
        (where, values), now = matching(conditions), time.time()
        sql = f"UPDATE events SET review = ?, labelled = ? WHERE {where}"
        return self._database.change(sql, review, now, *values), now

    def scores(
        self, tenant: str, stage: ScoredStage, since: float = 0, limit: int = sys.maxsize
    ) -> list[Scored]:
        """The stage's score of each exchange that it judged, newest first."""
        score = SCORE_COLUMNS[stage]
        sql = f"""SELECT {score}, review FROM events
            WHERE tenant = ? AND time >= ? AND {score} IS NOT NULL ORDER BY time DESC LIMIT ?"""
        return [Scored(*row) for row in self._database.rows(sql, tenant, since, limit)]

    def topic_scores(self, tenant: str, since: float, limit: int) -> list[Scored]:
        """The topic score of each exchange that has one, newest first, but for those with other hits."""
        sql = """SELECT summary, review FROM events
            WHERE tenant = ? AND time >= ? AND input_score IS NOT NULL ORDER BY time DESC LIMIT ?"""
        rows = (
            (orjson.loads(text), review) for text, review in self._database.rows(sql, tenant, since, limit)
        )
        return [
            Scored(summary["scores"]["topic"], review)
            for summary, review in rows
            if "topic" in summary["scores"]
            if review is None or all(found["filter"] == "topic" for found in summary["findings"])
        ]

    def labelled(self, tenant: str) -> Iterator[Labelled]:
        """Each flagged text of the tenant's labelled events, for as long as it is kept."""
        searches = [Search(tenants=[tenant], review=review) for review in ("right", "wrong")]
        events = [event for search in searches for event in self.groups(sys.maxsize, 0, search)]
        for event in sorted(events, key=itemgetter("time")):
            # A message on the wrong subject is no attack to learn from.
            hits = {(hit["stage"], hit.get("index")) for hit in new_hits(event) if hit["filter"] != "topic"}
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
        if self._retention.delete_transcripts(theirs, tenant, identity):
            self._retention.forget_words()
        erased = self._retention.delete_events(theirs, tenant, identity)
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
        deleted = self._retention.sweep(self.settings)
        if deleted and time.monotonic() >= self._words_due:
            self._retention.forget_words()
            self._words_due = time.monotonic() + HOUR  # it rewrites the whole index
        if deleted or self._unscrubbed:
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


def _listed(row: tuple[Any, ...]) -> Summary:
    stored, outcome, review, priority, model, conversation, group = row
    event: Summary = orjson.loads(stored) | {
        "outcome": outcome or "clean",
        "review": review,
        "priority": priority,
    }
    known = {"model": model, "conversation": conversation, "group": group}
    return event | {name: value for name, value in known.items() if value is not None}
