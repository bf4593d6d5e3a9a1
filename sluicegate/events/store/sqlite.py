"""A connection to a SQLite file that only its owner can read."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from sluicegate.events.locks import locked_folder
from sluicegate.events.store.connection import MIGRATION_SECONDS, WAIT_SECONDS, Connection

# For each connection. It is small because the system caches the file too, once for all workers.
CACHE_KILOBYTES = 512
PAGES_A_MERGE = 2000


def connect(file: Path) -> sqlite3.Connection:
    """In autocommit mode, with a write-ahead log. Deleted rows are overwritten."""
    # The folder is locked, and the file is never opened twice: closing it would drop SQLite's own locks.
    with locked_folder(file.parent):
        with suppress(FileExistsError):
            file.touch(mode=0o600, exist_ok=False)
        file.chmod(0o600)  # the log files take their mode from it
        driver = sqlite3.connect(
            file, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=16
        )
        driver.executescript(f"""
            PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; PRAGMA cache_size=-{CACHE_KILOBYTES}""")
        return driver


def scrub(driver: sqlite3.Connection) -> bool:
    """Empty the write-ahead log, which holds old copies of deleted rows. False if it is in use."""
    [(busy, _, _)] = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return not busy


class SqliteConnection(Connection):
    TABLE_WORDS: ClassVar = {
        "serial": "INTEGER",
        "bytes": "BLOB",
        "in_key_order": "WITHOUT ROWID",
        "model_in_summary": "json_extract(summary, '$.model')",
        "create_text_words": "CREATE VIRTUAL TABLE text_words USING fts5 (words, detail=none, columnsize=0)",
    }
    FIND_TABLE = "SELECT 1 FROM sqlite_master WHERE name = ?"
    POSITION, USING_INDEX, HAS_WORDS = "instr", "INDEXED BY {}", "text_words MATCH ?"

    def __init__(self, file: Path) -> None:
        self._driver = connect(file)

    def execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self._driver.execute(sql, values)

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._driver.executemany(sql, rows)

    def words(self, hashes: Iterable[int]) -> str:
        return " ".join(map(str, hashes))

    def index_words(self, rows: Sequence[tuple[int, str]]) -> None:
        self.insert("text_words (rowid, words)", rows)

    def merge_words(self) -> bool:
        before = self._driver.total_changes
        self.execute("INSERT INTO text_words (text_words, rank) VALUES ('merge', ?)", -PAGES_A_MERGE)
        return self._driver.total_changes - before > 1

    def begin(self) -> None:
        self.execute("BEGIN")

    def begin_alone(self) -> None:
        self.execute(f"PRAGMA busy_timeout={MIGRATION_SECONDS * 1000}")
        self.execute("BEGIN IMMEDIATE")

    def lock_erasures(self, *, exclusive: bool) -> None:
        self.execute("DELETE FROM erasures WHERE FALSE")  # takes the one write lock that there is

    def scrub(self) -> bool:
        return scrub(self._driver)

    def close(self) -> None:
        self._driver.close()
