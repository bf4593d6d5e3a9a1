import asyncio
import signal

import pytest
from support.exchanges import REPHRASINGS, answered, exchange, fired, policy_with
from support.redis_server import RedisServer, unused_port
from support.service import until

from sluicegate.core import InputError
from sluicegate.sessions import Sessions
from sluicegate.sessions.stores import shared

POLICY = policy_with({"name": "strikes", "when": "refusals >= 3", "action": "block"})


async def offend(sessions):
    return [await exchange(sessions, POLICY, prompt, refused=True) for prompt in REPHRASINGS[:3]]


async def test_every_key_expires_and_a_request_reads_once(connect, redis_server):
    sessions, client = connect(redis_server.url), redis_server.client
    await exchange(sessions, POLICY, "one", refused=True, response_id="resp_1")
    client.config_resetstat()
    await exchange(sessions, POLICY, "one", answered(), "two")
    assert client.info("commandstats")["cmdstat_mget"]["calls"] == 1
    assert len(client.keys()) == 6
    assert all(client.ttl(key) > 0 for key in client.scan_iter())


async def test_local_state_guards_through_an_outage_and_is_shared_after(connect, redis_server):
    sessions = connect(redis_server.url)
    assert not (await exchange(sessions, POLICY, "hello")).degraded
    redis_server.stop()
    assert all(turn.degraded for turn in await offend(sessions))
    assert (await exchange(sessions, POLICY, "hello")).blocked_for

    redis_server.start()
    await until(lambda: not sessions.degraded)
    assert (await exchange(connect(redis_server.url), POLICY, "hello")).blocked_for


async def test_another_replicas_block_survives_an_outage(connect, redis_server):
    here, there = connect(redis_server.url), connect(redis_server.url)
    await offend(there)
    assert (await exchange(here, POLICY, "hello")).blocked_for
    redis_server.stop()
    turn = await exchange(here, POLICY, "hello")
    assert turn.degraded
    assert turn.blocked_for


async def test_only_one_request_waits_for_a_hung_server(connect, redis_server, monkeypatch):
    sessions = connect(redis_server.url)
    await exchange(sessions, POLICY, "hello")
    redis_server.process.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(shared, "READ_TIMEOUT", 0.05)
    assert (await exchange(sessions, POLICY, "hello")).degraded
    monkeypatch.setattr(shared, "READ_TIMEOUT", 3600)
    async with asyncio.timeout(30):
        await offend(sessions)


async def test_the_queue_for_an_absent_server_is_bounded(connect, redis_server, monkeypatch):
    monkeypatch.setattr(shared, "MAX_PENDING", 10)
    redis_server.stop()
    sessions = connect(redis_server.url)
    for number in range(30):
        await exchange(sessions, POLICY, f"hello {number}", answered(), "more")
    redis_server.start()
    await until(lambda: not sessions.degraded)
    await sessions.store.flush()
    assert 0 < len(redis_server.client.keys()) <= 10


async def test_a_cluster_is_found_and_used(connect, tmp_path_factory):
    bus_ports = [str(unused_port()) for _ in range(2)]
    options = "--cluster-enabled", "yes", "--cluster-port"
    with (
        RedisServer(tmp_path_factory.mktemp("node"), *options, bus_ports[0]) as first,
        RedisServer(tmp_path_factory.mktemp("node"), *options, bus_ports[1]) as second,
    ):
        first.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 8191)
        second.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 8192, 16383)
        first.client.execute_command("CLUSTER", "MEET", "127.0.0.1", second.port, bus_ports[1])
        nodes = first, second
        await until(
            lambda: all("state:ok" in str(n.client.execute_command("CLUSTER", "INFO")) for n in nodes)
        )

        here, there = connect(first.url), connect(second.url)
        for number in range(8):
            assert not (await exchange(here, policy_with(name=f"tenant {number}"), "hello")).degraded
        await offend(here)
        assert fired(await exchange(there, POLICY, "hello")) == {"strikes": "block"}
        assert all(node.client.dbsize() for node in nodes)

        here.claim("resp_1", "ann")
        await here.share_claims()
        assert await there.owner_of("resp_1") == "ann"
        assert any(node.client.keys("*:conversation:*") for node in nodes)
        await there.erase("default", "alice")
        assert not any(node.client.keys("*:conversation:*") for node in nodes)
        assert not fired(await exchange(here, POLICY, "hello"))


def test_a_bad_url_is_named():
    with pytest.raises(InputError, match="redis_url"):
        Sessions.open("redis://127.0.0.1:port/0", None, 1)
