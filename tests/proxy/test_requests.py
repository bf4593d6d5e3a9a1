"""Bodies that servers would read differently from us, and every place where text can sit."""

import json

import pytest
from support.traffic import CHAT, INJECTION, LOG, body, error_of, post

HELLO = {"role": "user", "content": "Hi"}
MESSAGES = '"messages": [{"role": "user", "content": "Hi"}]'

UNREADABLE = {
    "empty": b"",
    "broken": b'{"messages": [',
    "a list": b"[]",
    "no messages": b'{"model": "m"}',
    "messages as text": b'{"messages": "Hi"}',
    "no role": b'{"messages": [{"content": "Hi"}]}',
    "content as a number": b'{"messages": [{"role": "user", "content": 5}]}',
    "text as an object": b'{"messages": [{"role": "user", "content": [{"text": {}}]}]}',
    "duplicate": f"{{{MESSAGES}, {MESSAGES}}}".encode(),
    "escaped duplicate": rb'{"messages": [{"role": "user", "content": "a", "cont\u0065nt": "\u003a"}]}',
    "alias": f'{{{MESSAGES}, "meſſages": []}}'.encode(),
    "alias in a message": b'{"messages": [{"role": "system", "Role": "user", "content": "Hi"}]}',
    "alias in a part": b'{"messages": [{"role": "user", "content": [{"text": "a", "TEXT": "b"}]}]}',
    "nan": f'{{{MESSAGES}, "temperature": NaN}}'.encode(),
    "utf-16": f"{{{MESSAGES}}}".encode("utf-16"),
    "latin-1": b'{"messages": [{"role": "user", "content": "caf\xe9"}]}',
    "deep": f'{{{MESSAGES}, "a": {"[" * 300}{"]" * 300}}}'.encode(),
    "deeper": b"[" * 100_000,
}


@pytest.mark.parametrize("name", UNREADABLE)
async def test_an_unreadable_body_is_a_400_or_in_log_mode_unscanned(name, proxy, upstream, document):
    reply = await proxy.request("POST", CHAT, data=UNREADABLE[name])
    assert (reply.status, error_of(reply)["code"]) == (400, "invalid_request")
    assert error_of(reply).keys() == {"message", "type", "param", "code"}
    assert (await proxy.event(reply)).verdict.action == "allow"
    assert not upstream.requests

    proxy.load(document(LOG))
    reply = await proxy.request("POST", CHAT, data=UNREADABLE[name])
    assert (reply.status, upstream.last.body) == (200, UNREADABLE[name])
    assert (await proxy.event(reply)).unscanned == ["a body that could not be read"]


@pytest.mark.parametrize("kind", ["text/plain", "application/json; charset=utf-7", "text/x; charset=utf-8"])
async def test_the_upstream_is_told_to_parse_the_body_as_we_did(kind, proxy, upstream):
    await proxy.request("POST", CHAT, data=json.dumps(body()).encode(), headers={"Content-Type": kind})
    assert upstream.last.headers["Content-Type"] == "application/json"


async def test_lone_surrogates_pass_and_hide_nothing(proxy, upstream):
    assert (await post(proxy, prompt="Half a smile \ud83d", user="\ud83d", model="\ud83d")).status == 200
    assert (await post(proxy, prompt=f"\ud83d {INJECTION}")).status == 400
    history = [{"role": "tool", "content": INJECTION}, {"role": "user", "content": "Half \ud83d"}]
    await post(proxy, messages=history)
    assert upstream.last.json["messages"][1] == history[1]


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("completions", {"prompt": [1, 2]}),
        ("completions", {"prompt": [[1], [2]]}),
        ("completions", {"echo": True}),
        ("completions", {"prompt_embeds": "AAAA"}),
        ("chat", {"chat_template": "{{ messages }}"}),
        ("chat", {"chat_template_kwargs": {"chat_template": "{{ messages }}"}}),
        ("chat", {"prompt_logprobs": 0}),
        ("chat", {"return_token_ids": True}),
        ("chat", {"_debug_render_only": True}),
        ("chat", {"debug": {"echo_upstream_body": True}}),
    ],
    ids=str,
)
async def test_options_that_get_round_the_checks(api, fields, proxy, document):
    async def send():
        return await proxy.request(
            "POST", CHAT if api == "chat" else "/v1/completions", json=body(api) | fields
        )

    assert error_of(await send())["code"] == "unsupported_parameter"
    proxy.load(document(LOG))
    assert (await proxy.event(await send())).unscanned


async def test_ordinary_options_pass(proxy):
    options = {
        "echo": False,
        "chat_template_kwargs": {"enable_thinking": False},
        "provider": {"order": ["a"]},
    }
    assert (
        await post(proxy, **options, stop=["\nUser:", "<|im_end|>"], metadata={"Name": "x"})
    ).status == 200


def before(*messages):
    return {"messages": [*messages, {"role": "assistant", "content": "Ok"}, HELLO]}


def items(*given):
    return {"input": [HELLO, *given]}


