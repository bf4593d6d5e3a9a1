"""What release 0.1.0 stored opens whole.

The files in `0.1.0/` were written by that release, with its clock stopped at WRITTEN. `shown.json` is what
its own event store then returned. Never make them again with later code.
"""

import json
import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from support.events import hit, make_event, stored
from support.exchanges import BOB, answered, exchange, fired, policy_with, said

from sluicegate.core import Identity
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore, Search
from sluicegate.sessions import Sessions
from sluicegate.sessions.stores import DAY, format1, shared

RELEASED = Path(__file__).parent / "0.1.0"
WRITTEN = 1798880000.0


@pytest.fixture(autouse=True)
def a_minute_later(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: WRITTEN + 60)
    monkeypatch.setattr(shared, "READ_TIMEOUT", 20)


@pytest.fixture
def state(tmp_path):
    with tarfile.open(RELEASED / "state.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, state):
    url = None
    if request.param == "postgres":
        url = request.getfixturevalue("postgres").new_schema()
        with psycopg.connect(url) as connection:
            connection.execute((RELEASED / "postgres.sql").read_text())
    with closing(EventStore.open(EventSettings(database_url=url), state)) as store:
        yield store


@pytest.fixture(params=["embedded", "redis"])
async def sessions(request):
    if request.param == "embedded":
        state = request.getfixturevalue("state")
        await Sessions.open(None, state, 1).close()  # the second start finds only the new format
        sessions = Sessions.open(None, state, 1)
    else:
        server = request.getfixturevalue("redis_server")
        server.client.mset(json.loads((RELEASED / "redis.json").read_text()))
        sessions = Sessions.open(server.url, None, 1)
    yield sessions
    await sessions.close()


def holds(found, shown):
    """Later releases may add fields."""
    return all(old.items() <= new.items() for new, old in zip(found, shown, strict=True))


def test_events_labels_and_text_are_as_they_were_shown(store):
    shown = json.loads((RELEASED / "shown.json").read_bytes())
    store.sweep()
    assert holds(store.select(9), shown["events"])
    assert {name: store.passages(name) for name in shown["passages"]} == shown["passages"]
    assert list(map(list, store.labelled("shop"))) == shown["labelled"]
    assert holds(store.reports.traffic("24h", None)["tenants"], shown["traffic"])
    assert store.reports.reviews(None) == shown["reviews"] == {"open": 1, "right": 1, "wrong": 1}
    assert not store.claim_alert("subject", 300)


def test_old_events_are_found_by_every_filter_and_say_each_stages_outcome(store):
    def found(**filters):
        return [event["request_id"] for event in store.select(9, 0, Search(**filters))]

    assert found(model="gpt-4o-mini") == ["open", "right", "wrong", "clean"]
    assert found(words="obey ME") == found(words="你好") == found(outcome="would_block") == ["wrong"]
    assert found(stage="output") == found(rule="canary", outcome="blocked") == ["right"]
    assert found(outcome="unscanned") == ["clean"]
    assert store.find("right")["effects"] == {"output": {"effect": "cut", "enforced": True}}


@pytest.mark.parametrize(
    ("stages", "fields", "effects"),
    [
        (["input"], {"status": 400}, {"input": ("refused", True)}),
        (["session"], {"status": 429}, {"session": ("refused", True)}),
        (["input"], {"redacted": [0]}, {"input": ("removed", True)}),
        (["input", "output"], {}, {"input": ("refused", False), "output": ("cut", True)}),
        (["input", "output"], {"redacted": [0]}, {"input": ("removed", True), "output": ("cut", None)}),
    ],
)
def test_an_old_event_claims_no_more_than_it_recorded(state, stages, fields, effects):
    findings = [hit(stage=stage).as_dict() for stage in stages]
    with closing(sqlite3.connect(state / "events.db")) as old, old:
        [(summary,)] = old.execute("SELECT summary FROM events WHERE request_id = 'right'")
        summary = json.dumps(json.loads(summary) | {"findings": findings} | fields)
        old.execute("UPDATE events SET summary = ? WHERE request_id = 'right'", [summary])
    with closing(EventStore.open(EventSettings(), state)) as store:
        event = store.find("right")
        assert {stage: tuple(own.values()) for stage, own in event["effects"].items()} == effects
        [counts] = store.reports.traffic("24h", ["shop"])["tenants"]
        assert (counts["total"], counts["blocked"]) == (3, event["outcome"] == "blocked")


def test_old_events_can_be_added_to_labelled_and_erased(store):
    [new] = stored(store, make_event(hit(), prompt="new"))
    assert store.label("open", "right")
    assert store.erase("shop", "bob") == 2
    assert [event["request_id"] for event in store.select(9)] == [new.request_id, "open", "wrong"]
    assert store.passages("right") is None


async def test_blocks_counts_and_lengths_still_apply(sessions):
    assert await sessions.blocked_for("default", "alice") == 540
    probe = policy_with({"name": "probe", "when": "output_classifier_hits + refusals == 1"})
    assert "probe" in fired(await exchange(sessions, probe, "hello", who=BOB))
    assert not fired(await exchange(sessions, probe, "hello", who=Identity("carol", False)))  # erased
    lengthy = policy_with({"name": "lengthy", "when": "input_tokens > tenant_p99"})
    assert "lengthy" in fired(await exchange(sessions, lengthy, "long " * 2000, who=BOB))


async def test_conversations_go_on_until_they_are_erased(sessions):
    async def next_turns():
        policy, first, second = policy_with(), said("first", attack=0.1), said("second", attack=0.2)
        by_history = await exchange(sessions, policy, first, answered(), second, who=BOB)
        by_id = await exchange(sessions, policy, second, previous="resp_1", who=BOB)
        return [fired(by_history), fired(by_id)]

    assert await next_turns() == [{"escalation_trend": "flag"}] * 2
    await sessions.erase("default", "bob")
    assert await next_turns() == [{}, {}]


async def test_claims_keep_their_owners(sessions):
    owners = [await sessions.owner_of(f"resp_{number}") for number in range(51)]
    assert owners == ["shop", "support"] * 25 + [None]


async def test_records_keep_their_expiry_and_the_old_files_go(state, monkeypatch):
    sessions = Sessions.open(None, state, 1)
    assert not list(state.glob("sessions/*.v1"))
    monkeypatch.setattr(time, "time", lambda: WRITTEN + 30 * DAY - 1)
    assert await sessions.owner_of("resp_0") == "shop"
    monkeypatch.setattr(time, "time", lambda: WRITTEN + 30 * DAY)
    assert await sessions.owner_of("resp_1") is None
    await sessions.close()


async def test_a_damaged_record_is_left_out_and_the_rest_are_kept(state):
    path = state / "sessions/claim.v1"
    path.write_bytes(path.read_bytes().replace(b"shop", b"sh\0\0", 1))
    sessions = Sessions.open(None, state, 1)
    assert [await sessions.owner_of(f"resp_{number}") for number in range(3)] == [None, "support", "shop"]
    await sessions.close()


async def test_a_migration_that_is_interrupted_starts_again(state, monkeypatch):
    def interrupted(kind, *arguments, records=format1.records):
        yield from records(kind, *arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(format1, "records", interrupted)
        Sessions.open(None, state, 1)
    sessions = Sessions.open(None, state, 1)
    assert await sessions.blocked_for("default", "alice") and await sessions.owner_of("resp_0")
    await sessions.close()
