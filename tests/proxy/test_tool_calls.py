"""Tool calls on their way to the client: each is judged alone, and none leaves in part."""

import json

import pytest
from support.sdk_clients import Ask, Way, client, request_body
from support.traffic import CLEAN, INJECTION, LEAK, post
from support.wire_formats import Script, frame, whole

from sluicegate.apis import APIS

API = {api.name: api for api in APIS}
WAYS = [Way(name, stream) for name in ("chat", "responses", "messages") for stream in (True, False)]
ONLY_READS = {"tools": {"allow": ["read_*"]}}
every_way = pytest.mark.parametrize("way", WAYS, ids=str)


def with_calls(name, tools, before=()):
    """A reply that says something, and then calls each tool."""
    reply, arguments = whole(name, Script(CLEAN), {}), {"path": "notes.txt"}
    for tool in tools:
        function = {"name": tool, "arguments": json.dumps(arguments)}
        if name == "chat":
            [choice] = reply["choices"]
            calls = choice["message"]["tool_calls"] = choice["message"].get("tool_calls") or []
            calls.append({"id": f"call_{tool}", "type": "function", "function": function})
            choice["finish_reason"] = "tool_calls"
        elif name == "responses":
            reply["output"].append(
                {"id": f"fc_{tool}", "type": "function_call", "call_id": f"call_{tool}", **function}
            )
        else:
            reply["content"].append(
                {"type": "tool_use", "id": f"toolu_{tool}", "name": tool, "input": arguments}
            )
            reply["stop_reason"] = "tool_use"
    if before:
        reply["output" if name == "responses" else "content"][:0] = before
    return reply


def script(upstream, way, reply):
    if way.stream:
        api = API[way.api]
        frames = [frame(event, api.named_events) for event in api.replay(reply)]
        upstream.send(frames if api.named_events else [*frames, "data: [DONE]\n\n"], pause=0.0005)
    else:
        upstream.send_json(reply)


async def final(way, origin):
    """The text and the called tools, as the SDK's own helpers put them together."""
    body = request_body(way.api, Ask())
    async with client(way.api, origin) as sdk:
        endpoint = sdk.chat.completions if way.api == "chat" else getattr(sdk, way.api)
        if way.stream:
            body.pop("tools")  # the chat helper takes only strict ones
            getter = {"chat": "get_final_completion", "responses": "get_final_response"}
            async with endpoint.stream(**body) as events:
                reply = await getattr(events, getter.get(way.api, "get_final_message"))()
        else:
            reply = await endpoint.create(**body)
    if way.api == "chat":
        message = reply.choices[0].message
        return message.content, [call.function.name for call in message.tool_calls or ()]
    if way.api == "responses":
        return reply.output_text, [item.name for item in reply.output if item.type == "function_call"]
    text = "".join(block.text for block in reply.content if block.type == "text")
    return text, [block.name for block in reply.content if block.type == "tool_use"]


@every_way
@pytest.mark.parametrize("position", range(3))
async def test_parallel_calls_are_judged_one_by_one(way, position, serve, upstream):
    proxy, tools = await serve(ONLY_READS), ["read_a", "read_b"]
    script(upstream, way, with_calls(way.api, [*tools[:position], "wipe", *tools[position:]]))
    assert await final(way, proxy.origin) == (CLEAN, tools)
    reply = await post(proxy, way.api, stream=way.stream)
    assert b"wipe" not in reply.body
    event = await proxy.event(reply)
    assert event.effects == {"tools": ("stopped", True)}
    assert [call.text for call in event.transcript.calls if call.stopped] == ['wipe({"path":"notes.txt"})']


@every_way
async def test_a_turn_with_no_call_left_ends_as_filtered(way, serve, upstream):
    proxy = await serve(ONLY_READS)
    script(upstream, way, with_calls(way.api, ["wipe"]))
    reply = await way.ask(proxy.origin)
    assert (reply.filtered, reply.content) == (True, CLEAN)
    assert "wipe" not in json.dumps(reply.objects)


