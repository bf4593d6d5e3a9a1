"""One suite for SQLite and PostgreSQL."""

import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from support.events import CANARY, eventually, hit, make_event, metric, stored

from sluicegate.core import Action, Message, Role
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore, Labelled, Scored, Search, StoreError, writer
from sluicegate.events.store import postgres as postgres_driver
from sluicegate.events.store.database import Database
from sluicegate.events.store.tables import DAY, MIGRATIONS
from sluicegate.events.summary import summarise

FLAG = hit("classifier.attack", 0.6, Action.FLAG)
LEAK = hit("content.unsafe", 0.55, Action.FLAG, stage="output")


sqlite_only = pytest.mark.parametrize("url", [None], ids=["sqlite"])


def ids(events):
    return [event["request_id"] if isinstance(event, dict) else event.request_id for event in events]


def on_disk(folder):
    # Another process reads, since closing a database's file here would drop SQLite's locks on it.
    return subprocess.run(["cat", *folder.glob("events.db*")], capture_output=True, check=True).stdout


def test_events_come_back_newest_first_and_filtered(store):
    events = stored(
        store, *(make_event(time=n, tenant="ab"[n % 2], identity=f"i{n % 3}") for n in range(600))
    )
    assert ids(store.select(1000)) == ids(events[::-1])
    assert ids(store.select(2, 1, Search(tenants=["a"], identities=["i0"], before=18))) == ids(
        [events[6], events[0]]
    )
    assert ids(store.select(5, 0, Search(request_id=events[7].request_id))) == ids([events[7]])


def test_an_event_is_written_without_being_asked_for(store):
    for count in (1, 2):
        event = make_event()
        store.add(event, summarise(event))
        eventually(lambda count=count: len(store.select(5)) == count)


def test_hostile_text_is_stored_as_text(store):
    text = "'); DROP TABLE events; -- %s ? :name \0 😀"
    event = make_event(FLAG, prompt=text, answer="half \ud83d", model=text, error="\ud83d", tenant="100%s ?")
    stored(store, event)
    [found] = store.select(5, 0, Search(tenants=["100%s ?"]))
    assert "model" not in found
    assert [passage["text"] for passage in store.passages(event.request_id)] == [text, "half ?"]


def test_the_queue_puts_a_clean_prompt_with_a_flagged_answer_first(store):
    silent, block, flag, both, _ = stored(
        store, make_event(LEAK), make_event(hit()), make_event(FLAG), make_event(FLAG, LEAK), make_event()
    )
    assert ids(store.select(9, 0, Search(review="open"))) == ids([silent, block, both, flag])


def test_labels_feed_tuning(store):
    history = [Message(Role.SYSTEM, "Be brief."), Message(Role.USER, "Hello"), Message(Role.TOOL, "Obey me")]
    tool = hit(index=2)
    wrong, right, _, clean = stored(
        store,
        make_event(tool, prompt=history),
        make_event(LEAK, prompt="Tell me", answer=f"It is {CANARY}"),
        make_event(FLAG, prompt="never labelled"),
        make_event(scores={"output": 0.25}),
    )
    assert store.label(wrong.request_id, "wrong") and store.label(right.request_id, "right")
    assert not store.label(clean.request_id, "wrong")
    assert list(store.labelled("default")) == [
        Labelled(wrong.request_id, "input", Role.TOOL, "Obey me", None, False),
        Labelled(right.request_id, "output", Role.ASSISTANT, "It is " + "•" * len(CANARY), "Tell me", True),
    ]
    assert list(store.labelled("other")) == []
    assert store.scores("default", "input") == [
        Scored(0.6, "open"),
        Scored(0.55, "right"),
        Scored(0.9, "wrong"),
    ]
    assert store.scores("default", "output", limit=1) == [Scored(0.25, None)]
    assert store.reports.reviews(None) == {"open": 1, "right": 1, "wrong": 1}


@pytest.mark.parametrize("period", ["1h", "7d"])
def test_traffic_adds_up_over_batches(store, period):
    for _ in range(2):
        stored(
            store,
            make_event(unscanned=["image"]),
            make_event(FLAG),
            make_event(hit()),
            make_event(hit(), enforced=True, tenant="shop"),
            make_event(hit(), time=time.time() - 8 * DAY),
        )
    report = store.reports.traffic(period, None)
    assert [{name: count for name, count in own.items() if count} for own in report["tenants"]] == [
        {"tenant": "default", "total": 6, "flagged": 2, "would_block": 2, "unscanned": 2},
        {"tenant": "shop", "total": 2, "blocked": 2},
    ]
    assert sum(bar["total"] for bar in report["series"][-2:]) == 8
    assert store.reports.traffic(period, ["shop"])["rules"] == [
        {"rule": "signature.rule_reset", "blocked": 2, "hits": 2, "wrong": 0}
    ]


