import asyncio

import pytest

from sluicegate.core.coalescing import Coalescer


@pytest.fixture
def calls():
    return []


@pytest.fixture
def halve(calls):
    coalescer = Coalescer()

    def work(items):
        calls.append(list(items))
        return [item / 2 for item in items]

    return lambda *items: asyncio.ensure_future(coalescer.run(work, items))


async def test_jobs_of_one_turn_share_a_call_and_each_gets_its_own_results(halve, calls):
    assert await asyncio.gather(halve(2, 4), halve(), halve(6)) == [[1, 2], [], [3]]
    assert await halve(8) == [4]
    assert calls == [[2, 4, 6], [8]]


async def test_a_fault_fails_only_the_job_that_caused_it(halve):
    before, faulty, after = await asyncio.gather(halve(2), halve("x"), halve(6), return_exceptions=True)
    assert (before, type(faulty), after) == ([1], TypeError, [3])


@pytest.mark.parametrize("leaving", [0, 1])
async def test_a_job_that_is_cancelled_leaves_the_others_their_results(halve, calls, leaving):
    jobs = [halve(2), halve(4)]
    await asyncio.sleep(0)
    jobs.pop(leaving).cancel()
    assert await jobs[0] == [2 - leaving]
    assert await halve(8) == [4]
    assert calls[-1] == [8]
