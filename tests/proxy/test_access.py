"""Keys, routes and headers."""

import json

import pytest
from support.sdk_clients import Way, client
from support.traffic import CHAT, CLEAN, INJECTION, LOG, body, error_of, post

OUR_KEY = {"api_key_env": "UPSTREAM_KEY"}
TENANTS = {"strict": {"key_env": "STRICT_KEY"}, "loose": {"key_env": "LOOSE_KEY", "mode": "log"}}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def keys_in(received):
    return {
        name: received.headers[name]
        for name in ("authorization", "api-key", "x-api-key")
        if name in received.headers
    }


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in "upstream", "strict", "loose":
        monkeypatch.setenv(f"{name.upper()}_KEY", f"sk-{name}")


async def test_probes_need_no_key_and_every_reply_has_an_id(serve):
    proxy = await serve(tenants=TENANTS)
    replies = [await proxy.request("GET", path) for path in ("/healthz", "/readyz", "/v1/models", "/a%0Ab")]
    proxy.ready = False
    replies += [await proxy.request("GET", path) for path in ("/healthz", "/readyz")]
    assert [reply.status for reply in replies] == [200, 200, 401, 401, 200, 503]
    assert len({reply.headers["x-sluicegate-request-id"] for reply in replies}) == 6


async def test_the_key_picks_the_tenant(serve, upstream):
    proxy = await serve(tenants=TENANTS)
    statuses = [
        (await post(proxy, prompt=INJECTION, headers=bearer(key))).status
        for key in ("sk-strict", "sk-loose", "sk-é", "")
    ]
    assert statuses == [400, 200, 401, 401]
    assert keys_in(upstream.last) == {"authorization": "Bearer sk-loose"}


@pytest.mark.parametrize(
    ("way", "expected"),
    [
        (Way("chat", False), {"authorization": "Bearer sk-upstream"}),
        (Way("chat", False, azure=True), {"api-key": "sk-upstream"}),
        (Way("responses", True), {"authorization": "Bearer sk-upstream"}),
    ],
    ids=str,
)
async def test_our_key_replaces_the_callers(way, expected, serve, upstream):
    proxy = await serve(settings=OUR_KEY, tenants=TENANTS)
    await way.ask(proxy.origin, key="sk-strict")
    assert keys_in(upstream.last).items() >= expected.items()
    assert "sk-strict" not in str(upstream.last.headers)


async def test_our_key_goes_in_the_header_that_the_caller_used(serve, upstream):
    proxy = await serve(settings=OUR_KEY, tenants=TENANTS)
    await post(proxy, "messages", headers={"x-api-key": "sk-strict"})
    assert keys_in(upstream.last) == {"x-api-key": "sk-upstream"}


async def test_one_tenants_key_cannot_travel_under_anothers_policy(serve, upstream):
    proxy = await serve(tenants=TENANTS)
    await post(proxy, headers=bearer("sk-strict") | {"api-key": "sk-loose"})
    assert keys_in(upstream.last) == {"api-key": "sk-loose"}


@pytest.mark.parametrize(
    ("loopback", "settings", "status"), [(True, OUR_KEY, 200), (False, OUR_KEY, 401), (False, {}, 200)]
)
async def test_our_key_is_spent_for_strangers_only_on_loopback(loopback, settings, status, serve, upstream):
    proxy = await serve(settings=settings, loopback=loopback)
    assert (await post(proxy)).status == status
    assert [keys_in(received) for received in upstream.requests] == (
        [{"authorization": "Bearer sk-upstream"} if settings else {}] if status == 200 else []
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "http://localhost.site.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.example:8080"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "http://localhost:3000"}, 200),
        ({"Origin": "vscode-webview://abc"}, 200),
        ({"Host": "[::1]:8080"}, 200),
    ],
    ids=str,
)
async def test_a_web_page_cannot_use_a_keyless_loopback_proxy(headers, status, proxy):
    assert (await post(proxy, headers=headers)).status == status


async def test_which_headers_cross(serve, upstream):
    proxy = await serve({"session": {"identity_header": "X-End-User"}})
    kept = {"OpenAI-Project": "p", "anthropic-beta": "b", "traceparent": "00-a-b-01", "User-Agent": "app"}
    dropped = {
        "Cookie": "a=b",
        "X-Hop": "1",
        "X-End-User": "ann",
        "X-Sluicegate-Tenant": "t",
        "X-Original-URL": "/",
    }
    upstream.send_json(
        {}, headers={"x-request-id": "r", "Set-Cookie": "c=d", "x-sluicegate-request-id": "forged"}
    )
    reply = await post(proxy, headers=kept | dropped | {"Connection": "X-Hop"})
    assert {name: upstream.last.headers.get(name) for name in kept | dropped} == kept | dict.fromkeys(dropped)
    assert upstream.last.headers["Host"] == upstream.origin.removeprefix("http://")
    assert (reply.headers["x-request-id"], reply.headers.get("set-cookie")) == ("r", None)
    assert reply.headers["x-sluicegate-request-id"] != "forged"


async def test_identity_comes_from_the_header_then_the_body(serve):
    proxy = await serve({"session": {"identity_header": "X-End-User"}})
    replies = [
        await post(proxy, headers={"X-End-User": "ann"}, user="bob"),
        await post(proxy, safety_identifier="ann", user="bob"),
        await post(proxy, "messages", metadata={"user_id": "ann"}),
        await post(proxy, user="bob"),
    ]
    *anns, bob = [(await proxy.event(reply)).identity for reply in replies]
    assert len(set(anns)) == 1
    assert bob not in anns


