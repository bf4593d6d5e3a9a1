"""Where one exchange's detectors run: on the event loop if they are quick, else on a pool."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from sluicegate.core import DetectorError
from sluicegate.core.coalescing import Coalescer
from sluicegate.core.pausing import keep_step
from sluicegate.engine.pool import Caller, FairPool
from sluicegate.policies.schema import Policy

T = TypeVar("T")
R = TypeVar("R")

INLINE_CHARS = 6_000  # about a millisecond's work
CHARS_PER_EXTRA_SECOND = 250_000


class Pools:
    """Two pools, so that a huge prompt never stands before another caller's deep check."""

    def __init__(self) -> None:
        self.deep = FairPool("deep stage", threads=2, queue_limit=1024)
        # One at a time: beside a long scan, a short one would wait for the GIL after each library call.
        self.bulk = FairPool("long-text scanner", threads=1, queue_limit=1024)
        self.quick = Coalescer()

    def close(self) -> None:
        self.deep.close()
        self.bulk.close()


class Workers:
    keep_step = staticmethod(keep_step)

    def __init__(self, pools: Pools, policy: Policy, key: str | None = None) -> None:
        self._pools = pools
        self._policy = policy
        self._key = key
        self.deep_seconds = 0.0

    async def scan(self, chars: int, work: Callable[[], T]) -> T:
        return work() if chars <= INLINE_CHARS else await self._run(self._pools.bulk, work, chars)

    async def scan_each(
        self, chars: int, work: Callable[[Sequence[T]], Sequence[R]], items: Sequence[T]
    ) -> Sequence[R]:
        """As `scan`. If it is quick, other requests' items may join these in one call."""
        if chars <= INLINE_CHARS:
            return await self._pools.quick.run(work, items)
        return await self._run(self._pools.bulk, partial(work, items), chars)

    async def deep(self, work: Callable[[], T], /) -> T:
        started = time.perf_counter()
        try:
            return await self._run(self._pools.deep, work, 0)
        finally:
            self.deep_seconds += time.perf_counter() - started

    async def _run(self, pool: FairPool, work: Callable[[], T], chars: int) -> T:
        timeout = self._policy.detector_timeout + chars / CHARS_PER_EXTRA_SECOND
        try:
            return await pool.run(Caller(self._policy.name, self._key), timeout, work, chars)
        except Exception as error:
            raise DetectorError.wrapping(error)  # noqa: B904 (it sets the cause)
