"""Each request goes to its model's server, and each key to its own."""

import json

import anthropic
import openai
import pytest
from support.redis_server import unused_port
from support.traffic import CLEAN, LEAK, LOG, body, error_of, finishes, post
from support.upstream import Upstream
from support.wire_formats import PATHS

from sluicegate.core import PolicyError

KEYS = {
    "MAIN": "main-7f3a9c1e5b2d8046",
    "OTHER": "other-c4e8a2f6b0d91357",
    "ANN": "ann-key",
    "BOB": "bob-key",
}
CALLER = {"authorization": "Bearer callers-own", "openai-project": "proj_1"}
ANN, BOB = ({"authorization": f"Bearer {name}-key"} for name in ("ann", "bob"))
TENANTS = {"ann": {"key_env": "ANN"}, "bob": {"key_env": "BOB"}}
MAIN, OTHER, PASS = {"api_key_env": "MAIN"}, {"api_key_env": "OTHER"}, {"pass_key": True}
ALLOWED = {"allow_routes": ["POST /v1/*", "POST /v1/*/*", "GET /v1/files/*"]}


@pytest.fixture
async def other():
    async with Upstream() as other:
        yield other


@pytest.fixture
def routed(serve, other, monkeypatch):
    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)

    async def start(main=MAIN, route=OTHER, defaults=None, more=(), **top):
        routes = [{"models": ["claude-*", "exact"], "url": other.url, **route}, *more]
        return await serve(defaults, settings={**main, "routes": routes}, **top)

    return start


def keys_seen(server):
    said = " ".join(value for request in server.requests for value in request.headers.values())
    return {name for name, key in (KEYS | {"CALLER": "callers-own"}).items() if key in said}


@pytest.mark.parametrize("api", PATHS)
@pytest.mark.parametrize("mode", ["block", "log", "off"])
async def test_the_first_match_wins_and_the_rest_go_to_url(routed, upstream, other, api, mode):
    proxy = await routed(defaults={"mode": mode}, more=[{"models": "claude-x", "url": upstream.url}])
    for model in ("claude-x", "exact", "exactly", "gpt"):
        assert (await post(proxy, api, headers=CALLER, model=model)).status == 200
    assert [request.json["model"] for request in other.requests] == ["claude-x", "exact"]
    assert [request.json["model"] for request in upstream.requests] == ["exactly", "gpt"]
    assert (keys_seen(upstream), keys_seen(other)) == ({"MAIN"}, {"OTHER"})


async def test_a_routes_answer_is_checked_and_its_key_is_not_quoted(routed, other):
    proxy = await routed()
    other.say(LEAK)
    assert finishes(await post(proxy, model="exact", stream=True)) == {0: "content_filter"}
    other.send_json({"error": {"message": f"Bad key {KEYS['OTHER']}"}}, 401)
    assert error_of(await post(proxy, model="exact"))["code"] == "withheld"


@pytest.mark.parametrize(
    ("main", "route", "top", "at_main", "at_other"),
    [
        ({}, {}, {}, {"CALLER"}, set()),
        ({}, OTHER, {}, {"CALLER"}, {"OTHER"}),
        (MAIN, {}, {}, {"MAIN"}, {"CALLER"}),
        ({"pass_key": False}, {}, {}, set(), {"CALLER"}),
        (MAIN, {"pass_key": False}, {}, {"MAIN"}, set()),
        (MAIN, {}, {"tenants": TENANTS}, {"MAIN"}, set()),
        ({}, {}, {"tenants": TENANTS}, {"ANN"}, set()),
        (MAIN, PASS, {"tenants": TENANTS}, {"MAIN"}, {"ANN"}),
    ],
)
async def test_who_gets_the_callers_key(routed, upstream, other, main, route, top, at_main, at_other):
    proxy, headers = await routed(main, route, **top), CALLER | (ANN if top else {})
    for model in ("gpt", "exact"):
        assert (await post(proxy, headers=headers, model=model)).status == 200
        await proxy.request("POST", "/v1/embeddings", json={"model": model}, headers=headers)
        await proxy.request("GET", f"/v1/models/{model}", headers=headers)
    await proxy.request("GET", "/v1/models", headers=headers)
    assert len(upstream.requests) == len(other.requests) == 4
    assert (keys_seen(upstream), keys_seen(other)) == (at_main, at_other)
    assert ("openai-project" in other.requests[0].headers) == bool(at_other & {"CALLER", "ANN"})