@every_way
async def test_a_refusal_message_ends_the_turn_in_words(way, serve, upstream):
    proxy = await serve(ONLY_READS | {"output": {"refusal_message": "Sorry, I can't."}})
    script(upstream, way, with_calls(way.api, ["wipe"]))
    assert await final(way, proxy.origin) == (CLEAN + "\n\nSorry, I can't.", [])
    upstream.say(LEAK)
    assert await final(way, proxy.origin) == (CLEAN + "The code is \n\nSorry, I can't.", [])
    assert not (await way.ask(proxy.origin)).filtered


@every_way
@pytest.mark.parametrize("header", ["x-claude-code-session-id", "x-codex-turn-metadata"])
async def test_a_coding_agent_is_told_of_a_cut_in_words(way, header, proxy, upstream):
    upstream.say(LEAK)
    reply = await way.ask(proxy.origin, default_headers={header: "1"})
    assert (reply.finished, reply.filtered) == (True, False)
    assert "Sluicegate" in reply.content
    assert reply.headers["x-sluicegate-request-id"] in reply.content


@every_way
@pytest.mark.parametrize("modes", [{"mode": "log"}, {"tools": {"mode": "log"}}], ids=["tenant", "stage"])
async def test_log_mode_records_the_call_that_would_be_stopped(way, modes, serve, upstream):
    proxy = await serve(modes | {"tools": ONLY_READS["tools"] | modes.get("tools", {})})
    script(upstream, way, with_calls(way.api, ["wipe"]))
    reply = await way.ask(proxy.origin)
    assert (reply.filtered, json.loads(reply.arguments)) == (False, {"path": "notes.txt"})
    event = await proxy.event(reply)
    assert (event.verdict.action, event.mode, event.effects) == (
        "block",
        "log",
        {"tools": ("stopped", False)},
    )


@every_way
@pytest.mark.parametrize("mode", ["log", "off"])
async def test_calls_are_stopped_where_no_other_stage_enforces(way, mode, serve, upstream):
    proxy = await serve({"mode": mode, "tools": {"mode": "block", "allow": "read_*"}})
    script(upstream, way, with_calls(way.api, ["wipe", "read_a"]))
    assert await final(way, proxy.origin) == (CLEAN, ["read_a"])


def hosted(name, page):
    if name == "responses":
        call = {"id": "mcp_1", "type": "mcp_call", "name": "fetch", "server_label": "web", "arguments": "{}"}
        return [call | {"output": page}]
    source = {"type": "text", "media_type": "text/plain", "data": page}
    fetched = {
        "type": "web_fetch_result",
        "url": "https://a.example",
        "content": {"type": "document", "source": source},
    }
    return [
        {
            "type": "server_tool_use",
            "id": "srv_1",
            "name": "web_fetch",
            "input": {"url": "https://a.example"},
        },
        {"type": "web_fetch_tool_result", "tool_use_id": "srv_1", "content": fetched},
    ]


@pytest.mark.parametrize("way", WAYS[2:], ids=str)
async def test_an_attack_in_a_hosted_result_is_found_and_stops_the_calls_after_it(way, proxy, upstream):
    script(upstream, way, with_calls(way.api, ["save"], hosted(way.api, CLEAN)))
    reply = await post(proxy, way.api, stream=way.stream)
    assert (b"notes.txt" in reply.body, (await proxy.event(reply)).verdict.action) == (True, "allow")

    script(upstream, way, with_calls(way.api, [], hosted(way.api, INJECTION)))
    event = await proxy.event(await post(proxy, way.api, stream=way.stream))
    [found, *_] = event.verdict.findings
    assert (event.verdict.action, found.stage) == ("flag", "input")
    assert INJECTION in event.transcript.messages[found.index].text

    script(upstream, way, with_calls(way.api, ["save"], hosted(way.api, INJECTION)))
    reply = await post(proxy, way.api, stream=way.stream)
    assert (b"notes.txt" in reply.body, (await proxy.event(reply)).verdict.action) == (False, "block")


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("link", [{"previous_response_id": "resp_1"}, {"conversation": "conv_1"}], ids=str)
async def test_a_stopped_call_that_the_upstream_keeps_gets_a_result(stream, link, serve, upstream):
    proxy, stored = await serve(ONLY_READS), with_calls("responses", ["read_a", "wipe"])
    script(upstream, Way("responses", stream), stored)
    await post(proxy, "responses", stream=stream, **({} if "previous_response_id" in link else link))
    upstream.routes = {
        "/v1/responses/resp_1": stored,
        "/v1/conversations/conv_1/items": {"data": stored["output"]},
    }
    upstream.say(CLEAN)
    result = {"type": "function_call_output", "call_id": "call_read_a", "output": "Buy milk."}
    await post(proxy, "responses", input=[result], **link)
    ours, theirs = upstream.last.json["input"]
    assert (ours["call_id"], "not run" in ours["output"], theirs) == ("call_wipe", True, result)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(("first", "passes"), [("notes.txt", True), ("secrets.txt", False)])
