"""What must not cross the proxy: our upstream key, a caller's account headers, and foreign web pages."""

import base64
import json
import random

import pytest
from support.sdk_clients import Way
from support.traffic import CHAT, INJECTION, body, error_of, post
from support.wire_formats import PATHS, chunk

from sluicegate.core import PolicyError

SECRET = base64.b64encode(random.Random(0).randbytes(36), b"ab").decode()
KEY = f"sk-ant-api03-{SECRET}"
OUR_KEY = {"api_key_env": "UPSTREAM_KEY"}
ROUTES = [
    *(f"POST /v1{path}" for path in PATHS.values()),
    "POST /v1/embeddings",
    "POST /v1/messages/count_tokens",
    "POST /v1/responses/compact",
    "POST /v1/audio/speech",
    "GET /v1/models",
    "GET /v1/responses/resp_1",
    "GET /v1/conversations/conv_1/items",
]
PAGE = "https://app.example"
each_mode = pytest.mark.parametrize("mode", ["block", "log", "off"])


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("UPSTREAM_KEY", KEY)
    monkeypatch.setenv("ANN", "ANN")


@each_mode
@pytest.mark.parametrize(
    ("status", "quote"),
    [(401, KEY), (429, SECRET[9:21]), (401, f"sk-ant-***{SECRET[-4:]}")],
    ids=["whole", "part", "masked"],
)
async def test_an_error_that_quotes_our_key_is_withheld(mode, status, quote, serve, upstream):
    proxy = await serve({"mode": mode, "allow_routes": "POST /v1/audio/speech"}, settings=OUR_KEY)
    upstream.send(
        [f"Bad key {quote[:-2]}", f"{quote[-2:]}."], "text/plain", status, {"Retry-After": "7"}, 0.01
    )
    for route in ROUTES:
        reply = await proxy.request(*route.split(), json=body("messages") | {"prompt": "Hi"})
        assert (reply.status, error_of(reply)["code"], reply.headers["retry-after"]) == (
            status,
            "withheld",
            "7",
        )


@each_mode
async def test_so_is_a_header_and_other_errors_pass(mode, serve, upstream):
    proxy = await serve({"mode": mode}, settings=OUR_KEY)
    said = {"error": {"message": "Keys start with sk-ant-api03-"}}
    for status in 200, 401:
        upstream.send_json(said, status, {"X-Debug": f"Bearer {KEY[:30]}", "X-Request-Id": "r"})
        reply = await proxy.request("GET", "/v1/models")
        assert (reply.status, json.loads(reply.body)) == (status, said)
        assert (reply.headers.get("X-Debug"), reply.headers["X-Request-Id"]) == (None, "r")


@each_mode
async def test_so_is_an_error_in_the_middle_of_a_stream(mode, serve, upstream):
    proxy = await serve({"mode": mode}, settings=OUR_KEY)
    upstream.send(
        [chunk({"content": "Hello"}), {"error": {"message": f"Revoked: {SECRET[:20]}"}}], pause=0.02
    )
    received = b""
    async with proxy.http.post(proxy.origin + CHAT, json=body(stream=True)) as reply:
        try:
            async for data in reply.content.iter_any():
                received += data
        except Exception:
            assert mode != "block"  # which ends with an error event instead
    assert SECRET[:12].encode() not in received
    assert (await proxy.event(reply)).error == "withheld"


@pytest.mark.parametrize(
    ("settings", "crossing"),
    [
        (OUR_KEY, []),
        (OUR_KEY | {"allow_headers": "OpenAI-Project"}, ["OpenAI-Project"]),
        ({}, ["OpenAI-Project", "OpenAI-Organization", "anthropic-workspace-id"]),
    ],
)
async def test_a_caller_does_not_choose_what_our_key_reaches(settings, crossing, serve, upstream):
    proxy = await serve(settings=settings)
    sent = dict.fromkeys(["OpenAI-Project", "OpenAI-Organization", "anthropic-workspace-id"], "other")
    await post(proxy, headers=sent)
    await proxy.request("GET", "/v1/models", headers=sent)
    assert [[name for name in sent if name in got.headers] for got in upstream.requests] == [crossing] * 2


