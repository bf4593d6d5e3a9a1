"""Limits hold over workers and replicas."""

import asyncio
import time
from collections import Counter

import aiohttp
import psutil
import pytest
import yaml
from support.service import running_service, until
from support.traffic import CHAT, CLEAN, body, error_of, post
from support.upstream import HANG

from sluicegate.proxy import redis_tallies, tallies


@pytest.fixture
def replicas(serve, redis_url, monkeypatch):
    monkeypatch.setattr(redis_tallies, "TIMEOUT", 30)  # a busy machine must not look like an outage

    async def start(**limits):
        return [await serve({"limits": limits}, state={"redis_url": redis_url}) for _ in range(2)]

    return start


def hold_streams(upstream):
    upstream.say(CLEAN, edit=lambda frames: [*frames[:3], HANG])


async def open_stream(proxy):
    return await proxy.http.post(proxy.origin + CHAT, json=body(stream=True))


async def test_replicas_share_one_rate(replicas):
    pair = await replicas(requests_per_minute=5)
    replies = await asyncio.gather(*(post(proxy) for proxy in pair * 6))
    assert Counter(reply.status for reply in replies) == {200: 5, 429: 7}
    assert all(0 < int(reply.headers["retry-after"]) <= 12 for reply in replies if reply.status == 429)


async def test_replicas_share_open_requests_and_a_refusal_costs_nothing(replicas, upstream):
    first, second = await replicas(open_requests=1, requests_per_minute=7)
    hold_streams(upstream)
    stream = await open_stream(first)
    for _ in range(8):
        assert error_of(await post(second))["code"] == "too_many_open_requests"
    assert (await post(second, headers={"api-key": "another caller"})).status == 200
    stream.close()
    await upstream.hung_up.wait()
    assert [(await post(proxy)).status for proxy in (second, first) * 3] == [200] * 5 + [429]


async def test_a_long_stream_keeps_its_place_and_a_dead_replica_loses_it(
    replicas, upstream, redis_server, monkeypatch
):
    monkeypatch.setattr(redis_tallies, "LEASE_SECONDS", 1)
    monkeypatch.setattr(redis_tallies, "RETRY_SECONDS", 0.05)
    first, second = await replicas(open_requests=1)
    hold_streams(upstream)
    async with await open_stream(first):
        await asyncio.sleep(1.5)
        assert (await post(second)).status == 429
        [key] = redis_server.client.keys("*:open:*")
    await until(lambda: not redis_server.client.exists(key))
    redis_server.client.zadd(key, {"a dead replica's": 1})
    assert (await post(second)).status == 200


async def test_without_redis_each_machine_keeps_the_limit_and_then_shares_again(
    replicas, redis_server, upstream
):
    first, second = await replicas(open_requests=1)
    redis_server.stop()
    hold_streams(upstream)
    async with await open_stream(first):
        assert [(await post(proxy)).status for proxy in (first, second)] == [429, 200]
        redis_server.start()
        async with asyncio.timeout(30):
            while (await post(second)).status != 429:
                await asyncio.sleep(0.1)


async def test_a_place_is_given_back_after_redis_was_slow(replicas, upstream, redis_server, monkeypatch):
    monkeypatch.setattr(redis_tallies, "LEASE_SECONDS", 600)
    first, second = await replicas(open_requests=1)
    hold_streams(upstream)
    async with await open_stream(first):
        monkeypatch.setattr(redis_tallies, "TIMEOUT", 0)
        assert (await post(first, headers={"api-key": "another caller"})).status == 200
        monkeypatch.setattr(redis_tallies, "TIMEOUT", 30)
    await until(lambda: not redis_server.client.keys("*:open:*"), 20)
    assert (await post(second)).status == 200


async def test_a_tenant_with_no_limits_never_asks_redis(replicas, redis_server):
    await post((await replicas())[0])
    assert "cmdstat_eval" not in redis_server.client.info("commandstats")


def test_names_that_fall_on_one_row_are_counted_apart_and_idle_rows_are_used_again():
    table = tallies.Tallies()
    names = [1 + number * (tallies.ROWS - 32) for number in range(33)]
    assert [table.open(name, 1) for name in names] == [True] * 32 + [False]
    table.close(names[0])
    assert [table.open(name, 1) for name in (names[1], names[32], names[32])] == [False, True, False]


async def test_workers_share_both_limits_and_a_dead_ones_requests_are_dropped(upstream, tmp_path):
    limits = {"open_requests": 3, "requests_per_minute": 6}
    path = tmp_path / "policy.yaml"
    path.write_text(yaml.safe_dump({"upstream": {"url": upstream.url}, "defaults": {"limits": limits}}))
    hold_streams(upstream)

    async def burst():
        asks = (http.post(service.origin + CHAT, json=body(stream=True)) for _ in range(24))
        held.extend(replies := await asyncio.gather(*asks))
        return Counter(reply.status for reply in replies)

    held = []
    async with (
        running_service(tmp_path, "--policy", path, "--workers", "2") as service,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as http,
    ):
        started = time.monotonic()
        assert await burst() == {200: 3, 429: 21}
        for worker in psutil.Process(service.process.pid).children():
            worker.kill()
        await until(lambda: service.log.count("worker_restarted") == 2)
        assert await burst() == {200: 3, 429: 21}

        path.write_text(path.read_text().replace("open_requests: 3", "open_requests: 99"))
        await until(lambda: service.log.count("policy_reloaded") == 2)
        assert (await burst())[200] <= (time.monotonic() - started) / 10  # only what has leaked since
        for reply in held:
            reply.close()
