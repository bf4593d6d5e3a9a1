"""Keeps a worker's open requests within a number of bytes, of which no caller can take all."""

import asyncio
from collections import Counter, deque

from sluicegate.core import Overloaded
from sluicegate.engine.pool import Caller

REQUEST_BYTES = 64 << 10  # what an open request takes besides its text
COPIES = 3  # of a text, at the peak of parsing or scanning it
MOST_WAITING = 128  # each has a connection's buffers, which the budget does not cover
_DOUBLING_SECONDS = 2


class MemoryBudget:
    def __init__(self, size: int) -> None:
        self.largest = size * 2 // 3  # a request that needs more is charged this, and so runs nearly alone
        self._small = size // 64
        self._reserve = size // 16  # for small requests alone
        self._free = size
        self._held: Counter[Caller] = Counter()
        self._waiting: dict[Caller, deque[tuple[Lease, int, asyncio.Future[None]]]] = {}

    async def lend(self, lease: "Lease", amount: int, timeout: float) -> None:
        """Raises Overloaded."""
        caller = lease.caller
        if self._fits(caller, amount):
            return self._change(lease, amount)
        own, everyone = len(self._waiting.get(caller, ())), sum(map(len, self._waiting.values()))
        # Its own count twice, so one caller gets half of the places, and the next caller half of the rest.
        if own + everyone >= MOST_WAITING:
            raise Overloaded("too many requests are waiting for memory")
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(caller, deque()).append((lease, amount, granted))
        try:
            async with asyncio.timeout(timeout):
                await granted
        except TimeoutError:
            raise Overloaded("no memory came free in time") from None
        finally:
            self._wake()

    def take_back(self, lease: "Lease", amount: int) -> None:
        self._change(lease, -amount)
        if self._waiting:
            self._wake()

    def _fits(self, caller: Caller, amount: int) -> bool:
        """The more that a caller holds, the more it must leave free."""
        held, left = self._held[caller], self._free - amount
        if amount <= self._small:
            return left >= held // 3
        return left >= held + self._reserve and all(self._held[other] >= held for other in self._waiting)

    def _change(self, lease: "Lease", amount: int) -> None:
        lease.amount += amount
        self._free -= amount
        self._held[lease.caller] += amount
        if not self._held[lease.caller]:
            del self._held[lease.caller]

    def _wake(self) -> None:
        for caller in list(self._waiting):
            queue = self._waiting[caller]
            for entry in list(queue):
                lease, amount, granted = entry
                if not granted.done() and self._fits(caller, amount):
                    self._change(lease, amount)
                    granted.set_result(None)
                    self._waiting[caller] = self._waiting.pop(caller)  # the others go first next time
                if granted.done():
                    queue.remove(entry)
            if not queue:
                del self._waiting[caller]


class Lease:
    """One request's part of a budget."""

    __slots__ = ("_budget", "amount", "caller")

    def __init__(self, budget: MemoryBudget, caller: Caller) -> None:
        self._budget = budget
        self.caller = caller
        self.amount = 0

    async def take(self, amount: int, timeout: float) -> None:
        """What it held is returned first, so that no two requests wait for each other. Raises Overloaded."""
        self.keep(0)
        await self._budget.lend(self, min(amount, self._budget.largest), timeout)

    async def double(self) -> None:
        """It waits only briefly, since it holds what others may be waiting for. Raises Overloaded."""
        await self._budget.lend(self, self.amount, _DOUBLING_SECONDS)

    def keep(self, amount: int) -> None:
        """Return the rest."""
        if amount < self.amount:
            self._budget.take_back(self, self.amount - amount)