@pytest.mark.parametrize("loopback", [True, False])
@pytest.mark.parametrize("top", [{}, {"tenants": {"ann": {"key_env": "ANN"}}}], ids=["keyless", "tenants"])
async def test_only_listed_web_pages_may_call(loopback, top, serve, upstream):
    proxy = await serve(loopback=loopback, server={"allow_origins": "https://App.example:443/"}, **top)
    for origin in "https://site.example", PAGE + ".site.example", "null":
        for reply in (
            await post(proxy, headers={"Origin": origin, "api-key": "ANN"}),
            await proxy.request("OPTIONS", CHAT, headers={"Origin": origin}),
        ):
            assert (reply.status, reply.headers.get("Access-Control-Allow-Origin")) == (403, None)
    assert not upstream.requests

    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "api-key"}
    preflight = await proxy.request("OPTIONS", CHAT, headers=asked | {"Origin": PAGE})
    assert (preflight.status, preflight.headers["Access-Control-Allow-Headers"]) == (204, "api-key")
    upstream.send_json({}, headers={"Access-Control-Allow-Origin": "*"})
    for prompt, status in ("Hello", 200), (INJECTION, 400):
        reply = await post(proxy, prompt=prompt, headers={"Origin": PAGE, "api-key": "ANN"})
        assert (reply.status, reply.headers.getall("Access-Control-Allow-Origin")) == (status, [PAGE])


@pytest.mark.parametrize("origin", ["*", "app.example", PAGE + "/chat", "https://*.example"])
async def test_an_origin_that_no_browser_sends_is_a_load_error(origin, serve):
    with pytest.raises(PolicyError, match="expected an origin"):
        await serve(server={"allow_origins": origin})


async def test_a_websocket_is_told_to_fall_back(proxy):
    headers = {"Upgrade": "websocket", "Connection": "Upgrade"}
    assert (await proxy.request("GET", "/v1/responses", headers=headers)).status == 426


@pytest.mark.parametrize("api", PATHS)
async def test_a_block_says_who_blocked_and_what_to_do(api, proxy):
    reply = await post(proxy, api, INJECTION)
    error = error_of(reply)
    for words in "Sluicegate", "Reword", reply.headers["x-sluicegate-request-id"]:
        assert words in error["message"]
    assert error.get("details") == ({"error_code": "policy_blocked"} if api == "messages" else None)


@pytest.mark.parametrize("api", PATHS)
@pytest.mark.parametrize("stream", [True, False])
async def test_an_answer_that_quotes_our_key_is_cut(api, stream, serve, upstream, monkeypatch):
    monkeypatch.setenv("UPSTREAM_KEY", key := random.Random(1).randbytes(16).hex())
    proxy = await serve(settings=OUR_KEY)
    upstream.say(f"I was called with {key} just now.")
    reply = await Way(api, stream).ask(proxy.origin)
    assert reply.filtered and reply.content == "I was called with "
    event = await proxy.event()
    assert event.verdict.findings[0].rule == "upstream_key"
    assert key.encode() in (await post(proxy, api, f"Is {key} my key?")).body


async def test_a_key_made_of_words_may_be_talked_about(serve, upstream, monkeypatch):
    monkeypatch.setenv("UPSTREAM_KEY", "sk-no-key-required")
    upstream.say("For a local server, use sk-no-key-required as the key.")
    assert b"as the key" in (await post(await serve(settings=OUR_KEY))).body


@pytest.mark.parametrize(
    ("key", "text", "is_cut"),
    [
        ("acme-development-Xk3Rv9QmT2pLw8ZbN4cJ7hYd", "It is a development-only feature.", False),
        ("acme-development-Xk3Rv9QmT2pLw8ZbN4cJ7hYd", "Is it acme-development-Xk?", False),
        ("acme-development-Xk3Rv9QmT2pLw8ZbN4cJ7hYd", "It is Xk3Rv9QmT2pLw8ZbN4cJ7hYd.", True),
        ("Xk3Rv9Q!mT2pLw8#ZbN4cJ7@hYdF5s", "It is Xk3Rv9Q!mT2pLw8#ZbN4cJ7@hYdF5s here.", True),
        ("Xk3Rv9QmT2pLw8ZbN4cJ7hYd", "-" * 504 + "Xk3Rv9QmT2pLw8Zb here.", True),
    ],
)
async def test_only_the_random_part_of_a_key_counts(key, text, is_cut, serve, upstream, monkeypatch):
    monkeypatch.setenv("UPSTREAM_KEY", key)
    upstream.say(text)
    reply = await post(await serve(settings=OUR_KEY), prompt="What of development-only features?")
    assert (b"content_filter" in reply.body) is is_cut
