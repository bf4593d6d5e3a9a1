"""What is put off until the traffic has gone: log mode's scans, and the recording of events."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any
from weakref import WeakValueDictionary

from sluicegate.events.journal import is_hit
from sluicegate.events.record import Event

MAX_EXCHANGES = 4096
MAX_CHARS = 256_000_000
# The rest wait here, where they neither time out nor crowd enforced checks out of the pools' queues.
SCANS_AT_ONCE = 256
LONG_CHARS = 20_000
# Recording costs half as much in a batch, since its code stays in the processor's cache.
BATCH_EVENTS, BATCH_SECONDS = 24, 0.02


class Backlog:
    def __init__(self, record: Callable[[Event], None] | None) -> None:
        self._record = record
        self._events: list[Event] = []
        self._tasks: dict[asyncio.Task[None], int] = {}
        self._chars = 0
        self._conversations: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self.turn = asyncio.Semaphore(SCANS_AT_ONCE)

    def scan(self, chars: int, work: Callable[[], Coroutine[Any, Any, None]]) -> asyncio.Task[None] | None:
        """None if there is no room."""
        if len(self._tasks) >= MAX_EXCHANGES or self._chars + chars > MAX_CHARS:
            return None
        task = asyncio.create_task(work())
        task.add_done_callback(self._scanned)
        self._tasks[task] = chars
        self._chars += chars
        return task

    def in_order(self, conversation: Hashable, chars: int) -> asyncio.Lock:
        """A long conversation's steps wait for each other, or each would scan the same new history."""
        return (
            self._conversations.setdefault(conversation, asyncio.Lock())
            if chars > LONG_CHARS
            else asyncio.Lock()
        )

    def record(self, event: Event) -> None:
        """A hit is in the journal when this returns. Other events wait for a batch."""
        self._events.append(event)
        if is_hit(event) or len(self._events) == BATCH_EVENTS:
            self._flush()
        elif len(self._events) == 1:
            asyncio.get_running_loop().call_later(BATCH_SECONDS, self._flush)

    async def drain(self, timeout: float) -> None:
        await asyncio.sleep(0)  # an exchange concludes one turn of the loop after it finishes
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=timeout)
        self._flush()

    async def close(self, timeout: float) -> None:
        """Scans that outlast the timeout are stopped, and their exchanges recorded as unscanned."""
        await self.drain(timeout)
        for task in self._tasks:
            task.cancel()
        await self.drain(timeout)

    def _scanned(self, task: asyncio.Task[None]) -> None:
        self._chars -= self._tasks.pop(task)

    def _flush(self) -> None:
        events, self._events = self._events, []
        if self._record:
            for event in events:
                self._record(event)
