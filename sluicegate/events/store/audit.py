"""Who did what in the console."""

from collections.abc import Collection
from typing import NamedTuple

from sluicegate.events.store.database import Database, matching


class AuditEntry(NamedTuple):
    time: float
    operator: str | None  # None for a failed sign-in
    address: str | None
    action: str
    tenant: str | None
    subject: str


_COLUMNS = ", ".join(AuditEntry._fields)


def about_identity(identity: str) -> str:
    """The audit log outlasts an erasure, so it has only the start of the hash."""
    return f"identity {identity[:8]}"


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, entry: AuditEntry) -> None:
        with self._database.transaction() as connection:
            connection.insert(f"audit ({_COLUMNS})", [entry])

    def newest(self, tenants: Collection[str] | None, limit: int, offset: int = 0) -> list[AuditEntry]:
        where, values = matching({"tenant": tenants})
        sql = f"SELECT {_COLUMNS} FROM audit WHERE {where} ORDER BY time DESC LIMIT ? OFFSET ?"
        return [AuditEntry(*row) for row in self._database.rows(sql, *values, limit, offset)]
