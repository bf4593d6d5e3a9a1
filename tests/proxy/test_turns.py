"""One key's heavy work leaves room for another's, and ends when its caller leaves."""

import asyncio
import threading

import pytest
from support.traffic import CLEAN, INJECTION, post

from sluicegate.core.pausing import pause_point


def key(name):
    return {"api-key": name}


async def test_endless_scans_make_way_and_stop_when_their_callers_leave(proxy, detectors, monkeypatch):
    started, stopped, scan = threading.Semaphore(0), threading.Semaphore(0), detectors.signatures.scan

    def endless(view, role):
        if not view.text.startswith("Endless"):
            return scan(view, role)
        started.release()
        try:
            while not threading.Event().wait(0.001):
                pause_point()
        finally:
            stopped.release()

    monkeypatch.setattr(detectors.signatures, "scan", endless)
    long = [
        asyncio.create_task(post(proxy, prompt=f"Endless {n}. {CLEAN * 999}", headers=key(n))) for n in "12"
    ]
    for _ in long:
        assert await asyncio.to_thread(started.acquire, timeout=30)
    assert (await post(proxy, prompt=CLEAN * 70, headers=key("b"))).status == 200
    for request in long:
        request.cancel()
    for _ in long:
        assert await asyncio.to_thread(stopped.acquire, timeout=30)


@pytest.mark.parametrize("text", [CLEAN, "Шлюз поднимает лодку. "], ids=["ascii", "russian"])
async def test_a_long_prompt_has_pause_points_all_the_way(text, proxy, monkeypatch):
    pauses = []
    monkeypatch.setattr("sluicegate.engine.pool.FairPool._pause", lambda pool, job: pauses.append(job))
    assert (await post(proxy, prompt=text * (500_000 // len(text)))).status == 200
    assert len(pauses) > 100


async def test_a_key_that_fills_the_deep_queue_is_the_only_one_refused(proxy, detectors, monkeypatch):
    go_on, confirm = threading.Event(), detectors.prompts.confirm
    monkeypatch.setattr(detectors.prompts, "confirm", lambda doubt: go_on.wait(60) and confirm(doubt))
    flood = [
        asyncio.create_task(post(proxy, prompt=f"{INJECTION} {n}", headers=key("a"))) for n in range(1030)
    ]
    try:
        assert (await next(asyncio.as_completed(flood))).status == 503
        other = asyncio.create_task(post(proxy, prompt=INJECTION, headers=key("b")))
        await post(proxy, prompt="Hello", headers=key("b"))
    finally:
        go_on.set()
    assert (await other).status == 400
    for request in flood:
        request.cancel()
