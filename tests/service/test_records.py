"""What a real server's records hold after it is killed, and after an erasure."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import closing, suppress

import aiohttp
import pytest
import yaml
from support.service import running_service, until
from support.traffic import CANARY, CHAT, CLEAN, INJECTION, LEAK, body
from support.upstream import Upstream

from sluicegate.core import Identity
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore


@pytest.fixture
async def upstream():
    async with Upstream() as upstream:
        yield upstream


@pytest.fixture
def policy(tmp_path, upstream):
    def save(**defaults):
        defaults["output"] = {"canaries": CANARY}
        (tmp_path / "p.yaml").write_text(
            yaml.safe_dump({"upstream": {"url": upstream.url}, "defaults": defaults})
        )
        return "--policy", tmp_path / "p.yaml"

    return save


def decisions(log):
    return {json.loads(line)["request_id"] for line in log.split("\n")[:-1] if '"decision"' in line}


@pytest.mark.parametrize("workers", ["1", "2"])
async def test_every_hit_that_was_answered_is_on_record_after_a_kill(tmp_path, upstream, policy, workers):
    upstream.say(LEAK)
    answered, numbers = set(), iter(range(2000))

    async def call(http, service):
        with suppress(aiohttp.ClientError):
            for number in numbers:
                # Refused, cut in a stream, and cut whole.
                asked = body(
                    prompt=(INJECTION, "Hello", "Hello")[number % 3], stream=number % 3 == 1, user=str(number)
                )
                async with http.post(service.origin + CHAT, json=asked) as reply:
                    await reply.read()
                answered.add(reply.headers["x-sluicegate-request-id"])
                if len(answered) == 150:
                    os.killpg(service.process.pid, signal.SIGKILL)

    async with (
        running_service(tmp_path, *policy(), "--workers", workers) as first,
        aiohttp.ClientSession() as http,
    ):
        await asyncio.gather(*(call(http, first) for _ in range(16)))
    logged = decisions(first.log)
    async with running_service(tmp_path, *policy(), "--workers", workers) as second:
        await until(lambda: not any(tmp_path.glob("state/journal.v1/*")))
    with closing(EventStore.open(EventSettings(), tmp_path / "state")) as store:
        kept = [event["request_id"] for event in store.select(9999)]
    assert len(answered) >= 150
    assert answered - set(kept) == answered - logged - decisions(second.log) == set()
    assert len(kept) == len(set(kept))


@pytest.mark.parametrize("mode", ["block", "log"])
async def test_erasing_leaves_nothing_of_open_answers_or_of_text_being_written(
    tmp_path, upstream, policy, mode
):
    resume, state = asyncio.Event(), tmp_path / "state"
    upstream.say(CLEAN)
    async with (
        running_service(tmp_path, *policy(mode=mode), "--workers", "2") as service,
        aiohttp.ClientSession() as http,
    ):
        for number in range(4):
            prompt = f"{INJECTION} Marker {number}. {CLEAN * 300}"
            await (await http.post(service.origin + CHAT, json=body(prompt=prompt, user="ann"))).read()
        upstream.say(LEAK, edit=lambda frames: [*frames[:3], resume, *frames[3:]])
        async with http.post(
            service.origin + CHAT, json=body(prompt="Marker", user="ann", stream=True)
        ) as answer:
            erase = [sys.executable, "-m", "sluicegate", "erase", "--user=ann", f"--state-dir={state}"]
            await asyncio.to_thread(subprocess.run, [*erase, *policy(mode=mode)], check=True)
            resume.set()
            await answer.read()
        service.process.terminate()
        await service.process.wait()
    assert len(decisions(service.log)) == 5
    on_disk = b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file())
    for trace in ("Marker", Identity.of("default", "ann").hash, '"r":1'):
        assert trace.encode() not in on_disk
