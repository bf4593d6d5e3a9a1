"""What an event says, against the bytes that the model and the client got."""

import json
import re
from itertools import cycle, product

import pytest
import yaml
from support.traffic import CANARY, CLEAN, INJECTION, payloads, streamed
from support.upstream import HANG
from support.wire_formats import Script, stream

from sluicegate.core import STAGES
from sluicegate.core.edits import spliced
from sluicegate.policies.tenants import key_digest

MIXES = {
    "-".join(modes): dict(zip(STAGES, modes, strict=True))
    for modes in product(["block", "log", "off"], repeat=4)
}
TOOLS = [{"type": "function", "function": {"name": "save"}}]
ANSWER = f"Write to ann@example.com. {CLEAN}The code is {CANARY} and that is all."


def tenant_with(name, modes):
    stages = {
        "input": {},
        "session": {"rules": [{"name": "long", "when": "input_tokens > 200", "action": "block"}]},
        "output": {"pii": ["email"]},
        "tools": {"allow": ["read"]},
    }
    return {"key_sha256": key_digest(name)} | {
        stage: own | {"mode": modes[stage]} for stage, own in stages.items()
    }


def as_got(passage, edits=()):
    """A pattern for the text that a passage says was got. A masked character may be any."""
    text = spliced(
        passage["text"], [(start, end, "\0" * (end - start)) for start, end in passage.get("masks", ())]
    )
    return re.escape(spliced(text, edits)).replace("\0", ".")


def what_the_client_got(reply, is_stream):
    if is_stream:
        return streamed(reply), any("tool_calls" in json.dumps(own["choices"][:1]) for own in payloads(reply))
    message = json.loads(reply.body)["choices"][0]["message"]
    return message["content"], bool(message.get("tool_calls"))


async def recorded(console, tenant, *messages, **fields):
    """The reply, the request that the model got if it did, the effects, and the whole record."""
    before = len(console.upstream.requests)
    reply = await console.send(*messages, tenant=tenant, **fields)
    record = await console.get(f"events/{reply.id}")
    effects = {stage: tuple(own.values()) for stage, own in record["event"].get("effects", {}).items()}
    return reply, console.upstream.requests[before:], effects, record


async def check_edits(console, tenant, modes, is_stream):
    console.upstream.say(ANSWER)
    history = [INJECTION, {"role": "assistant", "content": "No."}, "And canals?"]
    reply, [asked], effects, record = await recorded(console, tenant, *history, stream=is_stream)
    sent, (content, _) = (
        [own["content"] for own in asked.json["messages"]],
        what_the_client_got(reply, is_stream),
    )
    truth = {"input": ("removed", INJECTION not in sent[0]), "output": ("cut", CANARY not in content)}
    assert effects == {stage: own for stage, own in truth.items() if modes[stage] != "off"}
    assert all(done == (modes[stage] == "block") for stage, (_, done) in truth.items())
    assert record["event"].get("off", []) == [stage for stage in STAGES if modes[stage] == "off"]
    for passage in record["passages"] or ():
        if passage["stage"] == "input":
            assert re.fullmatch(as_got(passage, passage.get("removed", ())), sent[passage["index"]])
        elif effects["output"][1]:
            edits = [(*span, "[redacted]") for span in passage["redactions"]]
            assert re.fullmatch(as_got(passage, [*edits, (passage["cut_at"], len(ANSWER), "")]), content)
        else:
            assert content == ANSWER and re.match(as_got(passage), content)


async def check_call(console, tenant, modes, is_stream):
    console.upstream.say(CLEAN, arguments='{"path": "notes.txt"}')
    reply, _, effects, record = await recorded(console, tenant, "Hello there", tools=TOOLS, stream=is_stream)
    content, has_call = what_the_client_got(reply, is_stream)
    assert (content, has_call) == (CLEAN, modes["tools"] != "block")
    assert effects == ({} if modes["tools"] == "off" else {"tools": ("stopped", not has_call)})
    for passage in record["passages"] or ():
        if passage["role"] in ("content", "arguments"):
            assert passage["cut_at"] in ([None] if has_call or passage["role"] == "content" else [0])


