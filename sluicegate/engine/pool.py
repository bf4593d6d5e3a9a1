"""Threads for blocking work, behind a queue that is bounded and fair among tenants and their keys."""

import asyncio
import threading
from bisect import insort
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from sluicegate.core import DetectorError, Overloaded
from sluicegate.core.pausing import on_pause

T = TypeVar("T")

TURN_SECONDS = 0.005


class Caller(NamedTuple):
    tenant: str
    key: str | None = None


@dataclass(eq=False, slots=True)
class _Job:
    caller: Caller
    rank: tuple[int, int]  # among its caller's jobs: short ones first, then the oldest
    work: Callable[[], Any]
    result: asyncio.Future[Any]
    resume: threading.Event | None = None  # while it is paused


class FairPool:
    """Tenants take turns, and so do each tenant's keys. A turn is some short jobs, or part of a long one."""

    def __init__(self, name: str, threads: int, queue_limit: int) -> None:
        self._name = name
        # A paused job keeps its thread, so there may be more of those than run at once.
        self._executor = ThreadPoolExecutor(threads + queue_limit, thread_name_prefix=name)
        self._idle = threads
        self._queue_limit = queue_limit
        self._queues: dict[str, dict[str | None, list[_Job]]] = {}  # in the order of their next turns
        self._lock = threading.RLock()  # over the queues and the turns, which the threads advance too
        self._serials = count()
        self._turn, self._turn_ends = Caller(""), 0.0

    async def run(self, caller: Caller, timeout: float, work: Callable[[], T], size: int = 0) -> T:
        """Raises Overloaded, DetectorError for a time-out, or what `work` raises."""
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        job = _Job(caller, (size.bit_length() // 3, next(self._serials)), work, result)
        with self._lock:
            keys = self._queues.get(caller.tenant, {})
            queue = keys.get(caller.key)
            # Each tenant that waits gets an equal share of the queue, and each of its keys an equal part.
            if queue and len(queue) >= self._queue_limit // (len(self._queues) * len(keys)):
                raise Overloaded(f"the {self._name} queue is full")
            self._enqueue(job)
        try:
            async with asyncio.timeout(timeout):
                return await result
        except TimeoutError:
            raise DetectorError(f"the {self._name} gave no answer in {timeout:g} s") from None
        finally:
            if result.cancelled():
                with self._lock:
                    self._withdraw(job)

    def close(self) -> None:
        with self._lock:
            for job in [job for keys in self._queues.values() for queue in keys.values() for job in queue]:
                job.result.cancel()
                self._withdraw(job)
        self._executor.shutdown(wait=False)

    def _enqueue(self, job: _Job) -> None:
        tenant, key = job.caller
        insort(self._queues.setdefault(tenant, {}).setdefault(key, []), job, key=lambda job: job.rank)
        self._start_next()

    def _dequeue(self, job: _Job) -> None:
        tenant, key = job.caller
        keys = self._queues[tenant]
        keys[key].remove(job)
        if not keys[key]:
            del keys[key]
        if not keys:
            del self._queues[tenant]

    def _withdraw(self, job: _Job) -> None:
        if job in self._queues.get(job.caller.tenant, {}).get(job.caller.key, ()):
            self._dequeue(job)
            if job.resume:
                self._start(job)  # only to unwind

    def _start_next(self) -> None:
        while self._idle > 0 and self._queues:
            queue = self._queues.get(self._turn.tenant, {}).get(self._turn.key)
            if not queue or monotonic() >= self._turn_ends:
                queue = _next_in_turn(_next_in_turn(self._queues))
                self._turn, self._turn_ends = queue[0].caller, monotonic() + TURN_SECONDS
            job = queue[0]
            self._dequeue(job)
            self._start(job)

    def _start(self, job: _Job) -> None:
        self._idle -= 1
        resume, job.resume = job.resume, None
        if resume:
            resume.set()
        else:
            running = self._executor.submit(self._work, job)
            running.add_done_callback(partial(self._finished, job.result))

    def _work(self, job: _Job) -> Any:
        on_pause.set(partial(self._pause, job))
        try:
            return job.work()
        finally:
            on_pause.set(None)

    def _pause(self, job: _Job) -> None:
        """Runs on the job's thread."""
        if self._queues and monotonic() > self._turn_ends:
            resume = threading.Event()
            job.result.get_loop().call_soon_threadsafe(self._paused, job, resume)
            resume.wait()
        if job.result.done():
            raise DetectorError("nobody waits for this work")

    def _paused(self, job: _Job, resume: threading.Event) -> None:
        with self._lock:
            self._idle += 1
            job.resume = resume
            if job.result.done():
                self._start(job)  # only to unwind
            else:
                self._enqueue(job)

    def _finished(self, result: asyncio.Future[Any], running: Future[Any]) -> None:
        """Runs on the job's thread. A busy event loop would start only one job in each of its turns."""
        with self._lock:
            self._idle += 1
            self._start_next()
        with suppress(RuntimeError):  # the loop has closed
            result.get_loop().call_soon_threadsafe(_deliver, result, running)


def _deliver(result: asyncio.Future[Any], running: Future[Any]) -> None:
    if result.done():
        return
    if error := running.exception():
        result.set_exception(error)
    else:
        result.set_result(running.result())


def _next_in_turn(queues: dict[Any, T]) -> T:
    """The first, which is moved to the back."""
    name = next(iter(queues))
    queues[name] = queues.pop(name)
    return queues[name]
