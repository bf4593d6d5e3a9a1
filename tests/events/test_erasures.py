"""Erasing from another process, while a worker still has the identity's records in hand."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.events import hit, make_event, stored

from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore
from sluicegate.events.store.database import Database
from sluicegate.events.summary import summarise


@pytest.fixture
def stores(url, tmp_path):
    settings = EventSettings(database_url=url)
    with (
        closing(EventStore.open(settings, tmp_path)) as worker,
        closing(EventStore.open(settings, tmp_path)) as eraser,
    ):
        yield worker, eraser


@pytest.fixture
def whose(url, tmp_path):
    with closing(Database(url, tmp_path)) as database:
        yield lambda: database.rows("SELECT identity FROM events UNION ALL SELECT identity FROM transcripts")


def test_text_that_is_still_being_masked_is_never_stored(stores, whose):
    (worker, eraser), erased = stores, threading.Event()
    for identity in ["ann"] * 20 + ["bob"]:
        event = make_event(hit(), prompt="words", identity=identity, mask=lambda text: erased.wait() and text)
        worker.add(event, summarise(event))
    eraser.erase("default", "ann")
    erased.set()
    worker.flush(60)
    assert whose() == [("bob",)] * 2


def test_an_open_exchange_is_only_counted_and_a_later_one_is_stored(stores, whose):
    (worker, eraser), arrived = stores, time.time()
    eraser.erase("default", "ann")
    stored(worker, make_event(hit(), prompt="open", identity="ann", time=arrived, duration_ms=60_000))
    assert whose() == []
    assert worker.reports.traffic("1h", None)["tenants"][0]["total"] == 1
    stored(worker, make_event(hit(), prompt="later", identity="ann"))
    assert whose() == [("ann",)] * 2


def test_a_write_that_races_an_erasure_leaves_nothing(stores, whose):
    worker, eraser = stores
    with ThreadPoolExecutor(1) as thread:
        for number in range(30):
            events = [make_event(hit(), prompt="words", identity=str(number)) for _ in range(20)]
            writing = thread.submit(stored, worker, *events)
            eraser.erase("default", str(number))
            writing.result()
    assert whose() == []