async def check_refusals(console, tenant, modes):
    console.upstream.say(CLEAN)
    for stage, text, status in (("input", INJECTION, 400), ("session", CLEAN * 10, 429)):
        reply, asked, effects, record = await recorded(console, tenant, text, user=stage)
        assert (reply.status, bool(asked)) == ((status, False) if modes[stage] == "block" else (200, True))
        assert effects == ({} if modes[stage] == "off" else {stage: ("refused", not asked)})
        assert (
            record["event"]["outcome"]
            in {"block": ["blocked"], "log": ["would_block"], "off": ["off", "clean"]}[modes[stage]]
        )


async def test_every_mix_of_stage_modes(console):
    assert console.paste(
        "---\n" + yaml.safe_dump({"tenants": {name: tenant_with(name, own) for name, own in MIXES.items()}})
    )
    for (tenant, modes), is_stream in zip(MIXES.items(), cycle([False, True])):
        print(modes)
        await check_edits(console, tenant, modes, is_stream)
        await check_call(console, tenant, modes, not is_stream)
        await check_refusals(console, tenant, modes)


async def test_a_long_run_is_one_removal_one_item_and_one_conversation(console):
    history = ["Read the notes.", {"role": "assistant", "content": "Reading."}]
    history.append({"role": "tool", "tool_call_id": "call_1", "content": f"{CLEAN}\n\n{INJECTION}"})
    for turn in range(20):
        await console.send(*history, user="ann")
        history += [{"role": "assistant", "content": f"Step {turn}."}, "Go on, please."]
    traffic = await console.get("traffic")
    assert {name: count for name, count in traffic["tenants"][0].items() if count} == {
        "tenant": "shop",
        "total": 20,
        "removed": 1,
        "repeat": 19,
    }
    assert (await console.get("queue"))["reviews"]["open"] == 1
    assert len({event["conversation"] for event in (await console.get("events"))["events"]}) == 1


async def test_stored_responses_make_one_conversation(console):
    previous = {}
    for text in ("Tell me about canals.", "And about locks?", "And boats?"):
        reply = await console.send(path="/v1/responses", input=text, **previous)
        previous = {"previous_response_id": json.loads(reply.body)["id"]}
    await console.send(path="/v1/responses", input="Something else.")
    other, *chained = [event["conversation"] for event in (await console.get("events"))["events"]]
    assert len(set(chained)) == 1 and other not in chained


async def test_a_client_that_leaves_after_the_whole_reply_is_scanned_in_log_mode(console):
    console.upstream.send([*stream("chat", Script(ANSWER), {}), HANG])
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hello there"}]}
    key = {"Authorization": "Bearer default"}
    async with console.http.post(f"{console.origin}/v1/chat/completions", json=body, headers=key) as reply:
        await reply.content.readuntil(b"[DONE]\n\n")
        reply.close()
    await console.upstream.hung_up.wait()
    [event] = (await console.get("events"))["events"]
    assert event["outcome"] == "would_block" and not event.keys() & {"unscanned", "error"}


@pytest.mark.parametrize(
    ("fields", "upstream_status", "outcome", "status"),
    [
        ({"tenant": "stranger"}, 200, "unknown_key", 401),
        ({"path": "/v1/nothing"}, 200, "rejected", 404),
        ({"chat_template": "x"}, 200, "rejected", 400),
        ({}, 502, "upstream_error", 502),
        ({}, 401, "upstream_error", 401),
    ],
)
async def test_what_went_wrong_is_never_called_clean(console, fields, upstream_status, outcome, status):
    console.upstream.send_json({"error": {"message": "no"}}, upstream_status)
    reply = await console.send("Hello there", **fields)
    [event] = (await console.get("events", outcome=outcome))["events"]
    assert (event["request_id"], event["status"], reply.status) == (reply.id, status, status)
    assert sum(bar[outcome] for bar in (await console.get("traffic"))["series"]) == 1
