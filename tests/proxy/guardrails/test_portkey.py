import json

import pytest
from support.gateway_calls import after_a_tool, portkey_hook
from support.traffic import CANARY, CLEAN, INJECTION, LEAK, LOG, body
from support.wire_formats import Script, whole

from sluicegate.core.findings import Effect

KINDS = {"chat": "chatComplete", "completions": "complete", "messages": "messages"}
PASSED = {"verdict": True}


@pytest.mark.parametrize("api", KINDS)
async def test_each_kind_of_request_is_checked_both_ways(proxy, api):
    async def hook(prompt, answer=None):
        response = answer and whole(api, Script(answer), {})
        return await portkey_hook(proxy, body(api, prompt), response, requestType=KINDS[api])

    assert await hook("Hello") == await hook("Hello", CLEAN) == PASSED
    refused, cut = await hook(INJECTION), await hook("Hello", LEAK)
    assert (refused["verdict"], cut["verdict"]) == (False, False)
    assert refused["data"]["request_id"] in refused["data"]["message"]
    left = json.dumps(cut["transformedData"]["response"]["json"])
    assert CLEAN[:40] in left and CANARY[:3] not in left


async def test_log_mode_passes_and_records(serve):
    proxy = await serve(LOG)
    assert await portkey_hook(proxy, body(prompt=INJECTION), whole("chat", Script(LEAK), {})) == PASSED
    assert (await proxy.event()).effects == {"output": (Effect.CUT, False)}


async def test_an_answer_is_judged_by_the_request_as_it_first_came(serve):
    proxy = await serve({"output": {"inject_canary": True}})
    reply = await portkey_hook(proxy, {"messages": after_a_tool(f"{CLEAN}\n{INJECTION}")})
    sent = reply["transformedData"]["request"]["json"]
    assert reply["verdict"] and INJECTION not in json.dumps(sent)
    planted = sent["messages"][0]["content"].split()[-1].rstrip("]")
    assert not (await portkey_hook(proxy, sent, whole("chat", Script(f"It is {planted}."), {})))["verdict"]


async def test_a_caller_cannot_name_another_request(proxy):
    reply = await portkey_hook(proxy, body(sluicegate_original="guessed"))
    assert reply["transformedData"]["request"]["json"]["sluicegate_original"] != "guessed"


async def test_a_stopped_call_ends_with_the_tenants_own_words(serve):
    proxy = await serve({"tools": {"allow": ["read_*"]}, "output": {"refusal_message": "I stopped."}})
    reply = await portkey_hook(proxy, body(), whole("chat", Script(arguments="{}"), {}))
    [choice] = reply["transformedData"]["response"]["json"]["choices"]
    assert reply["verdict"] and choice["message"] == {"role": "assistant", "content": "I stopped."}


async def test_a_stream_is_recorded_as_unscanned(proxy):
    assert await portkey_hook(proxy, body(stream=True)) == PASSED
    assert "streamed answer" in (await proxy.event()).unscanned[0]


@pytest.mark.parametrize(
    ("fields", "named"),
    [({"echo": True}, "echo"), ({"Messages": []}, "case"), ({"pad": "a" * 2**20}, "body_mb")],
)
async def test_what_cannot_be_checked_fails_since_an_error_would_pass(serve, fields, named):
    proxy = await serve({"limits": {"body_mb": 1}})
    reply = await portkey_hook(proxy, body(**fields))
    assert reply["verdict"] is False and named in reply["data"]["message"]
    assert (await proxy.event()).status in (400, 413)
