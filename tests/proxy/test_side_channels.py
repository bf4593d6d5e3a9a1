"""Secrets outside an answer's own text, and text that must not be edited."""

import base64
import json

import pytest
from support.gates import random_key
from support.sdk_clients import APIS, Way
from support.traffic import CANARY, CLEAN, post
from support.wire_formats import DONE, Script, chunk, deltas, frame, stream, whole

TOKEN = "sk-ant-api03-" + random_key(60)
EMAIL = "maria.keller@northfield-mail.org"
both_ways = pytest.mark.parametrize("streaming", [True, False], ids=["stream", "whole"])


def entry(token, *others):
    top = [{"token": other, "logprob": -9.0, "bytes": list(other.encode())} for other in (token, *others)]
    return top[0] | {"top_logprobs": top}


def with_logprobs(name, streaming, hidden):
    """A harmless answer whose runners-up are the `hidden` tokens."""
    entries = [entry("word ", other) for other in hidden]
    text = "word " * len(hidden)
    if name == "responses":
        reply = whole(name, Script(text), {})
        if not streaming:
            reply["output"][0]["content"][0]["logprobs"] = entries
            return [json.dumps(reply)]
        pending = iter(entries)
        return [
            own.replace('"logprobs": []', f'"logprobs": [{json.dumps(next(pending))}]')
            if "text.delta" in own
            else own
            for own in stream(name, Script(["word "] * len(hidden)), {})
        ]

    def choice(own, said):
        if name == "chat":
            return {
                "index": 0,
                "delta" if streaming else "message": {"content": said},
                "logprobs": {"content": own},
            }
        top = [{other["token"]: -1 for other in each["top_logprobs"]} for each in own]
        return {
            "index": 0,
            "text": said,
            "logprobs": {"tokens": [each["token"] for each in own], "top_logprobs": top},
        }

    if not streaming:
        return [json.dumps({"choices": [choice(entries, text) | {"finish_reason": "stop"}]})]
    return [*({"choices": [choice([own], "word ")]} for own in entries), DONE]


@both_ways
@pytest.mark.parametrize("api", ["chat", "completions", "responses"])
@pytest.mark.parametrize("hidden", [[CANARY], deltas(CANARY), deltas(TOKEN)], ids=["whole", "spelt", "token"])
async def test_runners_up_are_read_for_secrets(api, streaming, hidden, proxy, upstream):
    kind = "text/event-stream" if streaming else "application/json"
    upstream.send(steps := with_logprobs(api, streaming, deltas(CLEAN)), kind)
    sent = "".join(frame(step) if isinstance(step, dict) else step for step in steps)
    assert (await post(proxy, api, stream=streaming)).body == sent.encode()
    upstream.send(with_logprobs(api, streaming, [" so ", *hidden, " it is"]), kind, pause=0.0002)
    reply = await post(proxy, api, stream=streaming)
    assert b"content_filter" in reply.body
    assert not any(json.dumps(piece).encode() in reply.body for piece in hidden)


async def test_a_whole_responses_chosen_tokens_are_read(proxy, upstream):
    reply = whole("responses", Script(CLEAN), {})
    reply["output"][0]["content"][0]["logprobs"] = [entry(token) for token in deltas(CANARY)]
    upstream.send_json(reply)
    body = (await post(proxy, "responses")).body
    assert b"content_filter" in body and b"ORCH" not in body


@both_ways
@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    "secret", [TOKEN, base64.b64encode(CANARY.encode()).decode()], ids=["token", "canary"]
)
@pytest.mark.parametrize("place", ['"trace_id": "{}"', '"usage": {{"note": "{}"}}', '"{}": 1', None])
async def test_a_secret_in_an_id_a_key_or_a_header_cuts(api, streaming, secret, place, proxy, upstream):
    said = "".join(stream(api, Script(CLEAN), {})) if streaming else json.dumps(whole(api, Script(CLEAN), {}))
    said = said.replace('"model": "m"', f'"model": "m", {place.format(secret)}') if place else said
    headers = {} if place else {"x-debug": secret}
    upstream.send([said], "text/event-stream" if streaming else "application/json", headers=headers)
    reply = await post(proxy, api, stream=streaming)
    assert secret[4:-4] not in reply.body.decode() + str(reply.headers)
    assert (await proxy.event(reply)).effects["output"] == ("cut", True)


@both_ways
async def test_a_stored_prompts_credential_is_withheld_from_the_echo(streaming, proxy, upstream):
    tool = {"type": "mcp", "server_label": "crm", "headers": {"Authorization": f"Bearer {TOKEN}"}}
    stored = {"instructions": f"Be brief. The key is {TOKEN} for lookups.", "tools": [tool]}
    if streaming:
        upstream.send(stream("responses", Script(CLEAN), stored))
    else:
        upstream.send_json(whole("responses", Script(CLEAN), stored))
    reply = await Way("responses", streaming).ask(proxy.origin)
    response = reply.objects[-1].get("response", reply.objects[-1])
    assert (reply.content, response["instructions"]) == (
        CLEAN,
        "Be brief. The key is [redacted] for lookups.",
    )
    assert TOKEN[-20:] not in json.dumps(reply.objects)
    # A caller that sent them has them back as they were.
    assert (await post(proxy, "responses", stream=streaming, **stored)).body.count(TOKEN.encode()) >= 2


@both_ways
async def test_signed_thinking_is_dropped_whole_rather_than_edited(streaming, serve, upstream):
    proxy = await serve({"output": {"pii": ["email"]}})
    upstream.say(CLEAN, reasoning=f"I could write to {EMAIL} about it.", pause=0.0002)
    reply = await Way("messages", streaming).ask(proxy.origin)
    assert (reply.content, reply.reasoning, reply.filtered) == (CLEAN, "", False)
    assert "signature" not in json.dumps(reply.objects)
    assert {event["index"] for event in reply.objects if "index" in event} <= {0}
    upstream.say(CLEAN, reasoning="I could write to them about it.")
    reply = await Way("messages", streaming).ask(proxy.origin)
    assert reply.reasoning == "I could write to them about it."
    assert "EqQBCgIYAh" in json.dumps(reply.objects)


async def test_a_gateways_signature_goes_with_the_reasoning_that_was_redacted(serve, upstream):
    proxy = await serve({"output": {"pii": ["email"]}})
    details = [{"text": f"Write to {EMAIL} now, and be brief about it."}, {"signature": "EqQBCgIYAh" * 9}]
    thoughts = [chunk({"reasoning_details": [{"type": "reasoning.text", **own}]}) for own in details]
    upstream.send([*thoughts, chunk({"content": CLEAN}), chunk(finish="stop"), DONE])
    body = (await post(proxy, stream=True)).body
    assert b"[redacted]" in body and b"EqQB" not in body
