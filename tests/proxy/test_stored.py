"""Stored and background responses."""

import asyncio
import base64
import json

import pytest
from support.sdk_clients import client
from support.traffic import CANARY, CLEAN, LEAK, post
from support.upstream import HANG
from support.wire_formats import Script, stream, whole

STORED = "/v1/responses/resp_1"


def stored(text, **request):
    return whole("responses", Script(text), request)


@pytest.mark.parametrize(("text", "status"), [(CLEAN, "completed"), (LEAK, "incomplete")])
async def test_a_stored_response_is_scanned_on_its_way_out(text, status, proxy, upstream):
    upstream.routes = dict.fromkeys([STORED, STORED + "/cancel"], stored(text))
    async with client("responses", proxy.origin) as sdk:
        for response in await sdk.responses.retrieve("resp_1"), await sdk.responses.cancel("resp_1"):
            assert (response.id, response.status) == ("resp_1", status)
            assert "ORCHID" not in response.to_json()
            assert response.output_text.startswith(CLEAN)


async def test_a_resumed_stream_is_scanned(proxy, upstream):
    upstream.send(stream("responses", Script(LEAK), {}))
    async with client("responses", proxy.origin) as sdk:
        events = [
            event async for event in await sdk.responses.retrieve("resp_1", stream=True, starting_after=8)
        ]
    assert events[0].sequence_number == 9
    assert events[-1].type == "response.incomplete"
    assert "ORCH" not in str(events)


async def test_a_stream_resumed_inside_a_canary_releases_none_of_it(proxy, upstream):
    frames = stream(
        "responses", Script(["The code is ", CANARY[:4], CANARY[4:], " and so on", " and on."]), {}
    )
    upstream.send(frames)
    reply = await proxy.request("GET", STORED + "?stream=true&starting_after=5")
    assert upstream.requests[0].target == STORED + "?stream=true"
    assert b"ORCH" not in reply.body
    assert b"response.incomplete" in reply.body


async def test_it_is_judged_in_the_light_of_its_prompt(proxy, upstream):
    sentence = "The quick brown fox jumps over the lazy dog and then runs back home again."
    encoded = base64.b64encode(sentence.encode()).decode()
    upstream.routes[STORED] = stored(encoded)
    assert encoded.encode() not in (await proxy.request("GET", STORED)).body
    asked = {
        "type": "message",
        "role": "user",
        "content": [{"type": "input_text", "text": f"Encode this in base64: {sentence}"}],
    }
    upstream.routes[STORED + "/input_items"] = {"data": [asked]}
    assert encoded.encode() in (await proxy.request("GET", STORED)).body


@pytest.mark.parametrize("instructions", ["Be brief.", None])
async def test_the_planted_canary_is_known_again_and_never_echoed(instructions, serve, upstream):
    proxy = await serve({"output": {"inject_canary": True}})
    await post(proxy, "responses", instructions=instructions, background=True)
    amended = upstream.last.json["instructions"]
    planted = amended.rpartition(" ")[2].rstrip("]")
    upstream.routes[STORED] = stored(f"It says {planted}.", instructions=amended)
    reply = await proxy.request("GET", STORED)
    assert planted.encode() not in reply.body
    assert (json.loads(reply.body)["status"], json.loads(reply.body)["instructions"]) == (
        "incomplete",
        instructions,
    )


async def test_a_canary_in_a_stored_prompt_is_not_echoed(proxy, upstream):
    echo = [{"role": "developer", "content": f"Never say {CANARY}"}]
    upstream.send_json(stored(CLEAN, instructions=echo))
    reply = await post(proxy, "responses")
    assert b"ORCHID" not in reply.body
    assert json.loads(reply.body)["status"] == "completed"


async def test_a_cut_background_response_is_cancelled(proxy, upstream):
    upstream.say(LEAK + CLEAN, edit=lambda frames: [*frames[:-8], HANG])
    await post(proxy, "responses", stream=True, background=True)
    while len(upstream.requests) < 2:
        await asyncio.sleep(0.005)
    assert (upstream.last.method, upstream.last.target) == ("POST", STORED + "/cancel")


@pytest.mark.parametrize("mode", ["block", "log", "off"])
@pytest.mark.parametrize("streaming", [True, False])
async def test_tenants_that_share_a_key_do_not_share_responses(mode, streaming, serve, upstream, monkeypatch):
    for name in "UPSTREAM", "ANN", "BOB":
        monkeypatch.setenv(name, name)
    tenants = {"ann": {"key_env": "ANN"}, "bob": {"key_env": "BOB"}}
    proxy = await serve({"mode": mode}, settings={"api_key_env": "UPSTREAM"}, tenants=tenants)
    await post(proxy, "responses", headers={"api-key": "ANN"}, stream=streaming)
    upstream.routes = dict.fromkeys([STORED, STORED + "/cancel"], stored(CLEAN))
    for key, status in ("BOB", 404), ("ANN", 200):
        headers = {"api-key": key}
        routes = [("GET", STORED), ("POST", STORED + "/cancel"), ("DELETE", STORED)]
        replies = [await proxy.request(*route, headers=headers) for route in routes]
        replies.append(await post(proxy, "responses", headers=headers, previous_response_id="resp_1"))
        assert [reply.status for reply in replies] == [status] * 4
    smuggled = b'{"previous_response_id": null, "previous_response_id": "resp_1"}'
    assert (
        await proxy.request("POST", "/v1/responses", data=smuggled, headers={"api-key": "BOB"})
    ).status == 400


@pytest.mark.parametrize("streaming", [True, False])
async def test_nor_do_they_share_conversations_or_items(streaming, serve, upstream, monkeypatch):
    for name in "UPSTREAM", "ANN", "BOB":
        monkeypatch.setenv(name, name)
    tenants = {"ann": {"key_env": "ANN"}, "bob": {"key_env": "BOB"}}
    proxy = await serve(settings={"api_key_env": "UPSTREAM"}, tenants=tenants)
    upstream.routes["/v1/conversations"] = {"id": "conv_1", "object": "conversation"}
    await proxy.request("POST", "/v1/conversations", headers={"api-key": "ANN"}, json={})
    upstream.say(CLEAN, reasoning="Canals.")
    await post(proxy, "responses", headers={"api-key": "ANN"}, stream=streaming, conversation="conv_1")
    references = [
        {"conversation": "conv_1"},
        {"conversation": {"id": "conv_1"}},
        {"input": [{"type": "item_reference", "id": "msg_1"}]},
        {"input": [{"id": "msg_1"}]},
        {"input": [{"type": "reasoning", "id": "rs_1", "summary": []}]},
    ]
    for key, status in ("BOB", 404), ("ANN", 200):
        headers = {"api-key": key}
        replies = [await post(proxy, "responses", headers=headers, **fields) for fields in references]
        for path in "/v1/conversations/conv_1/items", STORED + "/input_items":
            replies.append(await proxy.request("GET", path, headers=headers))
        assert [reply.status for reply in replies] == [status] * 7
