"""A request may hold megabytes, so it must not wait for the garbage collector, which seldom runs."""

import asyncio
import gc
from contextlib import suppress

import aiohttp
import pytest
from support.sdk_clients import APIS
from support.traffic import CLEAN, INJECTION, LEAK, LOG, post
from support.upstream import DIE

from sluicegate.core import Conversation
from sluicegate.filters.base import AnswerContext
from sluicegate.streaming.gate import Gate


@pytest.fixture
def uncollected():
    """Gives the kinds of our objects that only the collector can free."""

    def collect():
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        gc.set_debug(0)
        return {type(own) for own in gc.garbage} & {Conversation, AnswerContext, Gate}

    gc.collect()
    gc.disable()
    yield collect
    gc.garbage.clear()
    gc.enable()


@pytest.mark.parametrize("settings", [{}, LOG, {"annotate": True}], ids=str)
async def test_no_exchange_is_left_in_a_reference_cycle(settings, serve, upstream, events, uncollected):
    proxy = await serve(settings)
    for api in APIS:
        for stream in (True, False):
            for prompt, answer in (None, CLEAN), (None, LEAK), (INJECTION, CLEAN):
                upstream.say(answer, arguments='{"path": "notes.txt"}')
                await proxy.event(await post(proxy, api, prompt, stream=stream))
    await asyncio.sleep(0.05)
    events.clear()
    assert uncollected() == set()


@pytest.mark.parametrize("settings", [{}, LOG], ids=str)
async def test_nor_is_one_whose_upstream_broke_off(settings, serve, upstream, events, uncollected):
    proxy = await serve(settings)
    upstream.send([": open\n\n", DIE])
    with suppress(aiohttp.ClientPayloadError):
        await post(proxy, stream=True)
    await proxy.event()
    await asyncio.sleep(0.05)
    events.clear()
    assert uncollected() == set()