async def test_a_route_that_wants_the_withheld_key_says_what_to_set(routed, other):
    other.send_json({}, 401)
    reply = await post(await routed({}, {}), headers=CALLER, model="exact")
    assert (reply.status, error_of(reply)["code"]) == (401, "no_upstream_key")


async def test_a_key_that_could_be_for_either_server_goes_to_neither(routed, upstream, other):
    proxy = await routed({}, PASS, LOG)
    listed = await proxy.request("GET", "/v1/models", headers=CALLER)
    assert [model["id"] for model in json.loads(listed.body)["data"]] == ["exact"]
    for method, path in [("GET", "/v1/responses/resp_9"), ("GET", "/v1/files"), ("POST", "/v1/messages")]:
        reply = await proxy.request(method, path, data=b"{", headers=CALLER)
        assert error_of(reply)["code"] == "ambiguous_upstream"
    assert upstream.requests == other.requests == []
    for path in ("/v1/files", "/v1/models"):
        await proxy.request("GET", path, headers=CALLER | {"x-sluicegate-model": "exact"})
    assert (len(upstream.requests), len(other.requests)) == (0, 2)


@pytest.mark.parametrize("top", [{}, {"tenants": TENANTS}])
@pytest.mark.parametrize("mode", ["block", "log", "off"])
@pytest.mark.parametrize("stream", [False, True])
async def test_a_stored_response_goes_back_to_its_server(routed, upstream, other, top, mode, stream):
    proxy = await routed(defaults={"mode": mode}, **top)
    made = await post(proxy, "responses", headers=ANN, model="exact", stream=stream)
    name = made.body.partition(b'"resp_')[2].partition(b'"')[0].decode()
    path = f"/v1/responses/resp_{name}"
    for method, target in [
        ("GET", path),
        ("GET", f"{path}/input_items"),
        ("POST", f"{path}/cancel"),
        ("DELETE", path),
    ]:
        other.requests.clear()
        assert (await proxy.request(method, target, headers=ANN)).status == 200
        assert (other.requests[0].method, other.requests[0].target) == (method, target)
    for model in ("exact", "unrouted", None):
        await post(proxy, "responses", headers=ANN, model=model, previous_response_id=f"resp_{name}")
        assert other.last.json["model"] == model
    assert upstream.requests == []
    assert (await proxy.request("GET", path, headers=BOB)).status == (404 if top else 200)


async def test_history_on_one_server_is_not_continued_with_a_routes_model(routed, other):
    proxy = await routed()
    name = json.loads((await post(proxy, "responses", model="gpt")).body)["id"]
    reply = await post(proxy, "responses", model="exact", previous_response_id=name)
    assert (reply.status, error_of(reply)["code"], other.requests) == (400, "stored_elsewhere", [])
    # The two scripted servers make the same id.
    await post(proxy, "responses", model="exact")
    assert (await post(proxy, "responses", model="exact", previous_response_id=name)).status == 200


async def test_what_a_passed_route_made_is_found_again(routed, upstream, other):
    proxy = await routed(defaults=ALLOWED)
    other.routes["/v1/files"] = {"id": "file_1"}
    await proxy.request("POST", "/v1/files", data=b"text", headers={"x-sluicegate-model": "exact"})
    await proxy.request("GET", "/v1/files/file_1")
    await proxy.request("POST", "/v1/batches", json={"input_file_id": "file_1"})
    form = b'--b\r\nContent-Disposition: form-data; name="model"\r\n\r\nexact\r\n--b--\r\n'
    multipart = {"content-type": "multipart/form-data; boundary=b"}
    await proxy.request("POST", "/v1/audio/transcriptions", data=form, headers=multipart)
    await proxy.request("POST", "/openai/deployments/exact/chat/completions", json=body(model="gpt"))
    assert (len(upstream.requests), len(other.requests)) == (0, 5)


