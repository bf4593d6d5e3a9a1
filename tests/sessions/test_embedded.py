import os
import random
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support.exchanges import REPHRASINGS, exchange, policy_with

from sluicegate.core import InputError
from sluicegate.sessions import Sessions
from sluicegate.sessions.stores import Entry, Key, embedded
from sluicegate.sessions.stores.embedded import EmbeddedStore

COUNT_TO_2000 = """
import sys, pathlib
from sluicegate.sessions.stores import Entry, Key
from sluicegate.sessions.stores.embedded import EmbeddedStore
store = EmbeddedStore(pathlib.Path(sys.argv[1]))
print(flush=True)
input()
for _ in range(2000):
    store.update(Key("identity", "a"), lambda old: Entry((old or b"") + b"x"))
"""


@pytest.fixture
async def store(tmp_path):
    store = EmbeddedStore(tmp_path)
    yield store
    await store.close()


def query(folder, sql):
    with closing(sqlite3.connect(folder / "state.db")) as connection:
        return connection.execute(sql).fetchall()


async def test_a_full_store_forgets_the_oldest_and_never_answers_wrongly(store, tmp_path, monkeypatch):
    monkeypatch.setitem(embedded.MEGABYTES, "identity", 1 / 16)
    chance, truth = random.Random(0), {}
    for _ in range(5000):
        key = Key("identity", str(chance.randrange(2000)))
        assert (await store.read([key]))[0] in (truth.pop(key, None), None)
        value = truth[key] = chance.randbytes(chance.randrange(1, 200)) if chance.random() < 0.9 else None
        store.update(key, lambda _, value=value: value and Entry(value))
    assert await store.read(list(truth)[-100:]) == list(truth.values())[-100:]
    assert await store.read(list(truth)[:100]) == [None] * 100
    [(counted,)] = query(tmp_path, "SELECT bytes FROM usage")
    assert query(tmp_path, "SELECT sum(length(value) + 100) FROM entries") == [(counted,)]
    assert counted < 70 * 1024


@pytest.mark.parametrize("kind", ["identity", "conversation"])
async def test_one_tenants_flood_evicts_only_its_own(store, monkeypatch, kind):
    monkeypatch.setitem(embedded.MEGABYTES, kind, 1 / 16)
    keys = [Key(kind, str(number), tenant="quiet" if number < 50 else "flood") for number in range(2000)]
    for key in keys:
        store.update(key, lambda _: Entry(b"kept"))
    assert await store.read(keys[:51]) == [b"kept"] * 50 + [None]


async def test_expired_entries_are_missing_and_then_deleted(store, tmp_path):
    store.update(Key("identity", "old", tenant="gone"), lambda _: Entry(b"expired", -1))
    assert await store.read([Key("identity", "old")]) == [None]
    for _ in range(embedded.TRIM_AFTER_WRITES):
        store.update(Key("identity", "new"), lambda _: Entry(b"live"))
    assert query(tmp_path, "SELECT value FROM entries") == [(b"live",)]


async def test_on_a_full_disk_what_is_stored_still_applies(store):
    key, limits = Key("identity", "a"), resource.getrlimit(resource.RLIMIT_FSIZE)
    store.update(key, lambda _: Entry(b"before"))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        store.update(key, lambda _: Entry(b"during"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (store.degraded, await store.read([key])) == (True, [b"before"])
    store.update(key, lambda _: Entry(b"after"))
    assert (store.degraded, await store.read([key])) == (False, [b"after"])


async def test_a_newer_format_is_refused(store, tmp_path):
    query(tmp_path, "PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        EmbeddedStore(tmp_path)


async def test_processes_lose_no_update(tmp_path):
    command = [sys.executable, "-c", COUNT_TO_2000, tmp_path]
    workers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(2)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        os.write(worker.stdin.fileno(), b"\n")
    for worker in workers:
        worker.communicate()
    store = EmbeddedStore(tmp_path)
    assert await store.read([Key("identity", "a")]) == [b"x" * 4000]
    await store.close()


async def test_no_text_is_stored(tmp_path):
    sessions = Sessions.open(None, tmp_path, 1)
    await exchange(sessions, policy_with(), REPHRASINGS[0], refused=True, response_id="resp_Falcon")
    await sessions.close()
    stored = b"".join(path.read_bytes() for path in (tmp_path / "sessions").iterdir())
    assert b'{"r":1}' in stored
    assert b"Falcon" not in stored
    assert b"alice" not in stored


def test_an_unusable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot keep session state in"):
        Sessions.open(None, tmp_path / "file", 1)
