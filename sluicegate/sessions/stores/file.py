"""The SQLite file behind the embedded store: its tables, its write lock and its upkeep."""

import fcntl
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sluicegate.core import InputError
from sluicegate.events.store import sqlite
from sluicegate.sessions.stores import format1

FORMAT = 2
MIGRATION_CACHE_KILOBYTES = 64 * 1024
LOG_PAGES = 1000  # the write-ahead log starts again from its beginning once it is this long

# Beside its value, an entry takes about 100 bytes of row and indexes.
_TABLES = f"""
    CREATE TABLE entries (
        address BLOB PRIMARY KEY, kind TEXT NOT NULL, tenant TEXT NOT NULL, expires REAL NOT NULL,
        value BLOB NOT NULL,
        owner TEXT,  -- of a conversation, so that it can be erased; empty for one from format 1
        unshared TEXT  -- the name of a claim that Redis has yet to get
    ) WITHOUT ROWID;
    CREATE INDEX entries_by_expiry ON entries (kind, tenant, expires);
    CREATE INDEX entries_by_owner ON entries (owner) WHERE owner IS NOT NULL;
    CREATE INDEX entries_unshared ON entries (unshared) WHERE unshared IS NOT NULL;
    CREATE TABLE usage (kind TEXT, tenant TEXT, bytes INTEGER, PRIMARY KEY (kind, tenant)) WITHOUT ROWID;
    CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
        INSERT INTO usage VALUES (new.kind, new.tenant, length(new.value) + 100)
        ON CONFLICT (kind, tenant) DO UPDATE SET bytes = bytes + excluded.bytes;
    END;
    CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
        UPDATE usage SET bytes = bytes - length(old.value) - 100
        WHERE kind = old.kind AND tenant = old.tenant;
    END;
    PRAGMA user_version = {FORMAT};
"""
PUT = "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)"


class StateFile:
    """One connection, for one thread. Without a folder the file is private, and is deleted on closing."""

    def __init__(self, folder: Path | None) -> None:
        if folder is None:
            self._driver = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        else:
            self._driver = sqlite.connect(folder / "state.db")
        self._folder = folder
        self._lock = folder and (folder / "state.lock").open("a")
        self.execute = self._driver.execute
        # A commit never waits for the disk. `checkpoint` does, and gets there before the automatic one.
        # Without recursive triggers, a row that is replaced would not be taken off `usage`.
        self._driver.executescript(f"""
            PRAGMA synchronous=NORMAL; PRAGMA wal_autocheckpoint={LOG_PAGES * 16};
            PRAGMA recursive_triggers=ON""")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Writers take turns here, since a wait for SQLite's own lock sleeps a millisecond or more."""
        if self._lock:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        try:
            yield
        finally:
            if self._lock:
                fcntl.flock(self._lock, fcntl.LOCK_UN)

    def migrate(self) -> None:
        """Make the tables, and move format 1's records into them, all or nothing."""
        with self.locked(), self._driver:  # which rolls back after a failure
            [(found,)] = self.execute("PRAGMA user_version")
            if found > FORMAT:
                raise InputError(f"session state has format {found}, and this release reads up to {FORMAT}")
            old = format1.files(self._folder) if self._folder else {}
            if not found:
                self._driver.executescript(
                    f"PRAGMA cache_size=-{MIGRATION_CACHE_KILOBYTES}; BEGIN; {_TABLES}"
                )
                for kind, path in old.items():
                    owner = "" if kind == "conversation" else None
                    rows = (
                        (
                            address,
                            kind,
                            value.decode() if kind == "claim" else "",
                            expires,
                            value,
                            owner,
                            None,
                        )
                        for address, expires, value in format1.records(kind, path, time.time())
                    )
                    self._driver.executemany(PUT, rows)
                self.execute("COMMIT")
                self.execute(f"PRAGMA cache_size=-{sqlite.CACHE_KILOBYTES}")
            if old and sqlite.scrub(self._driver):  # which also puts the new rows safely on disk
                for path in old.values():
                    path.unlink()

    def close(self) -> None:
        self._driver.close()
        if self._lock:
            self._lock.close()

    @classmethod
    def checkpoint(cls, folder: Path) -> None:
        """Copy the log into the file. Writers wait only for what they added while the bulk was copied."""
        with suppress(sqlite3.Error, OSError), closing(cls(folder)) as file:
            [(_, pages, _)] = file.execute("PRAGMA wal_checkpoint(PASSIVE)")
            if pages > LOG_PAGES:
                with file.locked():
                    file.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    @classmethod
    def scrub(cls, folder: Path) -> bool:
        with closing(cls(folder)) as file, file.locked():
            return sqlite.scrub(file._driver)
