"""A connection to PostgreSQL that never waits without limit."""

import os
import socket
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

import psycopg

from sluicegate.events.store.connection import MIGRATION_SECONDS, WAIT_SECONDS, Connection

STATEMENT_SECONDS = 20
MIGRATION_LOCK = 0x51_01CE  # any number, the same in every replica


class PostgresConnection(Connection):
    TABLE_WORDS: ClassVar = {
        "serial": "BIGSERIAL",
        "bytes": "BYTEA",
        "in_key_order": "",
        "model_in_summary": """substring(summary FROM '"model":"([^"]*)"')""",
        "create_text_words": """CREATE TABLE text_words (rowid BIGINT PRIMARY KEY, words INTEGER[] NOT NULL);
            CREATE INDEX text_words_by_word ON text_words USING gin (words)""",
    }
    POSITION, USING_INDEX, HAS_WORDS = "strpos", "", "words @> CAST(? AS INTEGER[])"
    FIND_TABLE = "SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = ANY(current_schemas(false))"

    def __init__(self, url: str) -> None:
        # libpq reads the URL, so all that psql takes works here.
        self._driver = psycopg.connect(url, autocommit=True, connect_timeout=WAIT_SECONDS)
        self._socket = socket.socket(fileno=os.dup(self._driver.fileno()))
        self._timeout: float = WAIT_SECONDS

    def execute(self, sql: str, *values: object) -> psycopg.Cursor[Any]:
        with self._deadline():
            return self._driver.execute(sql.replace("?", "%s"), values or None)

    def execute_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        with self._deadline():
            self._driver.cursor().executemany(sql.replace("?", "%s"), rows)

    def words(self, hashes: Iterable[int]) -> str:
        return f"{{{','.join(map(str, hashes))}}}"

    def index_words(self, rows: Sequence[tuple[int, str]]) -> None:
        self.insert("text_words (rowid, words)", rows, "ON CONFLICT DO NOTHING")  # another replica was first

    def begin(self, seconds: float | None = None) -> None:
        seconds = seconds or STATEMENT_SECONDS
        self._timeout = WAIT_SECONDS
        self.execute("BEGIN")
        # Compiling a search would take longer than running it, and the ids that words find must fit a hash.
        sql = """SELECT set_config('statement_timeout', ?, true), set_config('jit', 'off', true),
            set_config('work_mem', '128MB', true)"""
        self.execute(sql, f"{seconds}s")
        self._timeout += seconds

    def begin_alone(self) -> None:
        self.begin(MIGRATION_SECONDS)
        self.execute("SELECT pg_advisory_xact_lock(?)", MIGRATION_LOCK)

    def lock_erasures(self, *, exclusive: bool) -> None:
        self.execute(f"LOCK TABLE erasures IN {'EXCLUSIVE' if exclusive else 'ROW SHARE'} MODE")

    def close(self) -> None:
        self._driver.close()
        self._socket.close()

    @contextmanager
    def _deadline(self) -> Iterator[None]:
        # A frozen server does not enforce its own time-out, and psycopg has none. Hanging up ends the wait.
        timer = threading.Timer(self._timeout, self._hang_up)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
