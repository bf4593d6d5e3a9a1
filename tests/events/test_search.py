"""Searching, grouping and storing text once, on both databases."""

import time
from contextlib import closing

import pytest
from support.events import hit, make_event, stored

from sluicegate.core import Action, Message, Role
from sluicegate.events.record import HitDetails
from sluicegate.events.store import Search
from sluicegate.events.store.database import Database
from sluicegate.events.store.words import word_hashes

FLAG = hit("content.violence", 0.6, Action.FLAG, stage="output")


@pytest.fixture
def rows(url, tmp_path):
    with closing(Database(url, tmp_path)) as database:
        yield database.rows


def test_each_filter_finds_its_events(store):
    now = time.time()
    stored(
        store,
        make_event(request_id="a" * 32, time=now - 100, model="big", conversation=7),
        make_event(
            hit(), FLAG, request_id="b", prompt="The Straße to 北京市", answer="100% sure", enforced=True
        ),
        make_event(FLAG, request_id="c", tenant="shop", identity="ann", prompt="the road", answer="sure"),
        make_event(request_id="d", status=502, error="upstream_unreachable"),
    )
    expected = [
        ({"tenants": ["shop"]}, "c"),
        ({"tenants": []}, ""),
        ({"identities": ["ann", "bob"]}, "c"),
        ({"request_id": "a" * 8}, "a"),
        ({"model": "big", "conversation": 7}, "a"),
        ({"since": now - 50}, "dcb"),
        ({"before": now - 50}, "a"),
        ({"outcome": "clean"}, "a"),
        ({"outcome": "upstream_error", "tenants": ["default"]}, "d"),
        ({"outcome": "flagged"}, "c"),
        ({"stage": "input"}, "b"),
        ({"stage": "output", "outcome": "flagged"}, "cb"),
        ({"rule": "content"}, "cb"),
        ({"rule": "content.violence", "outcome": "blocked"}, ""),
        ({"rule": "content.viol"}, ""),
        ({"words": "STRASSE the"}, "b"),
        ({"words": "北京"}, "b"),
        ({"words": "京北"}, ""),
        ({"words": "'sure' %"}, "cb"),
        ({"words": "sure", "tenants": ["shop"], "rule": "content"}, "c"),
    ]
    for filters, names in expected:
        assert "".join(own["request_id"][0] for own in store.select(9, 0, Search(**filters))) == names, (
            filters
        )


def test_a_run_is_one_item_that_is_labelled_and_undone_at_once(store, rows):
    source = [Message(Role.TOOL, f"file {number} " * 1000) for number in range(30)]
    run = stored(
        store, *(make_event(hit(), prompt=source[: turn + 1], identity=str(turn % 2)) for turn in range(30))
    )
    other, _ = stored(
        store, make_event(hit(), prompt="other"), make_event(hit(), prompt=source[:1], tenant="shop")
    )
    assert rows("SELECT count(*) FROM texts") == [(32,)]
    assert [passage["text"] for passage in store.passages(run[-1].request_id)] == [own.text for own in source]

    def queue(review):
        return [own["alike"] for own in store.groups(9, 0, Search(tenants=["default"], review=review))]

    assert queue("open") == [1, 30]
    store.label(run[0].request_id, "wrong")
    count, stamp = store.label_group(store.find(run[-1].request_id), "wrong")
    assert (count, queue("open"), queue("wrong"), len(list(store.labelled("default")))) == (29, [1], [30], 1)
    store.label_group(store.find(run[-1].request_id), "open", stamp)
    assert (queue("open"), queue("wrong"), store.find(other.request_id)["review"]) == ([1, 29], [1], "open")


def test_a_text_goes_with_its_last_transcript(store, rows, url):
    shared = Message(Role.SYSTEM, "shared")
    events = (
        make_event(hit(), prompt=[shared, Message(Role.USER, who)], identity=who) for who in ("ann", "bob")
    )
    _, kept = stored(store, *events)
    store.erase("default", "ann")
    assert [passage["text"] for passage in store.passages(kept.request_id)] == ["shared", "bob"]
    assert rows("SELECT count(*) FROM texts") == rows("SELECT count(*) FROM text_words") == [(2,)]
    store.erase("default", "bob")
    assert rows("SELECT count(*) FROM texts") == rows("SELECT count(*) FROM text_uses") == [(0,)]
    if not url:
        index = b"".join(block for (block,) in rows("SELECT block FROM text_words_data"))
        assert not any(str(own).encode()[2:] in index for own in word_hashes("shared ann bob"))


def test_history_that_another_worker_reported_is_a_repeat(store):
    def event(in_history, fingerprint=1):
        return make_event(hit(), details={hit(): HitDetails(in_history=in_history, fingerprint=fingerprint)})

    for own in (event(False), event(True), event(True, fingerprint=2), event(False)):
        stored(store, own)
    assert [own["outcome"] for own in store.select(9)][::-1] == [
        "would_block",
        "repeat",
        "would_block",
        "would_block",
    ]
    assert store.reports.traffic("1h", None)["tenants"][0]["would_block"] == 3
