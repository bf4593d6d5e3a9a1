"""What the store needs of a driver. Its SQL suits both databases, with `?` for each value."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, ClassVar

WAIT_SECONDS = 5
MIGRATION_SECONDS = 3600
ROWS_A_STATEMENT = 256
VALUES_A_LIST = 2000


class Connection(ABC):
    TABLE_WORDS: ClassVar[Mapping[str, str]]  # fills the braces in a migration
    FIND_TABLE: ClassVar[str]
    POSITION: ClassVar[str]  # the function that finds one string in another
    USING_INDEX: ClassVar[str]  # follows a table's name, with braces for the index's
    HAS_WORDS: ClassVar[str]  # a condition on `text_words`, whose value comes from `words`

    @abstractmethod
    def execute(self, sql: str, *values: object) -> Any:
        """Returns the driver's cursor."""

    @abstractmethod
    def execute_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None: ...

    @abstractmethod
    def words(self, hashes: Iterable[int]) -> str:
        """As `text_words` takes them."""

    @abstractmethod
    def index_words(self, rows: Sequence[tuple[int, str]]) -> None:
        """Each is a text's id, and its `words`."""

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

    def merge_words(self) -> bool:
        """One step of dropping deleted texts' words from their index, where that must be asked for.

        Returns whether there may be more to do.
        """
        return False

    def for_each(self, sql: str, values: Iterable[object]) -> list[Any]:
        """Run a statement whose braces stand for a list of values, of any length. Returns its rows."""
        listed, rows = list(values), list[Any]()
        for first in range(0, len(listed), VALUES_A_LIST):
            some = listed[first : first + VALUES_A_LIST]
            cursor = self.execute(sql.format(",".join("?" * len(some))), *some)
            rows += cursor.fetchall() if cursor.description else []
        return rows

    def insert(self, into: str, rows: Sequence[Sequence[object]], then: str = "") -> None:
        # `executemany` gives up the GIL for each row, and may wait 5 ms to get it from a busy event loop.
        for first in range(0, len(rows), ROWS_A_STATEMENT):
            some = rows[first : first + ROWS_A_STATEMENT]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self.execute(f"INSERT INTO {into} VALUES {marks} {then}", *chain(*some))
