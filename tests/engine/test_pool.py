import asyncio
import threading

import pytest

from sluicegate.core import DetectorError, Overloaded
from sluicegate.core.pausing import pause_point
from sluicegate.engine.pool import Caller, FairPool
from sluicegate.engine.workers import Pools, Workers
from sluicegate.policies.schema import Policy


@pytest.fixture
async def busy(monkeypatch):
    """A pool whose one thread is taken until the event is set."""
    monkeypatch.setattr("sluicegate.engine.pool.TURN_SECONDS", 0)  # one job a turn
    pool, free = FairPool("pool", threads=1, queue_limit=8), threading.Event()
    first = asyncio.create_task(pool.run(Caller("first"), 30, free.wait))
    await asyncio.sleep(0)
    yield pool, free
    free.set()
    await first
    pool.close()


async def test_tenants_take_turns(busy):
    pool, free = busy
    order = []
    jobs = [
        asyncio.create_task(pool.run(Caller(name), 30, lambda name=name: order.append(name)))
        for name in "aaab"
    ]
    await asyncio.sleep(0)
    free.set()
    await asyncio.gather(*jobs)
    assert "".join(order) == "abaa"


async def test_a_flood_is_refused_and_leaves_room_for_others(busy):
    pool, free = busy
    jobs = [asyncio.create_task(pool.run(Caller(name), 30, int)) for name in "a" * 10 + "b"]
    await asyncio.sleep(0)
    free.set()
    results = await asyncio.gather(*jobs, return_exceptions=True)
    assert [type(result) for result in results] == [int] * 8 + [Overloaded] * 2 + [int]


async def test_a_job_that_times_out_in_the_queue_never_runs(busy):
    pool, free = busy
    ran = []
    with pytest.raises(DetectorError, match="no answer"):
        await pool.run(Caller("a"), 0.01, lambda: ran.append(1))
    free.set()
    await pool.run(Caller("a"), 30, int)
    assert not ran


async def test_a_failure_keeps_its_message_to_itself():
    with pytest.raises(DetectorError, match=r"^a detector raised ValueError$"):
        await Workers(Pools(), Policy()).deep(lambda: int("what the user wrote"))


async def test_a_tenants_keys_take_turns_and_gain_it_no_more_of_them(busy):
    pool, free = busy
    order = []
    names = ["a1", "a1", "a2", "a3", "b1", "b1"]
    jobs = [
        asyncio.create_task(pool.run(Caller(*name), 30, lambda name=name: order.append(name)))
        for name in names
    ]
    await asyncio.sleep(0)
    free.set()
    await asyncio.gather(*jobs)
    assert order == ["a1", "b1", "a2", "b1", "a3", "a1"]


async def test_one_keys_flood_leaves_room_for_another_key(busy):
    pool, free = busy
    jobs = [asyncio.create_task(pool.run(Caller("default", key), 30, int)) for key in "a" * 9 + "b"]
    await asyncio.sleep(0)
    free.set()
    results = await asyncio.gather(*jobs, return_exceptions=True)
    assert [type(result) for result in results] == [int] * 8 + [Overloaded, int]


class Endless:
    """Work that only a pause point can stop."""

    def __init__(self):
        self.started, self.ended = threading.Event(), threading.Event()

    def __call__(self):
        self.started.set()
        try:
            while not self.ended.wait(0.001):
                pause_point()
        finally:
            self.ended.set()


@pytest.mark.parametrize("other", [Caller("b"), Caller("a", "key"), Caller("a")])
async def test_long_work_makes_way_and_then_goes_on(other):
    pool, work = FairPool("pool", 1, 8), Endless()
    long = asyncio.create_task(pool.run(Caller("a"), 30, work, size=30_000_000))
    await asyncio.to_thread(work.started.wait)
    assert await pool.run(other, 30, lambda: "served", size=7000) == "served"
    assert not long.done()
    work.ended.set()
    await long


async def test_work_stops_when_its_caller_leaves_whether_running_or_paused():
    pool, works = FairPool("pool", 1, 8), [Endless(), Endless()]
    jobs = [asyncio.create_task(pool.run(Caller(str(id(work))), 30, work)) for work in works]
    for work in works:
        await asyncio.to_thread(work.started.wait)
    for job in jobs:
        job.cancel()
    for work in works:
        assert await asyncio.to_thread(work.ended.wait, 30)
    assert await pool.run(Caller("c"), 30, int) == 0


async def test_waiting_jobs_start_while_the_event_loop_is_busy():
    pool, go, last = FairPool("test", threads=1, queue_limit=8), threading.Event(), threading.Event()
    jobs = asyncio.gather(*(pool.run(Caller("a"), 60, work) for work in (go.wait, int, int, last.set)))
    await asyncio.sleep(0)
    go.set()
    assert last.wait(20)
    await jobs
    pool.close()
