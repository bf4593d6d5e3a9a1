"""A hit outlives its process, and no stuck disk, pipe or database holds up traffic."""

import asyncio
import json
import signal
import subprocess
import sys
from contextlib import closing
from textwrap import dedent

import pytest
from support.events import eventually, hit, make_event, metric, stored

from sluicegate.events import alerts, journal, recorder
from sluicegate.events.journal import Journal
from sluicegate.events.locks import locked_folder
from sluicegate.events.recorder import Recorder
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore, Search, writer

# The pipe is full and the store is locked, so the journal is all that has the hits.
KILLED = """
    import sqlite3
    from sluicegate.engine.backlog import Backlog
    recorder.store.select(1)
    other = sqlite3.connect(state / "events.db")
    other.execute("BEGIN IMMEDIATE")
    structlog.get_logger().info("filler", text="x" * 2_000_000)

    async def serve():
        backlog = Backlog(recorder.record)
        for name in ("ann", "bob"):
            backlog.record(make_event())
            backlog.record(make_event(hit(), request_id=name, identity=f"id-of-{name}", prompt="private"))
        os.kill(os.getpid(), signal.SIGKILL)

    asyncio.run(serve())
"""
RESTARTED = """
    eventually(lambda: not any(state.glob("journal.v1/*")))
    asyncio.run(recorder.close())
"""


@pytest.fixture(autouse=True)
def quick_recovery(monkeypatch):
    monkeypatch.setattr(recorder, "RECOVER_SECONDS", 0.01)


@pytest.fixture
def run(tmp_path):
    """Gives a script's log lines, which are read only once it has ended."""

    def run(script, status=0):
        setting = f"""
            import asyncio, os, pathlib, signal, sys, structlog
            sys.path = {sys.path!r}
            from support.events import eventually, hit, make_event
            from sluicegate.events import logs
            from sluicegate.events.recorder import Recorder
            from sluicegate.events.settings import EventSettings
            logs.configure()
            state = pathlib.Path({str(tmp_path)!r})
            recorder = Recorder(EventSettings(), state)
        """
        command = [sys.executable, "-c", dedent(setting) + dedent(script)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.wait() == status
            return [json.loads(line) for line in process.stdout if b'"decision"' in line]

    return run


@pytest.fixture
def store(tmp_path):
    with closing(EventStore.open(EventSettings(), tmp_path)) as store:
        yield store


def noted(folder):
    return b"".join(path.read_bytes() for path in folder.glob("journal.v1/*"))


def ids(events):
    return sorted(event["request_id"] for event in events)


def test_hits_reach_the_store_and_the_log_once_after_a_kill(run, store, tmp_path):
    assert run(KILLED, -signal.SIGKILL) == store.select(9) == []
    assert b"id-of-ann" in noted(tmp_path) and b"private" not in noted(tmp_path)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("journal.v1/*")} == {0o600}
    lines = run(RESTARTED)
    assert ids(lines) == ids(store.select(9, 0, Search(review="open"))) == ["ann", "bob"]
    assert all(line["recovered"] and line["findings"] for line in lines)
    assert run(RESTARTED) == []


def test_an_event_stored_just_before_the_kill_is_not_stored_again(run, store):
    run(KILLED, -signal.SIGKILL)
    stored(store, make_event(hit(), request_id="ann"))
    store.journal.close(60)
    run(RESTARTED)
    assert ids(store.select(9)) == ["ann", "bob"]
    assert store.reports.traffic("1h", None)["tenants"][0]["total"] == 2


@pytest.mark.parametrize("where", ["here", "on another machine"])
def test_erasing_reaches_the_journal(run, store, tmp_path, where):
    run(KILLED, -signal.SIGKILL)
    if where != "here":
        store.journal = Journal(tmp_path / "elsewhere")
    store.erase("default", "id-of-ann")
    assert (b"id-of-ann" in noted(tmp_path)) == (where != "here")
    assert ids(run(RESTARTED)) == ids(store.select(9)) == ["bob"]


def test_a_live_workers_entries_are_left_alone_and_a_torn_line_spoils_no_other(tmp_path):
    first, second = Journal(tmp_path), Journal(tmp_path)
    first.add("log", make_event(hit()), "done").done()
    first.wait()
    with next(tmp_path.glob("journal.v1/*")).open("ab") as file:
        file.write(b'\n["cut sh')
    first.add("log", make_event(hit()), "waiting")
    first.wait()
    assert second.recover() == []
    first.close(60)
    assert [entry.body for entry in second.recover()] == ["waiting"]
    assert second.recover() == []
    second.close(60)


def test_a_stuck_disk_is_waited_for_only_once(tmp_path, monkeypatch):
    own = Journal(tmp_path)
    with locked_folder(tmp_path / journal.FOLDER_NAME):  # so the first write hangs
        for seconds in (0.01, 3600):
            monkeypatch.setattr(journal, "STUCK_SECONDS", seconds)
            own.add("log", make_event(hit()), "late")
            own.wait()
    own.close(60)
    assert noted(tmp_path).count(b"late") == 2


def test_one_destination_cannot_fill_the_journal(tmp_path, monkeypatch):
    own = Journal(tmp_path)
    monkeypatch.setattr(journal, "DESTINATION_BYTES", 2500)
    receipts = [own.add(name, make_event(hit()), "x" * 1000) for name in ("log", "log", "log", "store")]
    assert [receipt.retry_later() for receipt in receipts] == [True, True, False, True]
    own.close(60)


async def test_hits_outlast_any_outage_of_the_database(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "PATIENCE_SECONDS", 0)
    own = Recorder(EventSettings(database_url=postgres.new_schema()), tmp_path)
    lost = metric("dropped_total", kind="event")
    postgres.stop()
    stored(own.store, make_event(), make_event(hit(), request_id="kept"))
    postgres.start()
    assert ids(eventually(lambda: own.store.select(9))) == ["kept"]
    assert metric("dropped_total", kind="event") == lost + 1
    await own.close()


async def test_an_alert_that_is_undelivered_at_shutdown_goes_at_the_next_start(
    receiver, tmp_path, monkeypatch
):
    monkeypatch.setattr(alerts, "RETRY_SECONDS", (3600,))
    monkeypatch.setattr(recorder, "CLOSE_SECONDS", 0.5)
    settings = EventSettings(webhooks=[{"url": receiver.url, "format": "slack"}])
    receiver.statuses.append(503)
    for count in (1, 2):
        own = Recorder(settings, tmp_path)
        if count == 1:
            own.record(make_event(hit("canary.exact", stage="output")))
        await asyncio.to_thread(eventually, lambda count=count: len(receiver.received) == count)
        await own.close()
    assert len({(headers["webhook-id"], body) for headers, body in receiver.received}) == 1