async def test_log_mode_routes_what_it_cannot_read_and_still_guards_a_routes_key(routed, upstream, other):
    proxy = await routed({}, defaults=LOG, tenants=TENANTS)
    twice = b'{"model": "exact", "input": "", "input": "", "previous_response_id": "resp_of_bob"}'
    assert (await proxy.request("POST", "/v1/responses", data=twice, headers=ANN)).status == 400
    reply = await proxy.request("POST", "/v1/batches", json={"model": "exact"}, headers=ANN)
    assert error_of(reply)["code"] == "unknown_route"
    assert upstream.requests == other.requests == []
    proxy = await routed({}, defaults=LOG)
    await proxy.request("POST", "/v1/responses", data=twice)
    assert other.last.body == twice


async def test_both_sdks_list_every_servers_models(routed, upstream, other):
    down = {"models": ["local", "local-*"], "url": f"http://127.0.0.1:{unused_port()}/v1"}
    proxy = await routed(more=[down])
    upstream.routes["/v1/models"] = {"data": [{"id": "gpt", "owned_by": "us"}, {"id": "claude-shadowed"}]}
    other.routes["/v1/models"] = {
        "data": [{"id": "claude-1"}, {"id": "unrouted"}],
        "has_more": True,
        "last_id": "x",
    }
    async with (
        openai.AsyncOpenAI(base_url=proxy.url, api_key="k", _strict_response_validation=True) as first,
        anthropic.AsyncAnthropic(base_url=proxy.origin, api_key="k") as second,
    ):
        for client in (first, second):
            assert [model.id async for model in client.models.list()] == ["gpt", "claude-1", "local"]
    assert other.last.target == "/v1/models?after_id=x"
    reply = await proxy.request("GET", "/v1/models", headers={"x-goog-api-key": "callers-own"})
    assert reply.headers["x-sluicegate-unlisted"] == "routes[1]"
    assert other.last.headers["x-api-key"] == KEYS["OTHER"]
    assert (keys_seen(upstream), keys_seen(other)) == ({"MAIN"}, {"OTHER"})


async def test_with_no_model_to_list_the_failure_is_passed_on(routed, upstream, other):
    proxy = await routed({}, OTHER | {"models": "claude-*"})
    upstream.send_json({"error": {"message": CLEAN}}, 401)
    reply = await proxy.request("GET", "/v1/models", headers=CALLER)
    assert (reply.status, error_of(reply)["message"]) == (401, CLEAN)


async def test_a_routes_key_is_not_spent_for_strangers(routed):
    assert (await post(await routed({}, loopback=False), model="exact")).status == 401


async def test_a_route_inherits_only_the_timeouts(routed):
    main = MAIN | {"idle_timeout": 5, "connect_timeout": 6, "proxy": "http://127.0.0.1:1", "allow_ids": "*"}
    [route] = (await routed(main, {"connect_timeout": 7})).policies.defaults.upstream.routes
    assert (route.idle_timeout, route.connect_timeout) == (5, 7)
    assert (route.api_key_env, route.proxy, route.allow_ids) == (None, None, ())


@pytest.mark.parametrize(
    ("route", "said"),
    [
        ({"api_key_env": "ABSENT"}, r"policy.yaml:\d+: .*ABSENT"),
        ({"models": []}, "models"),
        ({"model": "x"}, "did you mean 'models'"),
        ({"routes": []}, "unknown key 'routes'"),
        (OTHER | PASS, "not both"),
    ],
)
async def test_a_mistake_in_a_route_is_named(routed, route, said):
    with pytest.raises(PolicyError, match=said):
        await routed(route=route)
