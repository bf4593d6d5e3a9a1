"""The store's tables, as the migrations that build them."""

from collections.abc import Callable

from sluicegate.events.store import format1
from sluicegate.events.store.connection import Connection

MINUTE, HOUR, DAY = 60, 3600, 86400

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

_SECOND_FORMAT = (
    # Nothing is stored of a request that arrived before its identity was erased.
    "CREATE TABLE erasures (subject TEXT NOT NULL PRIMARY KEY, time DOUBLE PRECISION NOT NULL)",
    "CREATE INDEX erasures_by_time ON erasures (time)",
    "CREATE INDEX transcripts_by_tenant ON transcripts (tenant, expires, size, request_id)",
    # So that an alert that is sent again after a crash is not taken for a repeat of itself.
    "ALTER TABLE alerts ADD alert_id TEXT",
    "DROP INDEX events_by_time",
    "DROP INDEX events_by_tenant",
    "DROP INDEX events_to_review",
    # For these columns, see `rows`.
    "ALTER TABLE events RENAME COLUMN rule TO hits",
    "ALTER TABLE events RENAME COLUMN stage TO hit_group",
    "ALTER TABLE events ADD model TEXT",
    "ALTER TABLE events ADD conversation BIGINT",
    "ALTER TABLE events ADD outcome TEXT",  # null for a clean exchange
    "ALTER TABLE events ADD prompt_score DOUBLE PRECISION",  # null where it is `input_score`
    "ALTER TABLE events ADD sanctioned DOUBLE PRECISION",  # until when
    "ALTER TABLE events ADD labelled DOUBLE PRECISION",  # when, so that one labelling can be undone
    "UPDATE events SET model = {model_in_summary}",
    """CREATE TABLE tallies (
        span INTEGER NOT NULL, start BIGINT NOT NULL, tenant TEXT NOT NULL, outcome TEXT NOT NULL,
        events INTEGER NOT NULL,
        PRIMARY KEY (span, start, tenant, outcome)
    ) {in_key_order}""",
    format1.convert_events,
    "DROP TABLE traffic",
    # A transcript's passages now hold the ids of their texts. A text expires with its last transcript.
    """CREATE TABLE texts (
        id {serial} PRIMARY KEY, digest TEXT NOT NULL UNIQUE, tenant TEXT NOT NULL,
        expires DOUBLE PRECISION NOT NULL, size INTEGER NOT NULL, body {bytes} NOT NULL
    )""",
    "CREATE INDEX texts_by_tenant ON texts (tenant, expires, size, id)",
    """CREATE TABLE text_uses (
        text_id BIGINT NOT NULL, request_id TEXT NOT NULL, PRIMARY KEY (text_id, request_id)
    ) {in_key_order}""",
    "CREATE INDEX text_uses_by_request ON text_uses (request_id)",
    "{create_text_words}",
    format1.convert_transcripts,
    # A search reads through one of these. Any order but time's would cost a page write an event.
    "CREATE INDEX events_by_time ON events (time, tenant, identity, model, outcome, conversation)",
    """CREATE INDEX events_by_tenant
        ON events (tenant, time, identity, input_score, prompt_score, output_score, review)""",
    """CREATE INDEX events_to_review ON events (
        time, review, tenant, priority, hit_group, outcome, sanctioned, identity, model, conversation,
        request_id, hits
    ) WHERE review IS NOT NULL""",
    # Hits in requests that any worker or replica has lately reported.
    "CREATE TABLE reported (hit TEXT NOT NULL PRIMARY KEY, time DOUBLE PRECISION NOT NULL) {in_key_order}",
    "CREATE INDEX reported_by_time ON reported (time)",
    """CREATE TABLE audit (
        time DOUBLE PRECISION NOT NULL, operator TEXT, address TEXT, action TEXT NOT NULL, tenant TEXT,
        subject TEXT NOT NULL
    )""",
    "CREATE INDEX audit_by_time ON audit (time, tenant)",
)

# A store's format is the number of these that it has had. Add to the end, and never edit a released one.
MIGRATIONS: list[tuple[str | Callable[[Connection], None], ...]] = [_FIRST_TABLES, _SECOND_FORMAT]
