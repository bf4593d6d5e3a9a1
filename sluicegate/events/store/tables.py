"""The store's tables, as the migrations that build them."""

MINUTE, HOUR, DAY = 60, 3600, 86400
TALLIES = ("total", "flagged", "would_block", "blocked", "unscanned")

# These hide a column from the planner, where a query has a far better index than the column's own.
UNINDEXED_TIME, UNINDEXED_TENANT = "coalesce(time, time)", "coalesce(tenant, tenant)"

_FIRST_TABLES = (
    "CREATE TABLE store_format (version INTEGER NOT NULL)",
    "INSERT INTO store_format VALUES (0)",
    """CREATE TABLE events (
        id {serial} PRIMARY KEY,
        request_id TEXT NOT NULL, tenant TEXT NOT NULL, identity TEXT NOT NULL,
        time DOUBLE PRECISION NOT NULL, input_score DOUBLE PRECISION, output_score DOUBLE PRECISION,
        -- Null for a clean exchange. The stage and the rule are those of the strongest finding.
        review TEXT, stage TEXT, rule TEXT, priority INTEGER,
        summary TEXT NOT NULL  -- JSON
    )""",
    "CREATE INDEX events_by_request ON events (request_id)",
    "CREATE INDEX events_by_time ON events (time)",
    # An identity is found by reading through this. An index of its own would cost a page write an event.
    "CREATE INDEX events_by_tenant ON events (tenant, time, identity, input_score, output_score, review)",
    "CREATE INDEX events_to_review ON events (review, priority, time, tenant, rule) WHERE review IS NOT NULL",
    # A transcript has its own copy of whose it is, so that it can be erased even if its event was lost.
    """CREATE TABLE transcripts (
        request_id TEXT NOT NULL PRIMARY KEY, tenant TEXT NOT NULL, identity TEXT NOT NULL,
        expires DOUBLE PRECISION NOT NULL, size INTEGER NOT NULL,
        body {bytes} NOT NULL  -- JSON
    )""",
    "CREATE INDEX transcripts_by_expiry ON transcripts (expires, size)",
    "CREATE INDEX transcripts_by_identity ON transcripts (identity, tenant)",
    # Counts for each tenant in each minute and each hour, so that charts never read single events.
    """CREATE TABLE traffic (
        span INTEGER NOT NULL, start BIGINT NOT NULL, tenant TEXT NOT NULL,
        total INTEGER NOT NULL, flagged INTEGER NOT NULL, would_block INTEGER NOT NULL,
        blocked INTEGER NOT NULL, unscanned INTEGER NOT NULL,
        PRIMARY KEY (span, start, tenant)
    ) {in_key_order}""",
    # Alerts lately sent by any worker or replica.
    "CREATE TABLE alerts (subject TEXT NOT NULL PRIMARY KEY, quiet_until DOUBLE PRECISION NOT NULL)",
)

_ERASURES_AND_SHARES = (
    # Nothing is stored of a request that arrived before its identity was erased.
    "CREATE TABLE erasures (subject TEXT NOT NULL PRIMARY KEY, time DOUBLE PRECISION NOT NULL)",
    "CREATE INDEX erasures_by_time ON erasures (time)",
    "CREATE INDEX transcripts_by_tenant ON transcripts (tenant, expires, size, request_id)",
    # So that an alert that is sent again after a crash is not taken for a repeat of itself.
    "ALTER TABLE alerts ADD alert_id TEXT",
)

# A store's format is the number of these that it has had. Add to the end, and never edit a released one.
MIGRATIONS: list[tuple[str, ...]] = [_FIRST_TABLES, _ERASURES_AND_SHARES]
