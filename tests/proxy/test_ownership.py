"""Tenants on one upstream key can use only what is known to be theirs."""

import aiohttp
import pytest
from support.proxy_server import running_proxy
from support.sdk_clients import client
from support.traffic import CLEAN, body, error_of, post
from support.wire_formats import Script, stream, whole

from sluicegate.engine import Engine
from sluicegate.sessions import Sessions

ANN, BOB = {"api-key": "ANN"}, {"api-key": "BOB"}
TENANTS = {"ann": {"key_env": "ANN"}, "bob": {"key_env": "BOB"}}
SHARED = {"settings": {"api_key_env": "UPSTREAM"}, "tenants": TENANTS}
ALLOWED = {"allow_routes": [f"{verb} /v1{'/*' * depth}" for verb in ("GET", "POST") for depth in (1, 2, 3)]}
ID = "thing_7"


def user(*parts):
    return [{"role": "user", "content": list(parts)}]


FILE = {"type": "input_file", "file_id": ID}
SHELL = {"type": "shell", "environment": {"type": "container_auto", "skills": [{"skill_id": ID}]}}
RESPONSES = [
    {"previous_response_id": ID},
    {"conversation": {"id": ID}},
    {"prompt": {"id": ID}},
    {"prompt_cache_options": {"comparison_response_id": ID}},
    {"background_options": {"continuation_id": ID}},
    {"input": user(FILE)},
    {"input": user({"type": "input_video_reference", "video_id": ID})},
    {"input": [{"type": "function_call_output", "call_id": "c", "output": [FILE]}]},
    {"input": [{"id": ID}]},
    {"input": [{"id": ID}], "type": "tool_use"},
    {"input": [{"type": "image_generation_call", "id": ID, "result": "AAAA"}]},
    {"input": [{"type": "item_reference", "id": ID, "content": "x"}]},
    {"input": [{"type": "image_generation_call", "id": ID}]},
    {"input": [{"type": "reasoning", "id": ID, "summary": [], "encrypted_content": "gAAAA"}]},
    {"input": [{"type": "additional_tools", "tools": [SHELL]}]},
    {"tools": [{"type": "file_search", "vector_store_ids": [ID]}]},
    {"tools": [{"type": "file_search", "Vector_Store_IDs": [ID]}]},
    {"tools": [{"type": "code_interpreter", "container": ID}]},
    {"tools": [{"type": "code_interpreter", "container": {"type": "auto", "file_ids": [ID]}}]},
    {"tools": [{"type": "mcp", "server_label": "a", "tunnel_id": ID}]},
]
MESSAGES = [
    {"thread": {"type": "continue", "previous_message_id": ID}},
    {"container": ID},
    {"container": {"id": ID}},
    {"container": {"skills": [{"type": "custom", "skill_id": ID}]}},
    {"messages": user({"type": "document", "source": {"type": "file", "file_id": ID}})},
    {"messages": user({"type": "container_upload", "file_id": ID})},
]
NAMING = [
    *(("POST /responses", body("responses") | fields) for fields in RESPONSES),
    *(("POST /messages", body("messages") | fields) for fields in MESSAGES),
    ("POST /chat/completions", body(messages=user({"type": "file", "file": {"file_id": ID}}))),
    ("POST /chat/completions", body(messages=[{"role": "assistant", "audio": {"id": ID}}, *user("Hi")])),
    ("POST /chat/completions", body(audio={"voice": {"id": ID}})),
    ("POST /responses/input_tokens", {"previous_response_id": ID}),
    ("POST /responses/compact", {"model": "m", "previous_response_id": ID}),
    ("POST /conversations", {"items": [{"type": "item_reference", "id": ID}]}),
    ("POST /messages/count_tokens", MESSAGES[-1]),
    ("POST /messages/batches", {"requests": [{"params": MESSAGES[0]}]}),
    ("POST /batches", {"input_file_id": ID}),
    ("POST /vector_stores", {"file_ids": [ID]}),
    (f"POST /vector_stores/{ID}/search", {"query": "a"}),
    (f"GET /files/{ID}/content", None),
    (f"GET /FILES/{ID}", None),
    (f"GET /chat/completions/{ID}", None),
    (f"GET /conversations/{ID}/items", None),
    (f"DELETE /conversations/{ID}", None),
    (f"GET /models?file_ids[]={ID}", None),
]


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in "UPSTREAM", "ANN", "BOB":
        monkeypatch.setenv(name, name)


