"""Transactions on pooled connections, to a database that is in this release's format."""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sluicegate.core import InputError, PolicyError
from sluicegate.events.store.connection import Connection
from sluicegate.events.store.sqlite import SqliteConnection
from sluicegate.events.store.tables import MIGRATIONS

FILE_NAME = "events.db"
IDLE_CONNECTIONS = 5


class StoreError(InputError):
    """The event store cannot be reached, is full, or is in a format that this release does not know."""


class Database:
    """Connects and migrates at first use, so that a store that is down never holds up a start."""

    def __init__(self, url: str | Callable[[], str | None] | None, state_dir: Path) -> None:
        """A function is asked for the URL at each new connection, so its password can be rotated."""
        latest_url = url if callable(url) else lambda: url
        self._connect: Callable[[], Connection] = lambda: SqliteConnection(state_dir / FILE_NAME)
        self._failure: type[Exception] = sqlite3.Error
        if latest_url():
            import psycopg

            from sluicegate.events.store.postgres import PostgresConnection

            self._connect, self._failure = lambda: PostgresConnection(str(latest_url())), psycopg.Error
        self._idle: list[Connection] = []
        self._current = False

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            if not self._current:
                self._bring_up_to_date()
                self._current = True
            with self._pooled() as connection:
                yield connection
        except (self._failure, OSError, PolicyError) as error:
            self._current = False  # it may come back empty
            cause = str(error).partition("\n")[0]  # the other lines quote rows
            raise StoreError(f"the event store is unavailable: {cause}") from None

    def rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        with self.transaction() as connection:
            return list(connection.execute(sql, *values).fetchall())

    def change(self, sql: str, *values: object) -> int:
        with self.transaction() as connection:
            return int(connection.execute(sql, *values).rowcount)

    def scrub(self) -> bool:
        with self.transaction() as connection:
            return connection.scrub()

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @contextmanager
    def _pooled(self) -> Iterator[Connection]:
        with ExitStack() as cleanup:  # closing rolls back
            try:
                connection = cleanup.enter_context(closing(self._idle.pop()))
                connection.begin()
            except (IndexError, self._failure):  # none is idle, or the server has restarted since
                cleanup.close()
                connection = cleanup.enter_context(closing(self._connect()))
                connection.begin()
            yield connection
            connection.execute("COMMIT")
            if len(self._idle) < IDLE_CONNECTIONS:
                cleanup.pop_all()
                self._idle.append(connection)

    def _bring_up_to_date(self) -> None:
        with self._pooled() as connection:
            if _format(connection) == len(MIGRATIONS):
                return
        with closing(self._connect()) as connection:
            connection.begin_alone()
            for migration in MIGRATIONS[_format(connection) :]:
                for step in migration:
                    if callable(step):
                        step(connection)
                    else:
                        connection.execute(step.format_map(connection.TABLE_WORDS))
                connection.execute("UPDATE store_format SET version = version + 1")
            connection.execute("COMMIT")


def matching(conditions: Mapping[str, object]) -> tuple[str, list[object]]:
    """The conditions whose value is not None, joined for a WHERE, and their values.

    A column's name alone takes a collection, and asks for any of its values.
    """
    clauses: list[str] = []
    values: list[object] = []
    for sql, value in conditions.items():
        if isinstance(value, Collection) and "?" not in sql:
            clauses.append(f"{sql} IN ({','.join('?' * len(value)) or 'NULL'})")
            values += value
        elif value is not None:
            clauses.append(sql)
            values.append(value)
    return " AND ".join(clauses) or "TRUE", values


def _format(connection: Connection) -> int:
    if not connection.execute(connection.FIND_TABLE, "store_format").fetchall():
        return 0
    [(found,)] = connection.execute("SELECT version FROM store_format")
    if found > len(MIGRATIONS):
        raise StoreError(
            f"the event store has format {found}, and this release reads up to {len(MIGRATIONS)}"
        )
    return int(found)
