"""One budget for a worker's open requests, which no caller can take from the others."""

import asyncio
import io
import json
import threading

import pytest
from support.traffic import CHAT, CLEAN, LOG, body, error_of, post
from support.upstream import HANG

from sluicegate.core import Overloaded
from sluicegate.engine.pool import Caller
from sluicegate.proxy.memory import MOST_WAITING, Lease, MemoryBudget

OFF = {"mode": "off"}


async def asking(budget, key, amount, timeout=30):
    lease = Lease(budget, Caller("default", key))
    task = asyncio.create_task(lease.take(amount, timeout))
    await asyncio.sleep(0)
    return lease, task


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


@pytest.mark.parametrize("amount", [10, 100, 3000, 10**9])
async def test_no_caller_fills_the_budget(amount):
    budget = MemoryBudget(6400)
    flood = [await asking(budget, "a", amount) for _ in range(700)]
    assert 0 < sum(lease.amount for lease, _ in flood) <= 4810
    assert (await asking(budget, "b", 1000))[0].amount == 1000
    refused = [task.exception() for _, task in flood if task.done() and task.exception()]
    assert {type(error) for error in refused} == {Overloaded}
    assert sum(task.cancel() for _, task in flood) == MOST_WAITING // 2


async def test_large_requests_of_many_keys_leave_room_for_small_ones():
    budget = MemoryBudget(6400)
    flood = [await asking(budget, str(amount), amount) for amount in range(3000, 100, -100)]
    assert (await asking(budget, "b", 100))[0].amount == 100
    assert sum(task.cancel() for _, task in flood) > 20


async def test_callers_take_turns_at_what_only_one_can_have():
    budget, order = MemoryBudget(6400), []
    requests = [await asking(budget, key, 4000) for key in "aaab"]
    for _ in requests:
        [lease] = [lease for lease, _ in requests if lease.amount]
        order.append(lease.caller.key)
        lease.keep(0)
    assert "".join(order) in ("abaa", "aaba")


async def test_a_request_that_stops_waiting_takes_nothing():
    budget = MemoryBudget(6400)
    (first, _), (_, leaves), (_, late) = [await asking(budget, "a", 4000, wait) for wait in (30, 30, 0)]
    leaves.cancel()
    with pytest.raises(Overloaded):
        await late
    first.keep(0)
    assert (await asking(budget, "b", 4000))[0].amount == 4000


@pytest.mark.parametrize("chunked", [False, True])
async def test_large_requests_wait_while_another_key_is_served(chunked, serve, upstream):
    proxy = await serve(OFF, server={"memory_mb": 64})
    go_on = asyncio.Event()
    upstream.send([go_on, "{}"], "application/json")
    large = json.dumps(body(prompt=CLEAN * 40_000)).encode()

    def send(key):
        return proxy.request(
            "POST", CHAT, data=io.BytesIO(large), headers={"api-key": key}, chunked=chunked or None
        )

    flood = [asyncio.create_task(send("a")) for _ in range(8)]
    await until(lambda: upstream.requests)
    flood += [asyncio.create_task(post(proxy, headers={"api-key": "b"})), asyncio.create_task(send("c"))]
    await until(lambda: {"b", "c"} <= {got.headers["api-key"] for got in upstream.requests})
    assert len(upstream.requests) <= 4
    go_on.set()
    statuses = [reply.status for reply in await asyncio.gather(*flood)]
    assert statuses[-2:] == [200, 200]
    assert set(statuses) <= ({200, 503} if chunked else {200})


async def test_a_text_that_could_never_fit_is_refused(serve):
    proxy = await serve(OFF, server={"memory_mb": 64})
    reply = await post(proxy, prompt=CLEAN * 60_000 + "🙂")
    assert (reply.status, "`server.memory_mb`" in error_of(reply)["message"]) == (413, True)
    assert (await post(proxy, prompt=CLEAN * 60_000)).status == 200


async def test_with_no_tenants_each_key_has_its_own_open_requests(serve, upstream):
    proxy = await serve({"limits": {"open_requests": 1}})
    upstream.send([": open\n\n", HANG])
    replies = [
        await proxy.http.post(proxy.origin + CHAT, json=body(), headers={"api-key": key}) for key in "aab"
    ]
    assert [reply.status for reply in replies] == [200, 429, 200]


async def test_log_mode_holds_a_requests_memory_until_it_is_scanned(serve, upstream, detectors, monkeypatch):
    go_on, scan = threading.Event(), detectors.signatures.scan
    monkeypatch.setattr(detectors.signatures, "scan", lambda *args: scan(*args) if go_on.wait(60) else [])
    proxy = await serve(LOG | {"limits": {"body_timeout": 2}}, server={"memory_mb": 64})
    try:
        statuses = [(await post(proxy, prompt=f"{n} {CLEAN * 15_000}🙂")).status for n in range(2)]
    finally:
        go_on.set()
    assert statuses == [200, 503]