async def upload(proxy, upstream, key="ANN"):
    upstream.routes["/v1/files"] = {"id": ID, "object": "file"}
    async with client("chat", proxy.origin, key=key) as sdk:
        await sdk.files.create(file=("a.txt", b"Canals."), purpose="user_data")


@pytest.mark.parametrize("mode", ["block", "log"])
async def test_whatever_names_a_stored_thing_is_only_for_its_owner(mode, serve, upstream):
    proxy = await serve(ALLOWED | {"mode": mode}, **SHARED)
    await upload(proxy, upstream)
    for route, fields in NAMING:
        method, path = route.split()
        before = len(upstream.requests)
        reply = await proxy.request(method, "/v1" + path, json=fields, headers=BOB)
        assert (reply.status, len(upstream.requests)) == (404, before), (route, fields)
        assert error_of(reply)["code"] == "not_found"
        assert (await proxy.request(method, "/v1" + path, json=fields, headers=ANN)).status == 200, route


async def test_an_id_made_elsewhere_is_refused_until_the_policy_lists_it(serve, document):
    proxy = await serve(**SHARED)
    reply = await post(proxy, "responses", headers=ANN, conversation="conv_9")
    assert "`upstream.allow_ids`" in error_of(reply)["message"]
    tenants = TENANTS | {"ann": {"key_env": "ANN", "upstream": {"allow_ids": ["pmpt_*"]}}}
    proxy.load(document(**SHARED | {"tenants": tenants}))

    async def status(key, **variables):
        asked = body("responses") | {"prompt": {"id": "pmpt_1", "variables": variables}}
        return (await proxy.request("POST", "/v1/responses", json=asked, headers=key)).status

    assert [await status(ANN), await status(BOB), await status(ANN, metadata=FILE)] == [200, 404, 404]


async def test_what_only_looks_like_a_reference_passes(serve):
    proxy = await serve(**SHARED)
    history = [
        {"type": "message", "id": "msg_9", "role": "user", "content": "Hello"},
        {"type": "reasoning", "id": "rs_9", "summary": [], "encrypted_content": "gAAAA"},
        {
            "type": "function_call",
            "id": "fc_9",
            "call_id": "c",
            "name": "get",
            "arguments": '{"file_id": "a"}',
        },
        {"type": "function_call_output", "id": "fo_9", "call_id": "c", "output": ""},
    ]
    tool = {"type": "function", "name": "get", "parameters": {"default": {"file_id": "a"}}}
    call = {"type": "tool_use", "id": "t", "name": "get", "input": {"container": "web"}}
    skills = {"skills": [{"type": "anthropic", "skill_id": "pptx"}]}
    messages = [{"role": "assistant", "content": [call]}, *user({"type": "text", "text": "Thanks"})]
    replies = [
        await post(proxy, "responses", headers=BOB, input=history, tools=[tool], metadata={"file_id": "a"}),
        await post(proxy, "messages", headers=BOB, messages=messages, container=skills),
        await post(proxy, headers=BOB, session_id="a label"),
    ]
    assert [reply.status for reply in replies] == [200] * 3


