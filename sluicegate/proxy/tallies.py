"""Counts of open requests and of request rates, in memory that a machine's workers share."""

import mmap
import time
from pathlib import Path

from sluicegate.events.locks import locked_file

ROWS = 1 << 16
MINUTE_NS = 60 * 10**9

_PROBED_ROWS = 32
# A row has its name, then when its leaky bucket will be empty, then each worker's open requests.
_EMPTY_AT, _OPEN = 1, 2


class Tallies:
    """Made before the workers fork. With no `lock_file`, it serves one process."""

    def __init__(self, workers: int = 1, lock_file: Path | None = None) -> None:
        self._width = _OPEN + workers
        self._cells = memoryview(mmap.mmap(-1, ROWS * self._width * 8)).cast("q")
        self._lock = lock_file.open("a") if lock_file else None
        self._column = _OPEN

    def join(self, worker: int) -> None:
        """Count as this worker from now on."""
        self._column = _OPEN + worker

    def forget(self, worker: int) -> None:
        """Drop the open requests of a worker that has died."""
        with locked_file(self._lock):
            self._cells[_OPEN + worker :: self._width] = memoryview(bytes(ROWS * 8)).cast("q")

    def open(self, name: int, most: int) -> bool:
        """Count one more open request, unless there are `most` already."""
        with locked_file(self._lock):
            row = self._row(name)
            if row is None or sum(self._cells[row + _OPEN : row + self._width]) >= most:
                return False
            self._cells[row + self._column] += 1
            return True

    def close(self, name: int) -> None:
        with locked_file(self._lock):
            if (row := self._row(name)) is not None:
                self._cells[row + self._column] -= 1

    def spend(self, name: int, per_minute: int, requests: int = 1) -> float:
        """Returns the seconds to wait if the bucket is full, or else 0. A negative number is a refund."""
        with locked_file(self._lock):
            if (row := self._row(name)) is None:
                return 1
            now = time.monotonic_ns()
            empty_at = max(self._cells[row + _EMPTY_AT], now) + requests * (MINUTE_NS // per_minute)
            if (wait := empty_at - now - MINUTE_NS) > 0:
                return wait / 1e9
            self._cells[row + _EMPTY_AT] = empty_at
            return 0

    def _row(self, name: int) -> int | None:
        """Where the name's row starts. It takes an idle one if it has none. None if all nearby are busy."""
        cells = self._cells
        first = name % (ROWS - _PROBED_ROWS) * self._width
        rows = range(first, first + _PROBED_ROWS * self._width, self._width)
        for row in rows:
            if cells[row] == name:
                return row
        now = time.monotonic_ns()
        for row in rows:
            if cells[row + _EMPTY_AT] <= now and not any(cells[row + _OPEN : row + self._width]):
                cells[row] = name
                return row
        return None
