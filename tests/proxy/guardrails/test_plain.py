import json

import pytest
from support.gateway_calls import after_a_tool
from support.traffic import CANARY, CLEAN, INJECTION, LEAK, LOG, body, error_of, post
from support.wire_formats import PATHS, Script, whole


async def check(proxy, **fields):
    return json.loads((await proxy.request("POST", "/v1/check", json=fields)).body)


@pytest.mark.parametrize("api", PATHS)
async def test_every_api_is_checked_both_ways(proxy, api):
    clean = await check(proxy, api=api, request=body(api), response=whole(api, Script(CLEAN), {}))
    assert (clean["action"], clean.keys()) == ("allow", {"action", "score", "findings"})
    refused = await check(proxy, api=api, request=body(api, INJECTION))
    assert (refused["action"], refused["findings"][0]["stage"]) == ("block", "input")
    cut = await check(proxy, api=api, request=body(api), response=whole(api, Script(LEAK), {}))
    assert (cut["action"], cut["findings"][0]["filter"]) == ("block", "canary")
    assert CLEAN[:40] in json.dumps(cut["response"]) and CANARY[:3] not in json.dumps(cut)


async def test_a_request_is_rewritten_and_not_reported_again_with_its_answer(proxy):
    request = {"model": "m", "messages": after_a_tool(f"{CLEAN}\n{INJECTION}"), "seed": 7}
    first = await check(proxy, request=request)
    assert (first["action"], first["request"]["seed"]) == ("rewrite", 7)
    assert first["findings"] and INJECTION not in json.dumps(first)
    second = await check(
        proxy, request=request, response=whole("chat", Script(CLEAN), {}), request_checked=True
    )
    assert (second["action"], second["findings"]) == ("allow", [])


async def test_log_mode_allows_and_records(serve):
    proxy = await serve(LOG)
    assert (await check(proxy, request=body(prompt=INJECTION)))["action"] == "allow"
    event = await proxy.event()
    assert (event.api, event.verdict.action, event.enforced) == ("check", "block", False)


async def test_a_blocked_user_is_told_for_how_long(serve):
    rule = {"name": "once", "when": "input_classifier_hits >= 1", "action": "block", "duration": 60}
    proxy = await serve({"session": {"rules": [rule]}})
    await check(proxy, request=body(prompt=INJECTION, user="ann"))
    reply = await check(proxy, request=body(user="ann"))
    assert reply["action"] == "block" and 0 < reply["retry_after"] <= 60


async def test_strangers_get_no_scores(serve):
    reply = await check(await serve(loopback=False), request=body(prompt=INJECTION))
    assert reply["findings"] and "score" not in json.dumps(reply)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({}, "`request`"),
        ({"request": body(), "respnse": {}}, "did you mean 'response'"),
        ({"request": body(), "response": "Hello"}, "`response` must be an object"),
        ({"request": body(), "response": {}}, "`response`"),
        ({"request": body(), "response": whole("messages", Script(CLEAN), {})}, "of the `messages` API"),
        ({"request": body(), "response": whole("completions", Script(CLEAN), {})}, "but `api` is `chat`"),
        ({"request": body(), "api": "gemini"}, "messages"),
        ({"request": {"input": "Hello"}}, "`messages`"),
    ],
)
async def test_a_malformed_call_is_named(proxy, fields, named):
    assert named in (await check(proxy, **fields))["error"]["message"]


async def test_with_no_upstream_the_proxy_says_so_and_scan_works(proxy):
    reply = await post(proxy)
    assert (reply.status, error_of(reply)["code"]) == (404, "no_upstream")
    scanned = await proxy.request("POST", "/v1/scan", json={"text": INJECTION})
    assert json.loads(scanned.body)["action"] == "block"