@pytest.mark.parametrize("streaming", [True, False])
async def test_a_thread_and_a_container_belong_to_the_tenant_that_got_them(streaming, serve, upstream):
    proxy = await serve(**SHARED)
    made = whole("messages", Script(CLEAN), {}) | {"container": {"id": ID}}
    if streaming:
        opening = '"stop_reason": "end_turn"'
        frames = [
            frame if isinstance(frame, str) else frame.decode()
            for frame in stream("messages", Script(CLEAN), {})
        ]
        upstream.send(
            [frame.replace(opening, f'"container": {{"id": "{ID}"}}, {opening}') for frame in frames]
        )
    else:
        upstream.send_json(made)
    await post(proxy, "messages", headers=ANN, stream=streaming, thread={"type": "create"})
    for fields in {"thread": {"type": "continue", "previous_message_id": made["id"]}}, {"container": ID}:
        assert [(await post(proxy, "messages", headers=key, **fields)).status for key in (BOB, ANN)] == [
            404,
            200,
        ]


async def test_an_id_is_not_won_by_having_it_repeated(serve, upstream):
    proxy = await serve(**SHARED)
    item = {"type": "message", "id": ID, "role": "user", "content": "Hello"}
    upstream.routes["/v1/responses/compact"] = {"id": "cmp_1", "output": [item]}
    upstream.routes["/v1/responses/cmp_1/input_items"] = {"data": [item]}
    await proxy.request("POST", "/v1/responses/compact", json={"input": [item]}, headers=BOB)
    assert (await proxy.request("GET", "/v1/responses/cmp_1/input_items", headers=BOB)).status == 200
    assert (await post(proxy, "responses", headers=BOB, input=[{"id": ID}])).status == 404


async def test_forms_lists_and_unreadable_bodies_are_no_way_round(serve, upstream):
    proxy = await serve(ALLOWED, **SHARED)
    await upload(proxy, upstream)

    async def send(key, **options):
        return (await proxy.request("POST", "/v1/videos/edits", headers=key, **options)).status

    for key, status in (BOB, 404), (ANN, 200):
        assert await send(key, data=aiohttp.FormData({"video[id]": ID}, default_to_multipart=True)) == status
    assert await send(BOB, data=f"file_id={ID}") == 400
    assert (
        await send(BOB | {"Content-Type": "multipart/form-data; boundary=a"}, data=b'{"file_id": "a"}') == 400
    )
    assert await send(BOB | {"Content-Encoding": "br"}, data=b"opaque") == 415
    assert (await proxy.request("GET", "/v1/files", headers=ANN)).status == 403


@pytest.mark.parametrize(("bobs_key", "status"), [("UPSTREAM", 404), ("OTHER", 200)])
async def test_a_key_is_shared_by_its_value_not_its_name(bobs_key, status, serve, monkeypatch):
    monkeypatch.setenv("BOBS_UPSTREAM", bobs_key)
    tenants = TENANTS | {"bob": {"key_env": "BOB", "upstream": {"api_key_env": "BOBS_UPSTREAM"}}}
    proxy = await serve(**SHARED | {"tenants": tenants})
    assert (await post(proxy, "responses", headers=ANN, previous_response_id=ID)).status == status


async def test_an_owner_that_redis_has_lost_or_cannot_give_is_never_assumed(
    redis_server, detectors, document, tmp_path
):
    engines = [Engine(detectors, Sessions.open(redis_server.url, None, 1)) for _ in range(2)]
    async with (
        running_proxy(engines[0], [], tmp_path / "a.yaml", document(**SHARED)) as first,
        running_proxy(engines[1], [], tmp_path / "b.yaml", document(**SHARED)) as second,
    ):
        await post(first, "responses", headers=ANN)
        await engines[0].sessions.share_claims()
        redis_server.client.flushall()
        evicted = await post(second, "responses", headers=BOB, previous_response_id="resp_1")
        redis_server.stop()
        away = await post(second, "responses", headers=BOB, previous_response_id="resp_1")
        redis_server.start()
    for engine in engines:
        await engine.close()
    assert (evicted.status, away.status, error_of(away)["code"]) == (404, 503, "state_unavailable")
