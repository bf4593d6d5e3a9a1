"""The one way that work leaves the request path."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

import structlog

T = TypeVar("T")


class BatchQueue(Generic[T]):
    """A bounded queue that a thread of its own empties in batches.

    The first item after a quiet spell is consumed at once. Under load, batches are `pause` seconds apart.
    An item counts against `capacity` until it has been consumed, and `put` never waits.
    """

    def __init__(self, name: str, consume: Callable[[list[T]], None], *, capacity: int, pause: float) -> None:
        self._consume = consume
        self._capacity = capacity
        self._pause = pause
        self._changed = threading.Condition()
        self._items: list[T] = []
        self._load = 0
        self._loads: Counter[str] = Counter()  # by tenant
        self._accepted = self._consumed = self._awaited = 0
        self._closed = False
        # A daemon, so that a hung disk, pipe or database cannot keep the process from ending.
        self._thread = threading.Thread(target=self._run, name=f"sluicegate-{name}", daemon=True)

    def put(self, item: T, size: int = 1, tenant: str | None = None) -> bool:
        """False if there is no room. A tenant that has as much waiting as is still free gets no more."""
        with self._changed:
            free = self._capacity - self._load
            if self._closed or size > free:
                return False
            if tenant is not None:
                if self._loads[tenant] >= free:
                    return False
                self._loads[tenant] += size
            self._items.append(item)
            self._load += size
            self._accepted += 1
            if self._accepted == 1:
                self._thread.start()
            elif len(self._items) == 1:
                self._changed.notify_all()
            return True

    def flush(self, timeout: float) -> bool:
        """Wait until everything put so far has been consumed. False if the time ran out."""
        with self._changed:
            target = self._awaited = self._accepted
            self._changed.notify_all()
            return self._changed.wait_for(lambda: self._consumed >= target, timeout)

    def close(self, timeout: float) -> bool:
        """Take no more, and wait for what is left."""
        with self._changed:
            self._closed = True
            return self.flush(timeout)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._closed)
                if not self._items:
                    return
                batch, self._items, load = self._items, [], self._load
                loads = self._loads.copy()
            try:
                self._consume(batch)
            except Exception:
                structlog.get_logger().exception("batch_failed", queue=self._thread.name)
            with self._changed:
                self._load -= load
                self._loads -= loads
                self._consumed += len(batch)
                batch.clear()
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._closed or self._awaited > self._consumed, self._pause)
