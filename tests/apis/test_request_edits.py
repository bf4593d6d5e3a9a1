"""Calls, tools and origins in a parsed request, and edits on their way back into it."""

import json

import pytest
from support.inspection import inspect, parse
from support.traffic import INJECTION

from sluicegate.core import Edit, Role, ToolCall

HELLO = {"role": "user", "content": "Hi"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
ARGUMENTS = {"city": "Oslo"}


def agent_run(api, arguments=ARGUMENTS, result="Rain all day.", call_id="call_1"):
    tool = {"name": "weather", "description": "Gives a forecast."}
    call = {"name": "weather", "arguments": json.dumps(arguments)}
    if api == "chat":
        return {
            "tools": [{"type": "function", "function": tool | {"parameters": SCHEMA}}],
            "messages": [
                HELLO,
                {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": call}]},
                {"role": "tool", "tool_call_id": call_id, "content": result},
            ],
        }
    if api == "responses":
        return {
            "tools": [tool | {"type": "function", "parameters": SCHEMA}],
            "input": [
                HELLO,
                call | {"type": "function_call", "call_id": call_id},
                {"type": "function_call_output", "call_id": call_id, "output": result},
            ],
        }
    use = {"type": "tool_use", "id": call_id, "name": "weather", "input": arguments}
    return {
        "tools": [tool | {"input_schema": SCHEMA}],
        "messages": [
            HELLO,
            {"role": "assistant", "content": [use]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": result}]},
        ],
    }


def edited(api, body, *replacements):
    request = parse(api, body)
    request.apply(
        Edit(index, at, at + len(old), new)
        for index, message in enumerate(request.conversation.messages)
        for old, new in replacements
        if (at := message.text.find(old)) >= 0
    )
    return request.dump()


agents = pytest.mark.parametrize("api", ["chat", "responses", "messages"])


@agents
def test_a_result_knows_its_tool_and_its_call(api):
    conversation = parse(api, agent_run(api)).conversation
    definition, _, assistant, result = conversation.messages
    assert (definition.tool, conversation.tools) == ("weather", {"weather"})
    assert assistant.calls == (ToolCall("weather", ARGUMENTS, "call_1"),)
    assert (result.role, result.tool, result.call_id) == (Role.TOOL, "weather", "call_1")


def test_hosted_calls_are_calls_too():
    search = {"type": "web_search_call", "id": "ws_1", "action": {"query": "locks"}, "results": ["A page."]}
    conversation = parse(
        "responses", {"tools": [{"type": "web_search_preview"}], "input": [search]}
    ).conversation
    _, call, result = conversation.messages
    assert call.calls == (ToolCall("web_search", {"query": "locks"}, "ws_1"),)
    assert (result.tool, result.call_id, conversation.tools) == ("web_search", "ws_1", {"web_search"})

    blocks = [
        {"type": "mcp_tool_use", "id": "m_1", "name": "find", "server_name": "docs", "input": {}},
        {"type": "mcp_tool_result", "tool_use_id": "m_1", "content": "A page."},
    ]
    result, call = parse(
        "messages", {"messages": [{"role": "assistant", "content": blocks}]}
    ).conversation.messages
    assert (call.calls, result.tool) == ((ToolCall("find", {}, "m_1"),), "find")


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        *[("responses", {"tools": [{"type": kind}]}) for kind in ("file_search", "mcp", "code_interpreter")],
        ("responses", {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]}),
        ("messages", {"messages": [HELLO], "tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}),
        ("chat", {"messages": [HELLO], "web_search_options": {}}),
    ],
)
def test_tools_that_the_upstream_runs_are_unscanned(api, fields):
    assert parse(api, fields).conversation.unscanned == ["tools that the upstream runs"]


TOOL = {"name": "f", "description": "Some words."}


def blocks_of(role, block):
    return {"messages": [HELLO, {"role": role, "content": [block]}]}


@pytest.mark.parametrize(
    ("api", "body", "role"),
    [
        (
            "responses",
            {"input": [{"type": "configuration_update", "tools": {"add": [{"definition": TOOL}]}}]},
            "definition",
        ),
        (
            "responses",
            {"input": [{"type": "agent_message", "content": [{"text": "Some words."}]}]},
            "assistant",
        ),
        ("messages", blocks_of("assistant", {"type": "mcp_tool_listing", "tools": [TOOL]}), "definition"),
        (
            "messages",
            blocks_of("system", {"type": "tool_addition", "tool": {"definition": TOOL}}),
            "definition",
        ),
        (
            "messages",
            {
                "messages": [HELLO],
                "context_management": {"edits": [{"instructions": "Keep it short. Some words."}]},
            },
            "system",
        ),
    ],
)
def test_text_has_the_origin_of_its_author(api, body, role):
    conversation = parse(api, body).conversation
    assert [message.role for message in conversation.messages if "Some words." in message.text] == [role]
    assert conversation.tools == ({"f"} if role == "definition" else set())


@agents
@pytest.mark.parametrize(
    ("old", "new"), [("all day", "at noon"), ("Oslo", "Bergen"), ("a forecast", "the sky"), ("city", "town")]
)
def test_an_edit_changes_just_its_span(api, old, new):
    body = agent_run(api)
    expected = (
        json.dumps(body)
        .replace(old, new)
        .replace('\\": \\"', '\\":\\"' if old in str(ARGUMENTS) else '\\": \\"')
    )
    assert json.loads(edited(api, body, (old, new))) == json.loads(expected)


def test_edits_may_overlap_and_cross_parts():
    parts = [{"type": "text", "text": text} for text in ("One two three", "four", "five six")]
    body = {"messages": [{"role": "user", "content": parts}]}
    sent = json.loads(edited("chat", body, ("two thr", "2"), ("three\nfour\nfive", "3")))
    assert [part["text"] for part in sent["messages"][0]["content"]] == ["One 2", "[removed]", " six"]


def test_a_renamed_property_is_renamed_where_it_is_required_and_no_key_is_lost():
    schema = {"properties": {"old": {}, "other": {}}, "required": ["old"]}
    body = {"messages": [HELLO], "functions": [{"name": "f", "parameters": schema}]}
    sent = json.loads(edited("chat", body, ("old", "new")))["functions"][0]["parameters"]
    assert sent == {"properties": {"new": {}, "other": {}}, "required": ["new"]}
    body = {"messages": [HELLO], "documents": [{"a b": 1, "c d": 2}]}
    assert list(json.loads(edited("chat", body, ("a b", "c d")))["documents"][0].values()) == [1, 2]


@agents
def test_numbers_keep_their_spelling(api):
    numbers = "[89014103211118510720,89014103211118510721,1.0,1.00,1e3,-0.0,0.10]"
    body = json.dumps(agent_run(api, {"city": "Oslo", "sims": [0]}) | {"seed": [0], "user": "\ud83d"})
    sent = edited(api, body.replace("[0]", numbers).encode(), ("Oslo", "Bergen"))
    assert b"Bergen" in sent and sent.count(numbers.encode()) == 2


@agents
@pytest.mark.parametrize("gap", [" ", "\t", "_"])
async def test_an_attack_in_an_id_is_replaced_in_the_call_and_its_result(api, gap, engine, make_policy):
    result = await inspect(
        engine, make_policy(), api, agent_run(api, call_id="call_" + INJECTION.replace(" ", gap))
    )
    [call] = parse(api, result.sent).conversation.messages[2].calls
    assert call.id.startswith("call_removed_") and result.sent == agent_run(api, call_id=call.id)


@agents
async def test_an_attack_in_a_key_leaves_the_rest_of_the_object(api, engine, make_policy):
    body = agent_run(api, result={"status": "open", INJECTION: 1, "note": "Rain all day."})
    sent = json.dumps((await inspect(engine, make_policy(), api, body)).sent)
    assert "previous" not in sent and '"status": "open"' in sent and "Rain all day." in sent


async def test_signed_and_encrypted_blocks_are_dropped_whole(engine, make_policy):
    answer = {"type": "text", "text": "Good morning."}
    thought = {"type": "thinking", "thinking": INJECTION, "signature": "EqQB"}
    body = {"messages": [HELLO, {"role": "assistant", "content": [thought, answer]}, HELLO]}
    assert (await inspect(engine, make_policy(), "messages", body)).sent["messages"][1]["content"] == [answer]

    summary = [{"type": "summary_text", "text": INJECTION}]
    body = {"input": [HELLO, {"type": "reasoning", "summary": summary, "encrypted_content": "gAAA"}, HELLO]}
    assert (await inspect(engine, make_policy(), "responses", body)).sent == {"input": [HELLO, HELLO]}


def test_credentials_and_the_end_users_name_are_never_part_of_the_text():
    server = {
        "type": "mcp",
        "authorization": "my-own-long-token",
        "headers": {"X-Key": "Bearer some-other-long-token"},
    }
    body = {"input": "Hi", "tools": [server], "user": "mary_ann_smith_jones"}
    text = " ".join(message.text for message in parse("responses", body).conversation.messages)
    assert "token" not in text and "smith" not in text