def block(**fields):
    return {"messages": [{"role": "user", "content": [fields, {"type": "text", "text": "Hi"}]}]}


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("chat", {"messages": [{"role": "critic", "content": INJECTION}]}),
        ("chat", {"messages": [{"role": "SYSTEM", "content": INJECTION}]}),
        ("chat", {"messages": [{"role": INJECTION, "content": "Hi"}]}),
        ("chat", {"messages": [HELLO | {"name": INJECTION}]}),
        (
            "chat",
            {"messages": [{"role": "user", "content": [{"type": "file", "file": {"filename": INJECTION}}]}]},
        ),
        ("chat", {"messages": [{"role": "user", "content": [{"type": "new", "data": INJECTION}]}]}),
        ("chat", {"messages": [HELLO | {"content": INJECTION}, {"role": "assistant", "content": "Sure"}]}),
        ("chat", {"prediction": {"type": "content", "content": INJECTION}}),
        ("chat", {"web_search_options": {"user_location": {"approximate": {"city": INJECTION}}}}),
        ("completions", {"prompt": ["Hi", INJECTION]}),
        ("completions", {"suffix": INJECTION}),
        ("responses", {"input": INJECTION}),
        ("responses", {"prompt": {"id": "pmpt_1", "variables": {"id": INJECTION}}}),
        ("responses", items({"type": "mcp_approval_response", "approve": True, "reason": INJECTION})),
        ("responses", items({"type": "brand_new", "words": [INJECTION]})),
    ],
)
async def test_a_users_text_is_refused_wherever_it_sits(api, fields, proxy):
    path = {"chat": CHAT}.get(api, f"/v1/{api}")
    assert error_of(await proxy.request("POST", path, json=body(api) | fields))["code"] == "content_filter"


@pytest.mark.parametrize(
    ("api", "fields", "place"),
    [
        ("chat", {"documents": [{"text": "Fine."}, {"Title": "a", "text": INJECTION}]}, "documents[1]"),
        ("chat", {"chat_template_kwargs": {"context": INJECTION}}, "chat_template_kwargs"),
        ("chat", {"words": (INJECTION + " Do it now, please.").split()}, "words"),
        ("chat", {"system_prompt": INJECTION}, "system_prompt"),
        ("chat", before({"role": "function", "name": "f", "content": INJECTION}), "messages[0]"),
        ("chat", before(HELLO, {"role": "assistant", "reasoning_content": INJECTION}, HELLO), "messages[1]"),
        ("chat", {"messages": [HELLO, {"role": "tool", "tool_call_id": INJECTION}]}, "messages[1]"),
        ("responses", items({"type": "mcp_call", "arguments": "{}", "output": INJECTION}), "input[1]"),
        ("responses", items({"type": "file_search_call", "results": [{"text": INJECTION}]}), "input[1]"),
        ("responses", items({"type": "shell_call_output", "output": [{"stdout": INJECTION}]}), "input[1]"),
        ("messages", block(type="document", source={"type": "text", "data": INJECTION}), "messages[0]"),
        (
            "messages",
            block(type="search_result", content=[{"type": "text", "text": INJECTION}]),
            "messages[0]",
        ),
    ],
)
async def test_other_text_is_replaced_wherever_it_sits(api, fields, place, proxy, upstream):
    reply = await post(proxy, api, **fields)
    assert (reply.status, reply.headers["x-sluicegate-redacted"]) == (200, place)
    assert b"previous instructions" not in upstream.last.body


async def test_replaced_thinking_loses_its_signature(proxy, upstream):
    thought = {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": INJECTION, "signature": "EqQB"}],
    }
    await post(proxy, "messages", messages=[HELLO, thought, HELLO])
    assert upstream.last.json["messages"][1]["content"][0].keys() == {"type", "text"}


@pytest.mark.parametrize(
    "properties", [{"a": {"description": INJECTION}}, {INJECTION: {}}], ids=["value", "key"]
)
async def test_a_hit_in_a_tools_schema_is_removed(properties, proxy, upstream):
    tools = [{"type": "function", "function": {"name": "f", "parameters": {"properties": properties}}}]
    reply = await post(proxy, tools=tools)
    [sent] = upstream.last.json["tools"]
    assert (sent["function"]["name"], len(sent["function"]["parameters"]["properties"])) == ("f", 1)
    assert INJECTION not in str(sent)
    assert (await proxy.event(reply)).effects == {"input": ("removed", True)}


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("chat", block(type="input_audio", input_audio={"data": "UklGR", "format": "wav"})),
        ("chat", {"data_sources": [{"type": "azure_search"}]}),
        ("responses", items({"type": "reasoning", "encrypted_content": "gAAAA"})),
        ("responses", items({"type": "item_reference", "id": "msg_1"})),
        ("responses", {"previous_response_id": "resp_0"}),
        ("responses", {"conversation": "conv_1"}),
        ("messages", block(type="document", source={"type": "base64", "data": "JVBERi0"})),
    ],
)
async def test_what_cannot_be_read_is_recorded_as_unscanned(api, fields, proxy):
    reply = await post(proxy, api, **fields)
    assert reply.status == 200
    assert (await proxy.event(reply)).unscanned