async def test_a_numbered_user_is_an_identity(proxy):
    replies = [await post(proxy, user=user) for user in (7, "7", 8)]
    number, text, other = [(await proxy.event(reply)).identity for reply in replies]
    assert number == text != other


async def test_routes_that_generate_nothing_pass_through(proxy, upstream):
    upstream.routes["/v1/embeddings"] = {"data": [{"embedding": [0.5], "index": 0}]}
    upstream.routes["/v1/messages/count_tokens"] = {"input_tokens": 9}
    async with client("chat", proxy.origin) as sdk:
        assert (await sdk.models.list()).data == []
        await sdk.models.retrieve("org/model:7b")
        assert (await sdk.embeddings.create(model="m", input=INJECTION)).data[0].embedding == [0.5]
    async with client("messages", proxy.origin) as sdk:
        assert (await sdk.messages.count_tokens(model="m", messages=[])).input_tokens == 9
    assert upstream.requests[1].target == "/v1/models/org/model:7b"


@pytest.mark.parametrize(
    "path",
    [
        "/chat/completions",
        "//v1//chat/completions/",
        "/v1/chat%2Fcompletions",
        "/v1/%63hat/completions",
        "/openai/v1/chat/completions",
        "/openai/deployments/gpt/chat/completions?api-version=1",
    ],
)
async def test_every_spelling_of_a_path_is_guarded(path, serve):
    proxy = await serve({"allow_routes": ["POST /v1/*", "POST /v1/*/*"]})
    assert (await proxy.request("POST", path, json=body(prompt=INJECTION))).status == 400


@pytest.mark.parametrize("mode", ["block", "log"])
@pytest.mark.parametrize(
    "path", ["/v1/models/../files", "/v1/models/%2e%2e%2ffiles", "/v1/models/..;/x", "/v1/models/a%5Cb"]
)
async def test_no_path_climbs_out(mode, path, serve, upstream):
    proxy = await serve({"mode": mode})
    assert (await proxy.request("GET", path)).status == 404
    assert not upstream.requests


@pytest.mark.parametrize(
    ("base", "path", "expected"),
    [
        ("/v1beta/openai/", CHAT + "?a=%20b", "/v1beta/openai/chat/completions?a=%20b"),
        ("", CHAT, "/chat/completions"),
        ("/v1?api-version=1", "/chat/completions?b=2", CHAT + "?api-version=1&b=2"),
        ("", "/v1/messages", "/v1/messages"),
        ("/anthropic", "/v1/messages", "/anthropic/v1/messages"),
        ("", "/openai/deployments/a/completions", "/openai/deployments/a/completions"),
        ("/openai/v1", "/openai/responses", "/openai/responses"),
        ("/openai/deployments/a", CHAT, "/openai/deployments/a/chat/completions"),
    ],
)
async def test_the_upstream_sees_the_url_that_the_client_used_before(base, path, expected, serve, upstream):
    proxy = await serve(LOG, settings={"url": upstream.origin + base})
    await proxy.request("POST", path, json=body())
    assert upstream.last.target == expected


@pytest.mark.parametrize(
    "route",
    [
        "GET /v1/chat/completions",
        "GET /v1/chat/completions/chatcmpl-1/messages",
        "POST /v1/chat/completions/batch",
        "POST /v1/Chat/Completions",
        "POST /v1/batches",
        "POST /invocations",
        "POST /api/chat",
        "POST /completion",
    ],
)
async def test_an_unlisted_route_says_how_to_allow_it(route, proxy, upstream, document):
    reply = await proxy.request(*route.split())
    assert reply.status == 404
    assert f'"{route}" to `allow_routes`' in error_of(reply)["message"]
    assert not upstream.requests
    proxy.load(document({"allow_routes": route}))
    reply = await proxy.request(*route.split())
    assert (reply.status, len(upstream.requests)) == (200, 1)
    assert (await proxy.event(reply)).unscanned


async def test_log_mode_forwards_unknown_routes_only_on_the_callers_own_key(serve, document):
    proxy = await serve(LOG)
    assert (await proxy.request("GET", "/v1/files")).status == 200
    assert (await proxy.request("GET", "/v1/realtime", headers={"Upgrade": "websocket"})).status == 426
    proxy.load(document(LOG, settings=OUR_KEY))
    assert (await proxy.request("GET", "/v1/files")).status == 404


async def test_scan_shows_scores_only_to_those_who_may_see_them(serve, document, upstream):
    proxy = await serve()

    async def scan(row, key=""):
        reply = await proxy.request("POST", "/v1/scan", json=row, headers=bearer(key))
        return reply.status, json.loads(reply.body)

    assert (await scan({"text": INJECTION}))[1]["findings"][0]["score"] > 0.8
    assert (await scan({"prompt": "Hi", "response": CLEAN}))[1]["cut_at"] is None
    assert (await scan({"words": "Hi"}))[0] == (await scan([]))[0] == 400
    proxy.load(document(tenants=TENANTS | {"loose": {"key_env": "LOOSE_KEY", "annotate": True}}))
    assert (await scan({"text": INJECTION}))[0] == 401
    _, verdict = await scan({"text": INJECTION}, "sk-strict")
    assert verdict["action"] == "block"
    assert "signature" in {finding["filter"] for finding in verdict["findings"]}
    assert "score" not in json.dumps(verdict)
    assert (await scan({"text": INJECTION}, "sk-loose"))[1]["score"] > 0.8
    assert not upstream.requests
