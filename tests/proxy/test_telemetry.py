"""What the log line and the span say of the caller, the model and its reply."""

import json

import aiohttp
import pytest
import yaml
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.service import running_service, until
from support.traffic import CANARY, CHAT, INJECTION, body, post
from support.upstream import serving
from support.wire_formats import PATHS, Script, whole

from sluicegate.events import genai

TRACED = {"events": {"tracing": {"endpoint": "http://127.0.0.1:1/v1/traces"}}}


@pytest.mark.parametrize(
    ("trusted", "forwarded", "client"),
    [
        ([], ["203.0.113.7"], "127.0.0.1"),
        ("10.0.0.0/8", ["203.0.113.7"], "127.0.0.1"),
        ("127.0.0.1", [], "127.0.0.1"),
        ("127.0.0.1", ["198.51.100.1, 203.0.113.7"], "203.0.113.7"),
        (["127.0.0.0/8", "10.0.0.0/8"], ["198.51.100.1", "203.0.113.7:4711,::ffff:10.1.1.1"], "203.0.113.7"),
        ("127.0.0.1", ["[2001:DB8::1%words]:443"], "2001:db8::1"),
        ("127.0.0.1", ["203.0.113.7, unknown"], "127.0.0.1"),
    ],
)
async def test_only_a_trusted_proxy_names_the_client(serve, trusted, forwarded, client):
    proxy = await serve(server={"trusted_proxies": trusted})
    reply = await post(proxy, headers=[("x-forwarded-for", value) for value in forwarded])
    assert (await proxy.event(reply)).client == client


@pytest.mark.parametrize("api", PATHS)
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("mode", ["block", "log"])
async def test_a_span_has_what_the_reply_said_of_itself(serve, api, stream, mode):
    proxy = await serve({"mode": mode}, **TRACED)
    asked = {"stream": stream, "stream_options": {"include_usage": True}}
    found = genai.attributes(await proxy.event(await post(proxy, api, **asked)))
    expected = whole(api, Script("Hello there, how can I help you today?"), body(api))
    usage = {} if stream and api == "completions" else expected["usage"]  # that script streams none
    assert found.get("gen_ai.usage.input_tokens") == usage.get("prompt_tokens", usage.get("input_tokens"))
    assert found.get("gen_ai.usage.output_tokens") == usage.get(
        "completion_tokens", usage.get("output_tokens")
    )
    assert (found["gen_ai.response.id"], found["gen_ai.response.model"]) == (
        expected["id"],
        expected["model"],
    )
    assert found["gen_ai.response.finish_reasons"] == ["end_turn" if api == "messages" else "stop"]


async def test_cached_input_counts_and_a_leak_in_a_name_is_left_out(serve, upstream):
    proxy = await serve(**TRACED)
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    upstream.send_json(whole("messages", Script("Hi"), {}) | {"usage": usage, "id": CANARY})
    found = genai.attributes(await proxy.event(await post(proxy, "messages")))
    assert found["gen_ai.usage.input_tokens"] == 321
    assert CANARY not in str(found)


async def test_a_service_logs_and_exports_them(upstream, tmp_path):
    spans = []

    async def collect(request):
        exported = ExportTraceServiceRequest.FromString(await request.read())
        spans.extend(exported.resource_spans[0].scope_spans[0].spans)
        return web.Response()

    app = web.Application()
    app.router.add_post("/", collect)
    async with serving(app) as collector, aiohttp.ClientSession() as http:
        policy = {"upstream": {"url": upstream.url}, "events": {"tracing": {"endpoint": collector}}}
        (tmp_path / "policy.yaml").write_text(yaml.safe_dump(policy))
        async with running_service(tmp_path, "--policy", tmp_path / "policy.yaml") as service:
            for prompt in (None, INJECTION, None):
                (await http.post(service.origin + CHAT, json=body(prompt=prompt, model="m-1"))).close()
                upstream.send_json({}, 429)
            await until(lambda: len(spans) == service.log.count('"decision"') == 3)
    lines = [json.loads(line) for line in service.log.splitlines() if '"decision"' in line]
    assert {(line["model"], line["client"]) for line in lines} == {("m-1", "127.0.0.1")}
    assert {(span.name, span.kind) for span in spans} == {("chat m-1", spans[0].SPAN_KIND_CLIENT)}
    texts = [{own.key: own.value.string_value for own in span.attributes} for span in spans]
    assert [own.get("error.type") for own in texts] == [None, None, "429"]
    assert (texts[0]["gen_ai.provider.name"], texts[0]["client.address"]) == ("openai", "127.0.0.1")
