"""Deletes what has expired. Over a size limit, the tenants that have the most give way."""

import time
from collections.abc import Callable, Iterator

from sluicegate.events.settings import EventSettings
from sluicegate.events.store import texts
from sluicegate.events.store.database import Database
from sluicegate.events.store.tables import DAY, HOUR, MINUTE

ROWS_A_DELETE, TRANSCRIPTS_A_DELETE = 1000, 200
# Counting every tenant's events reads a whole index, so it waits for this share of the limit to be added.
RECOUNT_SHARE = 0.002

_TEXTLESS = "NOT EXISTS (SELECT 1 FROM transcripts WHERE transcripts.request_id = events.request_id)"
_LABELLED = "request_id IN (SELECT request_id FROM events WHERE review IS NOT NULL AND review <> 'open')"
_IN_LABELLED = f"id IN (SELECT text_id FROM text_uses WHERE {_LABELLED})"


class Retention:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._counted = (0, 0)  # the limit, and the newest event's id

    def sweep(self, settings: EventSettings) -> int:
        """Returns how many transcripts went."""
        database, now = self._database, time.time()
        oldest = now - settings.keep_days * DAY
        deleted = self.delete_transcripts("expires <= ?", now)
        deleted += self._fit_text(int(settings.max_text_mb * 2**20))
        self.delete_events(f"time < ? AND {_TEXTLESS}", oldest)
        self._fit_events(settings.max_events)
        for span, before in ((MINUTE, max(oldest, now - DAY)), (HOUR, oldest)):
            database.change("DELETE FROM tallies WHERE span = ? AND start < ?", span, int(before - span))
        database.change("DELETE FROM alerts WHERE quiet_until < ?", now)
        database.change("DELETE FROM reported WHERE time < ?", now - DAY)
        database.change("DELETE FROM audit WHERE time < ?", now - settings.keep_audit_days * DAY)
        # Until then, a journal on a machine that was down could bring back what was erased.
        database.change("DELETE FROM erasures WHERE time < ?", oldest - DAY)
        return deleted

    def delete_events(self, condition: str, *values: object) -> int:
        sql = f"DELETE FROM events WHERE id IN (SELECT id FROM events WHERE {condition} LIMIT ?)"
        return _in_steps(lambda: self._database.change(sql, *values, ROWS_A_DELETE))

    def delete_transcripts(self, condition: str, *values: object) -> int:
        def step() -> int:
            sql = f"SELECT request_id FROM transcripts WHERE {condition} LIMIT ?"
            if rows := self._database.rows(sql, *values, TRANSCRIPTS_A_DELETE):
                with self._database.transaction() as connection:
                    connection.lock_erasures(exclusive=True)
                    texts.delete(connection, [request_id for (request_id,) in rows])
            return len(rows)

        return _in_steps(step, TRANSCRIPTS_A_DELETE)

    def forget_words(self) -> None:
        """Drop deleted texts' words from the index."""

        def step() -> int:
            with self._database.transaction() as connection:
                return connection.merge_words()

        _in_steps(step, 1)

    def _fit_text(self, limit: int) -> int:
        """Labelled text takes its room first, so it goes only if it is over the limit by itself."""
        rows, deleted = self._database.rows, 0
        if (
            sum(rows(f"SELECT coalesce(sum(size), 0) FROM {own}")[0][0] for own in ("transcripts", "texts"))
            <= limit
        ):
            return 0
        for which in ("", "NOT"):
            kept = f"""(SELECT tenant, expires, size FROM transcripts WHERE {which} {_LABELLED}
                UNION ALL SELECT tenant, expires, size FROM texts WHERE {which} {_IN_LABELLED}) AS kept"""
            sizes = dict(rows(f"SELECT tenant, sum(size) FROM {kept} GROUP BY tenant"))
            for tenant, share in _over_their_share(sizes, limit):
                running = f"""SELECT expires, sum(size) OVER (ORDER BY expires DESC) AS held
                    FROM {kept} WHERE tenant = ?"""
                [(edge,)] = rows(f"SELECT max(expires) FROM ({running}) AS t WHERE held > ?", tenant, share)
                deleted += self.delete_transcripts(
                    f"tenant = ? AND expires <= ? AND {which} {_LABELLED}", tenant, edge
                )
            limit = max(0, limit - sum(sizes.values()))
        return deleted

    def _fit_events(self, limit: int) -> None:
        """An event that has a label, or whose text is kept, stays over and above the limit."""
        rows = self._database.rows
        [(first, newest)] = rows("SELECT (SELECT min(id) FROM events), (SELECT max(id) FROM events)")
        if newest is None or newest - first < limit:
            return
        if self._counted[0] == limit and 0 <= newest - self._counted[1] <= limit * RECOUNT_SHARE:
            return
        counts = dict(rows("SELECT tenant, count(*) FROM events GROUP BY tenant"))
        for tenant, share in _over_their_share(counts, limit):
            last_to_go = "SELECT time FROM events WHERE tenant = ? ORDER BY time DESC LIMIT 1 OFFSET ?"
            for (edge,) in rows(last_to_go, tenant, share):
                unlabelled = "coalesce(review, 'open') = 'open'"
                self.delete_events(f"tenant = ? AND time <= ? AND {unlabelled} AND {_TEXTLESS}", tenant, edge)
        self._counted = limit, newest


def _in_steps(step: Callable[[], int], full: int = ROWS_A_DELETE) -> int:
    """Repeat a step until it does less than `full`, so that new events are never kept waiting."""
    total = 0
    while (done := step()) >= full:
        total += done
        time.sleep(0.03)  # SQLite's waiting writers poll, and need a gap to get in
    return total + done


def _over_their_share(amounts: dict[str, int], limit: int) -> Iterator[tuple[str, int]]:
    """Tenants share the limit equally, and what one does not use is shared among the rest."""
    for place, tenant in enumerate(sorted(amounts, key=amounts.__getitem__)):
        share = limit // (len(amounts) - place)
        if amounts[tenant] > share:
            yield tenant, share
        limit -= min(share, amounts[tenant])