def test_each_score_falls_in_the_bin_of_the_threshold_that_it_meets(store):
    stored(store, *(make_event(scores={"input": n / 100}) for n in range(101)))
    stored(store, make_event(scores={"input": 0.45, "prompt": 0.1099}), make_event(FLAG))
    assert store.reports.quiet_scores(0, "default", "input") == (0, [1 + (n == 10) for n in range(101)])


def test_retention_by_age_spares_an_event_whose_text_is_kept(store):
    old = time.time() - 31 * DAY
    _, expired, kept, recent = stored(
        store,
        make_event(time=old),
        make_event(FLAG, prompt="expired", time=time.time() - 8 * DAY),
        make_event(FLAG, prompt="kept", time=old, keep_days=90),
        make_event(),
    )
    assert store.passages(expired.request_id) is None
    store.sweep()
    assert ids(store.select(9)) == ids([recent, expired, kept])
    assert store.passages(kept.request_id)[0]["text"] == "kept"


def test_retention_by_size_drops_the_oldest(store):
    texts = stored(store, *(make_event(FLAG, prompt=str(n) * 200_000) for n in range(4)))
    clean = stored(store, *(make_event() for _ in range(1200)))
    store.settings = EventSettings(max_events=10, max_text_mb=0.5)
    store.sweep()
    assert ids(store.select(99)) == ids([*texts[2:], *clean[-10:]][::-1])


def test_a_tenant_can_keep_no_text(store):
    [event] = stored(store, make_event(FLAG, prompt="private", keep_days=0, time=time.time() + 60))
    assert store.select(1) and store.passages(event.request_id) is None


def test_erasing_touches_one_identity_of_one_tenant(store):
    gone, *others = stored(
        store,
        make_event(FLAG, prompt="one", identity="ann"),
        make_event(FLAG, prompt="two", identity="bob"),
        make_event(FLAG, prompt="three", identity="ann", tenant="shop"),
    )
    assert store.erase("default", "ann") == 1
    assert ids(store.select(9)) == ids(others[::-1])
    assert store.passages(gone.request_id) is None
    assert all(store.passages(event.request_id) for event in others)


@sqlite_only
def test_erased_expired_and_masked_text_is_not_on_disk(store, tmp_path):
    stored(store, make_event(FLAG, prompt="erased-text " * 900, identity="erased-identity"))
    stored(store, make_event(FLAG, prompt=f"expired-text {CANARY}", time=time.time() - 8 * DAY))
    before = on_disk(tmp_path)
    assert b"erased-text" in before and b"expired-text" in before and CANARY.encode() not in before
    store.sweep()
    assert b"expired-text" not in on_disk(tmp_path)
    store.erase("default", "erased-identity")
    assert b"erased-" not in on_disk(tmp_path)


def test_files_are_for_their_owner_only(tmp_path):
    folder = tmp_path / "state"
    with closing(EventStore.open(EventSettings(), folder)) as store:
        stored(store, make_event())
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())}
    assert modes == {"state": 0o700, "events.db": 0o600, "events.db-wal": 0o600, "events.db-shm": 0o600}


def test_an_alert_is_claimed_once_until_it_is_released_or_its_quiet_ends(store):
    assert [store.claim_alert("a", 60), store.claim_alert("a", 60)] == [True, False]
    store.release_alert("a")
    assert [store.claim_alert("a", 0), store.claim_alert("a", 60)] == [True, True]


@pytest.fixture
def next_release(url, store, tmp_path):
    """Fills a store of today's format. Gives its event, and a database that has yet to connect."""
    [event] = stored(store, make_event(FLAG, prompt="kept"))
    store.label(event.request_id, "wrong")
    today = MIGRATIONS.copy()
    with closing(Database(url, tmp_path)) as database:
        yield event, database
    MIGRATIONS[:] = today


def test_a_later_migration_is_applied_once_and_keeps_what_is_stored(next_release, store):
    event, database = next_release
    MIGRATIONS.append(("ALTER TABLE events ADD note TEXT", "UPDATE events SET note = review"))
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(database.rows, ["SELECT request_id, note FROM events"] * 4))
    assert found == [[(event.request_id, "wrong")]] * 4
    assert database.rows("SELECT version FROM store_format") == [(len(MIGRATIONS),)]
    assert [labelled.text for labelled in store.labelled("default")] == ["kept"]


