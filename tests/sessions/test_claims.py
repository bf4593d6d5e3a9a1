"""Whose an id at the upstream is. The proxy refuses an id with no owner, so a claim must not be lost."""

import time

import pytest
from support.exchanges import answered, exchange, policy_with
from support.service import until

from sluicegate.sessions import Sessions
from sluicegate.sessions.stores import DAY, embedded, shared


async def owners(sessions, *names):
    return [await sessions.owner_of(name) for name in names]


async def test_a_claim_is_seen_everywhere_once_shared(replicas):
    replicas[0].claim("resp_1", "support")
    await replicas[0].share_claims()
    assert await owners(replicas[1], "resp_1", "resp_2") == ["support", None]


async def test_the_first_claim_stands(replicas):
    for sessions, tenant in zip([*replicas, *replicas], ["ann", "bob", "bob", "bob"], strict=True):
        sessions.claim("conv_1", tenant)
        await sessions.share_claims()
    assert [await sessions.owner_of("conv_1") for sessions in replicas] == ["ann", "ann"]


async def test_an_id_in_use_stays_owned(sessions, monkeypatch):
    now = time.time()
    sessions.claim("file_used", "ann")
    sessions.claim("file_idle", "ann")
    for days in (20, 40):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * DAY)
        assert await sessions.owner_of("file_used") == "ann"
    assert await sessions.owner_of("file_idle") is None


async def test_one_tenants_flood_evicts_only_its_own(sessions, monkeypatch):
    monkeypatch.setitem(embedded.MEGABYTES, "claim", 1 / 16)
    sessions.claim("resp_ann", "ann")
    for number in range(2000):
        sessions.claim(f"resp_{number}", "bob")
    assert await owners(sessions, "resp_ann", "resp_0", "resp_1999") == ["ann", None, "bob"]


@pytest.mark.parametrize("loss", ["eviction", "outage"])
async def test_a_machine_remembers_the_claims_that_it_made_or_saw(connect, redis_server, loss):
    here, there = connect(redis_server.url), connect(redis_server.url)
    there.claim("resp_1", "ann")
    await there.share_claims()
    assert await here.owner_of("resp_1") == "ann"
    await here.share_claims()
    redis_server.client.flushall() if loss == "eviction" else redis_server.stop()
    for sessions in (here, there):
        sessions.claim("resp_1", "bob")
        await sessions.share_claims()
        assert await owners(sessions, "resp_1", "resp_2") == ["ann", None]


async def test_claims_outlast_an_outage_a_full_queue_and_a_restart(
    connect, redis_server, tmp_path, monkeypatch
):
    monkeypatch.setattr(shared, "MAX_PENDING", 5)
    redis_server.stop()
    names, before = [f"resp_{number}" for number in range(100)], Sessions.open(redis_server.url, tmp_path, 1)
    for name in names:
        await exchange(before, policy_with(), name, answered(), "more")
        before.claim(name, "ann")
    assert await owners(before, *names) == ["ann"] * 100
    await before.close()

    redis_server.start()
    connect(redis_server.url, tmp_path)
    await until(lambda: len(redis_server.client.keys("*claim*")) == 100)
    assert await owners(connect(redis_server.url), *names) == ["ann"] * 100
