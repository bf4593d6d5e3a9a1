"""Which events are wanted, as SQL that reads one index."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from sluicegate.core import Stage
from sluicegate.events.outcomes import HIT_OUTCOMES, EventOutcome
from sluicegate.events.store.connection import Connection
from sluicegate.events.store.database import Database, matching
from sluicegate.events.store.words import word_hashes

Review = Literal["open", "right", "wrong"]

_SHORTENED_ID = re.compile("[0-9a-f]{8,31}")


@dataclass(frozen=True, kw_only=True)
class Search:
    """With `stage` or `rule`, `outcome` is that of their hit. Otherwise it is the event's."""

    tenants: Collection[str] | None = None
    identities: Collection[str] | None = None
    request_id: str | None = None  # or its start
    conversation: int | None = None
    model: str | None = None
    since: float | None = None
    before: float | None = None
    outcome: EventOutcome | None = None
    # Each of these finds only events with a new hit.
    hits_only: bool = False
    review: Review | None = None
    stage: Stage | None = None
    rule: str | None = None  # or a filter's name
    words: str | None = None  # all in one kept message
    group: str | None = None

    def rows(
        self, database: Database, columns: str, then: str = "", *more: object, around: str = "{}"
    ) -> list[Any]:
        """`then` follows the conditions, and `more` has its values. `around` is an outer query."""
        if self.tenants is not None and not self.tenants:
            return []
        with database.transaction() as connection:
            clauses, values = self._clauses(connection)
            sql = around.format(f"SELECT {columns} {clauses} {then}")
            return list(connection.execute(sql, *values, *more).fetchall())

    def _clauses(self, connection: Connection) -> tuple[str, list[object]]:
        """From FROM to the end of WHERE, and its values."""
        is_of_hit = (self.stage or self.rule) and self.outcome in HIT_OUTCOMES
        own = f"{self.outcome}\t" if is_of_hit else ""
        is_short = self.request_id and _SHORTENED_ID.fullmatch(self.request_id)
        where, values = matching(
            {
                "tenant": self.tenants,
                "identity": self.identities,
                "request_id >= ?": self.request_id,
                "request_id <= ?": f"{self.request_id}g" if is_short else self.request_id,
                "conversation = ?": self.conversation,
                "model = ?": self.model,
                "time >= ?": self.since,
                "time < ?": self.before,
                "outcome = ?": None if is_of_hit or self.outcome == "clean" else self.outcome,
                "review = ?": self.review,
                "hit_group = ?": self.group,
                f"{connection.POSITION}(hits, ?) > 0": self.stage and f"\n{self.stage}\t{own}",
                f"0 < {connection.POSITION}(hits, ?)": self.rule and f"\t{own}{self.rule}.",
            }
        )
        if self.outcome == "clean":
            where += " AND outcome IS NULL"
        if self.words:
            # `IS TRUE` makes PostgreSQL hash the ids once. Each of its joins is slow for some words.
            where += f""" AND (request_id IN (
                SELECT request_id FROM text_uses
                WHERE text_id IN (SELECT rowid FROM text_words WHERE {connection.HAS_WORDS})
            )) IS TRUE"""
            values.append(connection.words(word_hashes(self.words) or [0]))
        if self._finds_hits:
            where += " AND review IS NOT NULL"
        return f"FROM events {connection.USING_INDEX.format(self._index)} WHERE {where}", values

    @property
    def _finds_hits(self) -> bool:
        asked = (self.hits_only, self.review, self.stage, self.rule, self.words, self.group)
        return any(asked) or self.outcome in HIT_OUTCOMES

    @property
    def _index(self) -> str:
        """One that has every column that is asked about, so that only the events found are read."""
        if self.request_id:
            return "events_by_request"
        if self._finds_hits:
            return "events_to_review"
        has_one_tenant = self.tenants is not None and len(self.tenants) == 1
        asks_more = self.model or self.outcome or self.conversation is not None
        return "events_by_tenant" if has_one_tenant and not asks_more else "events_by_time"
