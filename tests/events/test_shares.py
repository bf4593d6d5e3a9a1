"""One tenant's flood takes no room from another."""

import threading
from contextlib import closing

import pytest
from support.events import hit, make_event, stored

from sluicegate.events.batches import BatchQueue
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore, Search


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres").new_schema() if request.param == "postgres" else None
    with closing(EventStore.open(EventSettings(database_url=url, max_text_mb=1), tmp_path)) as store:
        yield store


def texts(store, tenant, count, labelled=0):
    """Each is a tenth of a megabyte."""
    events = stored(store, *(make_event(hit(), prompt=f"{n:x<100000}", tenant=tenant) for n in range(count)))
    for event in events[:labelled]:
        store.label(event.request_id, "wrong")
    return events


def kept(store, events):
    return [number for number, event in enumerate(events) if store.passages(event.request_id)]


def test_the_tenant_that_fills_the_store_loses_its_own_unlabelled_text(store):
    quiet, flood = texts(store, "quiet", 3, labelled=1), texts(store, "flood", 30, labelled=2)
    store.sweep()
    assert kept(store, quiet) == [0, 1, 2]
    assert kept(store, flood) == [0, 1, 25, 26, 27, 28, 29]


def test_labelled_text_is_kept_even_over_its_tenants_share(store):
    careful, flood = texts(store, "careful", 8, labelled=8), texts(store, "flood", 30)
    store.sweep()
    assert (kept(store, careful), kept(store, flood)) == (list(range(8)), [28, 29])


def test_labelled_text_alone_keeps_to_the_limit(store):
    few, many = texts(store, "few", 3, labelled=2), texts(store, "many", 12, labelled=12)
    store.sweep()
    assert (kept(store, few), kept(store, many)) == ([0, 1], list(range(4, 12)))


def test_a_flood_of_events_evicts_its_own_but_for_those_with_labels(store):
    stored(store, *(make_event(tenant="quiet") for _ in range(10)))
    [labelled] = stored(store, make_event(hit(), tenant="flood"))
    store.label(labelled.request_id, "right")
    store.settings = EventSettings(max_events=50)
    for _ in range(2):
        flood = stored(store, *(make_event(tenant="flood") for _ in range(200)))
        store.sweep()
        assert len(store.select(99, 0, Search(tenants=["quiet"]))) == 10
        left = [event["request_id"] for event in reversed(store.select(999, 0, Search(tenants=["flood"])))]
        assert left == [event.request_id for event in (labelled, *flood[-40:])]


def test_a_flood_leaves_room_in_a_queue():
    released = threading.Event()
    queue = BatchQueue("test", lambda _: released.wait(), capacity=100, pause=0)
    assert sum(queue.put(None, 10, "flood") for _ in range(20)) == 5
    assert queue.put(None, 10, "quiet")
    released.set()
    queue.flush(60)
    assert sum(queue.put(None, 10, "flood") for _ in range(5)) == 5
    queue.close(60)