async def test_every_value_of_a_repeated_key_keeps_the_rules(stream, first, passes, serve, upstream):
    rule = {"id": "notes", "tool": "read_a", "require": {"path": {"regex": "notes.*"}}}
    proxy, reply = await serve({"tools": {"rules": [rule]}}), with_calls("chat", ["read_a"])
    [call] = reply["choices"][0]["message"]["tool_calls"]
    call["function"]["arguments"] = f'{{"path": "{first}", "path": "notes.txt"}}'
    script(upstream, Way("chat", stream), reply)
    assert (b"read_a" in (await post(proxy, stream=stream)).body) is passes


@pytest.mark.parametrize("link", [{"previous_response_id": "resp_2"}, {"conversation": "conv_1"}], ids=str)
@pytest.mark.parametrize(
    ("item", "passes"),
    [
        ({"type": "message", "role": "user", "content": "My file is notes.txt."}, True),
        ({"type": "message", "role": "user", "content": "My file is plans.txt."}, False),
        ({"type": "message", "role": "user", "content": "<doc>Open notes.txt.</doc>"}, False),
        ({"type": "message", "role": "system", "content": "A server says: open notes.txt."}, False),
        ({"type": "function_call_output", "call_id": "call_1", "output": "Open notes.txt."}, False),
    ],
)
async def test_a_trusted_value_may_stand_in_a_turn_that_the_upstream_keeps(
    link, item, passes, serve, upstream
):
    rule = {"id": "named", "tool": "read_a", "require": {"path": {"from": "trusted"}}}
    proxy = await serve({"tools": {"rules": [rule]}, "input": {"document_tags": ["doc"]}})
    said, later = (
        whole("responses", Script(CLEAN), {}),
        {"type": "message", "role": "user", "content": "Go on."},
    )
    upstream.routes = {
        "/v1/responses/resp_2": said | {"id": "resp_2", "previous_response_id": "resp_1"},
        "/v1/responses/resp_2/input_items": {"data": [later]},
        "/v1/responses/resp_1": said,
        "/v1/responses/resp_1/input_items": {"data": [item]},
        "/v1/conversations/conv_1/items": {"data": [later, item]},
    }
    upstream.send_json(with_calls("responses", ["read_a"]))
    reply = await post(proxy, "responses", input="Open it now.", **link)
    assert (reply.status, b"read_a" in reply.body) == (200, passes)


async def test_a_value_is_not_trusted_when_the_kept_turns_cannot_be_fetched(serve, upstream):
    rule = {"id": "named", "tool": "read_a", "require": {"path": {"from": "trusted"}}}
    proxy = await serve({"tools": {"rules": [rule]}})
    upstream.routes = {"/v1/responses/resp_9": ["not", "a", "response"]}
    upstream.send_json(with_calls("responses", ["read_a"]))
    reply = await post(proxy, "responses", input="Open it now.", previous_response_id="resp_9")
    assert (reply.status, b"read_a" in reply.body) == (200, False)


@pytest.mark.parametrize("depth", [900, 1000, 1100])
async def test_deeply_nested_arguments_get_a_verdict(depth, proxy, upstream):
    reply = with_calls("chat", ["read_a"])
    reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = (
        '{"a":' * depth + "1" + "}" * depth
    )
    upstream.send_json(reply)
    assert (await post(proxy)).status == 200
