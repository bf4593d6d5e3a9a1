"""Sums over recorded traffic, for the console's charts."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Literal

from sluicegate.events.outcomes import OUTCOMES
from sluicegate.events.store.database import Database, matching
from sluicegate.events.store.rows import parse_hits
from sluicegate.events.store.search import Search
from sluicegate.events.store.tables import DAY, HOUR, MINUTE

ScoredStage = Literal["input", "output"]
Period = Literal["1h", "24h", "7d", "30d"]

# period: (its length, the width of a chart's bar)
PERIODS = {"1h": (HOUR, MINUTE), "24h": (DAY, HOUR), "7d": (7 * DAY, 3 * HOUR), "30d": (30 * DAY, 12 * HOUR)}
BINS = 100
HISTOGRAM_EVENTS = 200_000
TOP_RULES = 30

_COUNTED = "SELECT review, count(*) FROM ({}) AS groups GROUP BY review"
SCORE_COLUMNS = {"input": "input_score", "output": "output_score"}


def period_start(period: Period) -> int:
    length, step = PERIODS[period]
    return int(time.time()) // step * step + step - length


class Reports:
    """With `tenants` as None, a report covers them all."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def traffic(self, period: Period, tenants: Collection[str] | None) -> dict[str, Any]:
        """Counts of each outcome over time and by tenant, and the rules behind most hits."""
        (length, step), start = PERIODS[period], period_start(period)
        where, values = matching({"span = ?": min(step, HOUR), "start >= ?": start, "tenant": tenants})
        series = [{"start": at} | _no_counts() for at in range(start, start + length, step)]
        by_tenant: defaultdict[str, dict[str, int]] = defaultdict(_no_counts)
        sql = f"SELECT {{0}}, outcome, sum(events) FROM tallies WHERE {where} GROUP BY {{0}}, outcome"
        for at, outcome, count in self._database.rows(sql.format("start"), *values):
            _add(series[min((at - start) // step, len(series) - 1)], outcome, count)
        for tenant, outcome, count in self._database.rows(sql.format("tenant"), *values):
            _add(by_tenant[tenant], outcome, count)
        busiest = sorted(filter(None, by_tenant), key=lambda tenant: -by_tenant[tenant]["total"])
        return {
            "step": step,
            "series": series,
            "tenants": [{"tenant": tenant} | by_tenant[tenant] for tenant in busiest],
            "rules": self._rules(Search(tenants=tenants, since=start, hits_only=True)),
        }

    def _rules(self, search: Search) -> list[dict[str, Any]]:
        rules: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for hits, review, count in search.rows(
            self._database, "hits, review, count(*)", "GROUP BY hits, review"
        ):
            found = parse_hits(hits)
            for rule, outcome in found:
                rules[rule][outcome] += count
            for rule in {rule for rule, _ in found}:
                rules[rule].update(hits=count, wrong=count * (review == "wrong"))
        busiest = sorted(rules, key=lambda rule: (-rules[rule]["hits"], rule))[:TOP_RULES]
        return [{"rule": rule, **rules[rule]} for rule in busiest]

    def tenants(self) -> list[str]:
        return [
            name
            for (name,) in self._database.rows("SELECT DISTINCT tenant FROM tallies WHERE span = ?", HOUR)
        ]

    def reviews(self, search: Search | None = None) -> dict[str, int]:
        """How many groups of events are open, right and wrong."""
        search = replace(search or Search(), review=None, hits_only=True)
        counts = search.rows(
            self._database, "review, hit_group", "GROUP BY review, hit_group", around=_COUNTED
        )
        return {"open": 0, "right": 0, "wrong": 0} | dict(counts)

    def quiet_scores(self, since: float, tenant: str, stage: ScoredStage) -> tuple[float, list[int]]:
        """The newest scores of exchanges with no hit, in hundredths, rounded down, and from when they are.

        A request's score leaves out its data, which has thresholds of its own.
        """
        sql = "SELECT time FROM events WHERE tenant = ? AND time >= ? ORDER BY time DESC LIMIT 1 OFFSET ?"
        for (edge,) in self._database.rows(sql, tenant, since, HISTOGRAM_EVENTS):
            since = edge
        score = "coalesce(prompt_score, input_score)" if stage == "input" else "output_score"
        # Scores have four decimals, and whole numbers keep 0.29 out of the bin of 0.28.
        sql = f"""SELECT CAST(round({score} * 10000) AS INTEGER) / ? AS bin, count(*) FROM events
            WHERE {score} IS NOT NULL AND review IS NULL AND tenant = ? AND time >= ? GROUP BY bin"""
        counts = dict(self._database.rows(sql, 10_000 // BINS, tenant, since))
        return since, [counts.get(number, 0) for number in range(BINS + 1)]

    def conversations(self, search: Search, limit: int) -> list[dict[str, Any]]:
        """Those of one identity, newest first, each with its counts."""
        found: dict[int | None, dict[str, Any]] = {}
        columns = "conversation, outcome, time"
        for conversation, outcome, at in search.rows(
            self._database, columns, "ORDER BY time DESC LIMIT ?", limit
        ):
            if conversation not in found:
                found[conversation] = {"conversation": conversation, "last": at} | _no_counts()
            _add(found[conversation], outcome or "clean", 1)
            found[conversation]["first"] = at
        return list(found.values())

    def sanctioned(self, tenants: Collection[str] | None, limit: int) -> list[tuple[str, str]]:
        """Tenants and identities whose sanction has not run out, newest first. Some were lifted."""
        then = "AND sanctioned > ? GROUP BY tenant, identity ORDER BY max(time) DESC LIMIT ?"
        search = Search(tenants=tenants, hits_only=True)
        return search.rows(self._database, "tenant, identity", then, time.time(), limit)


def _no_counts() -> dict[str, int]:
    return dict.fromkeys(("total", *OUTCOMES), 0)


def _add(counts: dict[str, int], outcome: str, count: int) -> None:
    counts[outcome] += count
    counts["total"] += count