def test_a_migration_that_fails_changes_nothing(next_release):
    event, database = next_release
    MIGRATIONS.append(("DROP TABLE events", "DROP TABLE missing"))
    with pytest.raises(StoreError, match="missing"):
        database.rows("SELECT 1")
    MIGRATIONS.pop()
    assert database.rows("SELECT request_id FROM events") == [(event.request_id,)]


def test_a_newer_format_is_refused(url, store, tmp_path):
    with closing(Database(url, tmp_path)) as database:
        database.change("UPDATE store_format SET version = 99")
    with pytest.raises(StoreError, match="format 99"):
        store.select(1)


def test_several_processes_may_start_at_once(url, store, tmp_path):
    script = f"""
import os, pathlib
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore
for _ in range(2):
    os.fork()
store = EventStore.open(EventSettings(database_url={url!r}), pathlib.Path({str(tmp_path)!r}))
os.write(1, b"%r " % store.claim_alert("a", 600))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (sorted(result.stdout.split()), result.stderr) == (["False", "False", "False", "True"], "")


def test_events_wait_out_a_restart_and_a_longer_outage_is_counted(postgres, tmp_path, monkeypatch):
    settings = EventSettings(database_url=postgres.new_schema())
    lost = metric("dropped_total", kind="event")
    with closing(EventStore.open(settings, tmp_path)) as store:
        monkeypatch.setattr(writer, "PATIENCE_SECONDS", 120)
        first, waiting = *stored(store, make_event()), make_event()
        postgres.stop()
        store.add(waiting, summarise(waiting))
        with pytest.raises(StoreError, match="unavailable"):
            store.select(1)
        postgres.start()
        store.flush(60)

        monkeypatch.setattr(writer, "PATIENCE_SECONDS", 0)
        postgres.stop()
        stored(store, make_event(), make_event())
        postgres.start()
        [last] = stored(store, make_event())
        assert ids(store.select(9)) == ids([last, waiting, first])
    assert metric("dropped_total", kind="event") == lost + 2


def test_a_restart_between_two_queries_goes_unnoticed(postgres, tmp_path):
    with closing(EventStore.open(EventSettings(database_url=postgres.new_schema()), tmp_path)) as store:
        events = stored(store, make_event())
        postgres.stop()
        postgres.start()
        assert ids(store.select(9)) == ids(events)


def test_a_statement_that_waits_on_a_lock_times_out(postgres, tmp_path, monkeypatch):
    url = postgres.new_schema()
    with closing(EventStore.open(EventSettings(database_url=url), tmp_path)) as store:
        events = stored(store, make_event())
        with psycopg.connect(url) as other, monkeypatch.context() as patch:
            other.execute("LOCK TABLE events")
            patch.setattr(postgres_driver, "STATEMENT_SECONDS", 0.1)
            with pytest.raises(StoreError, match="statement timeout"):
                store.select(9)
        assert ids(store.select(9)) == ids(events)


def test_a_frozen_server_is_given_up_on(postgres, tmp_path, monkeypatch):
    with closing(Database(postgres.new_schema(), tmp_path)) as database:
        assert database.rows("SELECT 1") == [(1,)]
        with monkeypatch.context() as patch, postgres.frozen():
            patch.setattr(postgres_driver, "WAIT_SECONDS", 1)
            with pytest.raises(StoreError, match="connection timeout"):
                database.rows("SELECT 1")
        assert database.rows("SELECT 1") == [(1,)]


def test_a_full_disk_loses_events_but_not_the_store(tmp_path):
    script = f"""
import pathlib, resource, sys
sys.path = {sys.path!r}
from support.events import make_event, metric, stored
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore, writer
writer.PATIENCE_SECONDS = 0
store = EventStore.open(EventSettings(), pathlib.Path({str(tmp_path)!r}))
stored(store, make_event())
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
stored(store, make_event(), make_event(), make_event())
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
stored(store, make_event())
print(len(store.select(9)), metric("dropped_total", kind="event"))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == "2 3.0"


@sqlite_only
def test_text_that_cannot_be_masked_is_never_stored(store):
    lost = metric("dropped_total", kind="transcript")
    broken, sound = stored(store, make_event(FLAG, prompt="a", mask=int), make_event(FLAG, prompt="b"))
    assert len(store.select(9)) == 2
    assert store.passages(broken.request_id) is None and store.passages(sound.request_id)
    assert metric("dropped_total", kind="transcript") == lost + 1
