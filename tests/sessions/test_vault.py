import asyncio
from contextlib import AsyncExitStack

import pytest
from support.redis_server import redis_server, redis_url  # noqa: F401

from sluicegate.core import PolicyError
from sluicegate.filters.masking.stand_ins import MaskedValue, Reach
from sluicegate.sessions import Sessions, vault
from sluicegate.sessions.vault import KEY_VARIABLE, Vault

TABLE = {"2AAAAAAA": MaskedValue("email", "maria.keller@example.org", Reach.CALLS)}


@pytest.fixture
async def worker(tmp_path):
    async with AsyncExitStack() as stack:

        def start(machine, url=None):
            (tmp_path / machine).mkdir(exist_ok=True)
            sessions = Sessions.open(url, tmp_path / machine, 2)
            stack.push_async_callback(sessions.close)
            return Vault(sessions.store)

        yield start


async def test_workers_share_a_key_that_other_installations_and_tenants_lack(worker):
    key = await worker("a").key_of("acme")
    assert await worker("a").key_of("acme") == key
    assert key not in (await worker("b").key_of("acme"), await worker("a").key_of("other"))


async def test_replicas_that_start_together_agree_through_redis(worker, redis_url):  # noqa: F811
    replicas = [worker(name, redis_url) for name in "abc"]
    assert len(set(await asyncio.gather(*(own.key_of("acme") for own in replicas)))) == 1
    await replicas[0].remember("acme", "resp_1", TABLE, 60)
    assert await replicas[1].recall("acme", "resp_1") == TABLE


async def test_the_key_outlasts_an_emptied_or_absent_redis(worker, redis_server, monkeypatch):  # noqa: F811
    monkeypatch.setattr(vault, "REFRESH_SECONDS", 0)
    first, second = (worker(name, redis_server.url) for name in "ab")
    key = await first.key_of("acme")
    assert await second.key_of("acme") == key
    redis_server.client.flushall()
    assert await second.key_of("acme") == await worker("c", redis_server.url).key_of("acme") == key
    redis_server.client.flushall()
    assert await worker("b", redis_server.url).key_of("acme") == key
    redis_server.stop()
    assert await worker("b", redis_server.url).key_of("acme") == key


async def test_the_operators_key_needs_no_shared_state_and_must_be_long(worker, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "9f" * 16)
    assert await worker("a").key_of("acme") == await worker("b").key_of("acme")
    monkeypatch.setenv(KEY_VARIABLE, "hunter2")
    with pytest.raises(PolicyError, match="32 random characters"):
        await worker("a").key_of("acme")


async def test_values_open_only_for_their_tenant_and_handle_and_are_not_stored_in_clear(worker, tmp_path):
    more = {"3BBBBBBB": MaskedValue("name", "Ngozi", Reach.ANYWHERE)}
    await worker("a").remember("acme", "conv_secret", TABLE, 60)
    await worker("a").remember("acme", "conv_secret", more, 60)
    assert await worker("a").recall("acme", "conv_secret") == TABLE | more
    assert (
        await worker("a").recall("other", "conv_secret") == await worker("a").recall("acme", "conv_2") == {}
    )
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"acme" in stored
    assert not any(text in stored for text in (b"maria", b"Ngozi", b"conv_secret", b"2AAAAAAA"))


async def test_past_the_limit_the_newest_values_are_kept(worker, monkeypatch):
    monkeypatch.setattr(vault, "MAX_SEALED_BYTES", 500)
    table = {
        str(number): MaskedValue("email", f"{number}@example.org", Reach.ANYWHERE) for number in range(99)
    }
    await worker("a").remember("acme", "resp_1", table, 60)
    kept = await worker("a").recall("acme", "resp_1")
    assert "98" in kept
    assert "0" not in kept
