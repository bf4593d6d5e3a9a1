"""Deletes what has expired. Over a size limit, the tenants that have the most give way."""

import time
from collections.abc import Iterator

from sluicegate.events.settings import EventSettings
from sluicegate.events.store.database import Database
from sluicegate.events.store.tables import DAY, HOUR, MINUTE

ROWS_A_DELETE = 1000
# Counting every tenant's events reads a whole index, so it waits for this share of the limit to be added.
RECOUNT_SHARE = 0.002

_KEYS = {"events": "id", "transcripts": "request_id"}
_TEXTLESS = "NOT EXISTS (SELECT 1 FROM transcripts WHERE transcripts.request_id = events.request_id)"
_LABELLED = "request_id IN (SELECT request_id FROM events WHERE review IN ('right', 'wrong'))"


class Retention:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._counted = (0, 0)  # the limit, and the newest event's id

    def sweep(self, settings: EventSettings) -> int:
        """Returns how many transcripts went."""
        database, now = self._database, time.time()
        oldest = now - settings.keep_days * DAY
        texts = self.delete("transcripts", "expires <= ?", now)
        texts += self._fit_text(int(settings.max_text_mb * 2**20))
        self.delete("events", f"time < ? AND {_TEXTLESS}", oldest)
        self._fit_events(settings.max_events)
        for span, before in ((MINUTE, max(oldest, now - DAY)), (HOUR, oldest)):
            database.change("DELETE FROM traffic WHERE span = ? AND start < ?", span, int(before - span))
        database.change("DELETE FROM alerts WHERE quiet_until < ?", now)
        # Until then, a journal on a machine that was down could bring back what was erased.
        database.change("DELETE FROM erasures WHERE time < ?", oldest - DAY)
        return texts

    def delete(self, table: str, condition: str, *values: object) -> int:
        """Delete a little at a time, so that new events are never kept waiting."""
        key = _KEYS[table]
        sql = f"DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM {table} WHERE {condition} LIMIT ?)"
        total = 0
        while True:
            deleted = self._database.change(sql, *values, ROWS_A_DELETE)
            total += deleted
            if deleted < ROWS_A_DELETE:
                return total
            time.sleep(0.03)  # SQLite's waiting writers poll, and need a gap to get in

    def _fit_text(self, limit: int) -> int:
        """Labelled text takes its room first, so it goes only if it is over the limit by itself."""
        rows, deleted = self._database.rows, 0
        if rows("SELECT coalesce(sum(size), 0) FROM transcripts")[0][0] <= limit:
            return 0
        for which in (_LABELLED, f"NOT {_LABELLED}"):
            sizes = dict(rows(f"SELECT tenant, sum(size) FROM transcripts WHERE {which} GROUP BY tenant"))
            for tenant, share in _over_their_share(sizes, limit):
                running = f"""SELECT expires, sum(size) OVER (ORDER BY expires DESC) AS held
                    FROM transcripts WHERE tenant = ? AND {which}"""
                [(edge,)] = rows(f"SELECT max(expires) FROM ({running}) AS t WHERE held > ?", tenant, share)
                deleted += self.delete(
                    "transcripts", f"tenant = ? AND expires <= ? AND {which}", tenant, edge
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
                self.delete(
                    "events", f"tenant = ? AND time <= ? AND {unlabelled} AND {_TEXTLESS}", tenant, edge
                )
        self._counted = limit, newest


def _over_their_share(amounts: dict[str, int], limit: int) -> Iterator[tuple[str, int]]:
    """Tenants share the limit equally, and what one does not use is shared among the rest."""
    for place, tenant in enumerate(sorted(amounts, key=amounts.__getitem__)):
        share = limit // (len(amounts) - place)
        if amounts[tenant] > share:
            yield tenant, share
        limit -= min(share, amounts[tenant])
