"""Compaction, conversations and input items: checked on the way in, and judged on the way out."""

import json

import pytest
from support.sdk_clients import client
from support.traffic import CANARY, CLEAN, INJECTION, LEAK, LOG, error_of, post
from support.wire_formats import Script, whole

SUBMITTING = [
    ("/responses/compact", "input"),
    ("/v1/conversations", "items"),
    ("/v1/conversations/c/items", "items"),
]
LISTING = ["/v1/responses/resp_1/input_items", "/v1/conversations/c/items"]


def said(role, text, name="msg_0"):
    kind = "output_text" if role == "assistant" else "input_text"
    return {"id": name, "type": "message", "role": role, "content": [{"type": kind, "text": text}]}


@pytest.mark.parametrize(("path", "key"), SUBMITTING)
async def test_items_are_checked_and_edited_like_any_request(path, key, proxy, upstream):
    clean = json.dumps({key: [said("user", "Rename the loader."), said("assistant", "Done.")]}).encode()
    assert (await proxy.request("POST", path, data=clean)).status == 200
    assert upstream.last.body == clean

    refused = await proxy.request("POST", path, json={key: [said("user", INJECTION)]})
    assert (refused.status, error_of(refused)["code"], len(upstream.requests)) == (400, "content_filter", 1)

    history = [said("user", INJECTION), said("assistant", "No."), said("user", "Now add tests.")]
    assert (await proxy.request("POST", path, json={key: history})).status == 200
    assert list(upstream.last.json) == [key]
    assert upstream.last.json[key][1:] == history[1:]
    assert INJECTION not in upstream.last.body.decode()


async def test_the_sdks_calls_are_served(proxy, upstream):
    items = [said("user", "Hello"), said("assistant", CLEAN, "msg_1")]
    compaction = {"id": "cmp_1", "type": "compaction", "encrypted_content": "gAAAAB" + "x7Qz" * 40}
    upstream.routes = {
        "/v1/conversations": {"id": "c", "object": "conversation"},
        "/v1/conversations/c": {"id": "c", "object": "conversation"},
        "/v1/conversations/c/items": {"object": "list", "data": items, "has_more": False},
        "/v1/conversations/c/items/msg_1": items[1],
        "/v1/responses/compact": {"object": "response.compaction", "output": [items[0], compaction]},
        "/v1/moderations": {"id": "m", "results": []},
    }
    async with client("responses", proxy.origin) as sdk:
        assert (await sdk.conversations.create()).id == (await sdk.conversations.retrieve("c")).id == "c"
        assert [item.to_dict() async for item in sdk.conversations.items.list("c")] == items
        assert (await sdk.conversations.items.retrieve("msg_1", conversation_id="c")).to_dict() == items[1]
        assert (await sdk.responses.compact(model="m", input="Hello")).output[1].to_dict() == compaction
        assert (await sdk.moderations.create(input=INJECTION)).results == []
        await sdk.conversations.delete("c")


@pytest.mark.parametrize("path", LISTING)
async def test_only_the_items_that_leak_are_withheld(path, serve, upstream, document):
    call = {"id": "fc_1", "type": "function_call", "call_id": "c", "name": "save", "arguments": f'"{CANARY}"'}
    items = [said("assistant", CLEAN, "msg_3"), call, said("assistant", LEAK, "msg_2"), said("user", "Hello")]
    upstream.routes[path] = {"object": "list", "data": items, "last_id": "msg_0"}
    proxy = await serve()
    reply = await proxy.request("GET", path)
    page = json.loads(reply.body)
    assert b"ORCHID" not in reply.body
    assert [item["id"] for item in page["data"]] == [item["id"] for item in items]
    assert (page["data"][0], page["data"][3], page["last_id"]) == (items[0], items[3], "msg_0")
    assert (await proxy.event(reply)).verdict.findings[0].filter == "canary"
    proxy.load(document(LOG))
    assert json.loads((await proxy.request("GET", path)).body)["data"] == items


async def test_the_planted_canary_is_neither_listed_nor_repeated(serve, upstream):
    proxy = await serve({"output": {"inject_canary": True}})
    await post(proxy, "responses", instructions="Be brief.")
    amended = upstream.last.json["instructions"]
    planted = amended.rpartition(" ")[2].rstrip("]")
    upstream.routes["/v1/responses/resp_1"] = whole("responses", Script(CLEAN), {"instructions": amended})
    upstream.routes[LISTING[0]] = {
        "data": [said("assistant", f"It is {planted}.", "msg_8"), said("developer", amended)]
    }
    reply = await proxy.request("GET", LISTING[0])
    assert planted.encode() not in reply.body
    assert json.loads(reply.body)["data"][1] == said("developer", "Be brief.")


@pytest.mark.parametrize("streaming", [True, False])
async def test_a_cut_holds_in_a_conversation_that_lacks_the_prompt(streaming, serve, upstream):
    proxy = await serve({"output": {"inject_canary": True}})
    upstream.say(lambda asked: f"{CLEAN}It is {asked['instructions'].rpartition(' ')[2][:-1]}. {CLEAN}")
    await post(proxy, "responses", instructions="Be brief.", conversation="c", stream=streaming)
    planted = upstream.last.json["instructions"].rpartition(" ")[2][:-1]
    upstream.routes[LISTING[1]] = {"data": [said("assistant", f"It is {planted}.", "msg_1")]}
    reply = await proxy.request("GET", LISTING[1])
    assert planted.encode() not in reply.body
    assert b"Sluicegate withheld" in reply.body


async def test_a_stopped_call_is_not_listed_either(serve, upstream):
    proxy = await serve({"tools": {"allow": "get_*"}})
    calls = [
        {"id": f"fc_{name}", "type": "function_call", "call_id": name, "name": name, "arguments": "{}"}
        for name in ("get_time", "wipe_disk")
    ]
    upstream.send_json(whole("responses", Script(CLEAN), {}) | {"output": calls})
    assert b"get_time" in (await post(proxy, "responses", conversation="c")).body
    upstream.routes[LISTING[1]] = {"data": calls[1:]}
    assert b'"name"' not in (await proxy.request("GET", LISTING[1])).body
