"""What the store needs of a driver. Its SQL suits both databases, with `?` for each value."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, ClassVar

WAIT_SECONDS = 5
MIGRATION_SECONDS = 3600
ROWS_A_STATEMENT = 256


class Connection(ABC):
    TABLE_WORDS: ClassVar[Mapping[str, str]]  # fills the braces in a migration
    FIND_TABLE: ClassVar[str]

    @abstractmethod
    def execute(self, sql: str, *values: object) -> Any:
        """Returns the driver's cursor."""

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def begin_alone(self) -> None:
        """Begin a migration, once no other thread, worker or replica is in one."""

    @abstractmethod
    def lock_erasures(self, *, exclusive: bool) -> None:
        """Until the transaction ends. Writers share it, so each comes wholly before or after an erasure."""

    @abstractmethod
    def close(self) -> None: ...

    def scrub(self) -> bool:
        """Drop old copies of deleted text, where the database can. False if they are in use."""
        return True

    def insert(self, into: str, rows: Sequence[Sequence[object]], then: str = "") -> None:
        # `executemany` gives up the GIL for each row, and may wait 5 ms to get it from a busy event loop.
        for first in range(0, len(rows), ROWS_A_STATEMENT):
            some = rows[first : first + ROWS_A_STATEMENT]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self.execute(f"INSERT INTO {into} VALUES {marks} {then}", *chain(*some))
