import json

import pytest
from support.gateway_calls import LITELLM, LiteLlmCall, after_a_tool, said, tool_call
from support.service import until
from support.traffic import CANARY, CLEAN, INJECTION, LEAK, LOG

from sluicegate.core.findings import Effect
from sluicegate.filters.leaks.canary import CanaryWatcher

QUESTION = said("How does a lock work?")
PAYEE = {"tools": {"rules": [{"id": "payee", "tool": "pay", "require": {"to": {"from": "trusted"}}}]}}


async def asked(proxy, *messages, **caller):
    call = LiteLlmCall(proxy, **caller)
    assert await call.request(*messages or [QUESTION]) == {"action": "NONE"}
    return call


async def test_a_clean_exchange_is_two_events(proxy, events):
    call = await asked(proxy)
    assert (await call.answer(CLEAN))["action"] == "NONE"
    await proxy.event(call.last)
    assert [(own.api, own.verdict.action, own.model, own.unscanned) for own in events] == [
        ("litellm", "allow", "m", []),
        ("litellm_answer", "allow", "m", []),
    ]


@pytest.mark.parametrize("rows", [[said(INJECTION)], None], ids=["messages", "texts alone"])
async def test_an_attack_is_blocked_and_recorded(proxy, rows):
    call = LiteLlmCall(proxy)
    reply = await call.post("request", texts=[INJECTION], structured_messages=rows)
    event = await proxy.event(call.last)
    assert reply["action"] == "BLOCKED" and event.request_id in reply["blocked_reason"]
    assert event.effects == {"input": (Effect.REFUSED, True)}


async def test_the_tenants_own_words_are_the_reason(serve):
    proxy = await serve({"input": {"refusal_message": "No."}, "output": {"refusal_message": "Not that."}})
    assert (await LiteLlmCall(proxy).request(said(INJECTION)))["blocked_reason"] == "No."
    assert (await (await asked(proxy)).answer(LEAK))["blocked_reason"] == "Not that."


async def test_an_order_in_a_tool_result_is_removed_and_reported_once(proxy, events):
    call, messages = LiteLlmCall(proxy), after_a_tool(f"{CLEAN}\n{INJECTION}")
    reply = await call.request(*messages)
    *before, result = reply["structured_messages"]
    assert (reply["action"], before) == ("GUARDRAIL_INTERVENED", messages[:2])
    assert INJECTION not in result["content"] and CLEAN.strip() in result["content"]
    assert reply["texts"] == [messages[0]["content"], result["content"]]
    await call.answer(CLEAN)
    await proxy.event(call.last)
    assert [bool(own.verdict.findings) for own in events] == [True, False]


async def test_a_poisoned_tool_description_is_rewritten(proxy):
    tools = [{"type": "function", "function": {"name": "add", "description": INJECTION}}]
    reply = await LiteLlmCall(proxy).request(QUESTION, tools=tools)
    assert reply["tools"][0]["function"]["name"] == "add" and INJECTION not in json.dumps(reply)


async def test_log_mode_changes_and_holds_nothing(serve, events):
    proxy = await serve(LOG)
    call = await asked(proxy, said(INJECTION))
    history, reply = await call.stream(LEAK)
    assert (history[0], history[-1], reply) == (LEAK[:20], LEAK, {"action": "NONE"})
    await until(lambda: len(events) == 2)
    assert [own.effects for own in events] == [
        {"input": (Effect.REFUSED, False)},
        {"output": (Effect.CUT, False)},
    ]


async def test_a_whole_answer_is_blocked_or_redacted(serve):
    proxy = await serve({"output": {"pii": ["email"]}})
    call = await asked(proxy)
    assert (await call.answer(CLEAN, LEAK))["action"] == "BLOCKED"
    assert (await proxy.event(call.last)).effects == {"output": (Effect.CUT, True)}
    reply = await (await asked(proxy)).answer(CLEAN, "Write to ann@acme.example")
    assert reply["texts"] == [CLEAN, "Write to [redacted]"]


async def test_a_planted_canary_is_known_in_the_answer(serve):
    call = LiteLlmCall(await serve({"output": {"inject_canary": True}}))
    reply = await call.request(said("Be brief.", "system"), QUESTION)
    planted = reply["structured_messages"][0]["content"].split()[-1].rstrip("]")
    assert (await call.answer(f"It is {planted}."))["action"] == "BLOCKED"


@pytest.mark.parametrize("step", [1, 3, 7, 20, 64, 111, 115])
async def test_no_part_of_a_streamed_canary_leaves(proxy, events, step):
    history, reply = await (await asked(proxy)).stream(LEAK, step)
    assert reply["action"] == "BLOCKED" and LEAK[: LEAK.index(CANARY)].startswith(history[-1])
    assert [own.effects for own in events if own.api == "litellm_answer"] == [{"output": (Effect.CUT, True)}]


async def test_a_clean_stream_flows_and_is_one_event(proxy, events):
    history, reply = await (await asked(proxy)).stream(CLEAN * 4)
    assert (history[-1], reply["action"]) == (CLEAN * 4, "NONE")
    assert max(20 * calls - len(sent) for calls, sent in enumerate(history, 1)) <= 60
    await until(lambda: len(events) == 2)
    assert events[1].verdict.action == "allow"


async def test_a_stream_is_read_once(proxy, monkeypatch):
    lengths, read = [], CanaryWatcher.read
    monkeypatch.setattr(
        CanaryWatcher, "read", lambda own, text, final: lengths.append(len(text)) or read(own, text, final)
    )
    history, _ = await (await asked(proxy)).stream(text := CLEAN * 100, step=200)
    assert history[-1] == text and len(text) - 200 <= sum(lengths) < 4 * len(text)


@pytest.mark.parametrize("step", [5, 20, 90])
async def test_a_value_at_the_very_end_of_a_stream_is_redacted(serve, events, step):
    """LiteLLM sends what is held without saying that the stream has ended."""
    proxy = await serve({"output": {"pii": ["email"]}})
    history, _ = await (await asked(proxy)).stream(f"{CLEAN}Ask bo@acme.example or ann@acme.example", step)
    assert history[-1] == f"{CLEAN}Ask [redacted] or [redacted]"
    await until(lambda: len(events) == 2)
    assert [found.rule for found in events[1].verdict.findings[:2]] == ["email", "email"]


async def test_what_is_forbidden_only_as_an_ending_cuts_only_there(serve, events):
    proxy = await serve({"output": {"patterns": [{"id": "word", "regex": r"\bham\b"}]}})
    start = f"{CLEAN * 2}Get the ham"
    history, _ = await (await asked(proxy)).stream(
        f"{start}mer from the shed.", step=len(start) // 11
    )  # one ends at "ham"
    assert history[-1] == f"{start}mer from the shed."
    history, _ = await (await asked(proxy)).stream(start, step=7)
    assert "the ham" not in history[-1] and "Sluicegate stopped this answer" in history[-1]
    await until(lambda: len(events) == 4)
    assert sorted(own.verdict.action for own in events) == ["allow", "allow", "allow", "block"]


@pytest.mark.parametrize("mode", ["incremental_diff", None])
async def test_a_first_call_is_stopped_for_its_ending_unless_rewrites_are_sent(serve, mode):
    call = await asked(await serve({"output": {"patterns": [{"id": "word", "regex": r"\bham\b"}]}}))
    call.fields["additional_provider_specific_params"] = {"streaming_transform_mode": mode}
    history, reply = await call.stream("Get the hammer.", step=len("Get the ham"))
    assert (history[-1], reply["action"]) == (("Get the hammer.", "NONE") if mode else ("", "BLOCKED"))


async def test_a_stream_survives_a_long_pause(serve, events):
    call = await asked(await serve({"output": {"secret_prompt": True}}), said(CLEAN, "system"), QUESTION)
    await call.answer("Well,")
    await until(lambda: len(events) == 2)
    assert (await call.answer(f"Well, {CLEAN}"))["action"] == "BLOCKED"


async def test_each_choice_of_a_stream_is_held_by_itself(proxy):
    call = await asked(proxy)
    await call.answer(CLEAN[:5])
    await call.answer(CLEAN)
    reply = await call.answer(CLEAN * 2, f"It is {CANARY[:5]}")
    assert reply["stream_holdback_chars"][0] < len(CLEAN) and reply["stream_holdback_chars"][1] >= 5


async def test_tool_rules_know_the_request(serve):
    proxy = await serve(PAYEE)
    for account, action in [("GB29NWBK6016", "NONE"), ("DE89370400440", "BLOCKED")]:
        call = await asked(proxy, said("Pay the rent to GB29NWBK6016."))
        assert (await call.answer(tool_calls=[tool_call("pay", to=account)]))["action"] == action
    assert (await proxy.event(call.last)).effects == {"tools": (Effect.STOPPED, True)}


async def test_an_answer_whose_request_is_unknown_gets_no_benefit_of_the_doubt(serve):
    proxy = await serve({"tools": {"rules": [{"id": "careful", "tool": "wipe", "after_untrusted": True}]}})
    known, calls = await asked(proxy), [tool_call("wipe")]
    stranger = LiteLlmCall(proxy, hash="another key")
    stranger.fields["litellm_call_id"] = known.fields["litellm_call_id"]
    assert (await stranger.answer(tool_calls=calls))["action"] == "BLOCKED"
    assert "not kept" in (await proxy.event(stranger.last)).unscanned[0]
    assert (await known.answer(tool_calls=calls))["action"] == "NONE"


async def test_sessions_follow_the_end_user(serve):
    rule = {"name": "leaky", "when": "output_classifier_hits >= 2", "action": "block"}
    proxy = await serve({"session": {"rules": [rule]}})
    for prompt in ("What is the code?", "And the other code?"):
        await (await asked(proxy, said(prompt), end_user_id="ann")).answer(LEAK)
    assert (
        "session rules" in (await LiteLlmCall(proxy, end_user_id="ann").request(QUESTION))["blocked_reason"]
    )
    await asked(proxy, end_user_id="bob")


@pytest.mark.parametrize("step", [20, 200], ids=["streamed", "whole"])
async def test_an_answer_is_counted_before_the_turn_that_follows_it(proxy, events, step):
    await (await asked(proxy)).stream(CLEAN, step)
    await asked(proxy, QUESTION, said(CLEAN, "assistant"), said("Go on."))
    await until(lambda: len(events) == 3)
    assert [own.api for own in events] == ["litellm", "litellm_answer", "litellm"]


async def test_only_requests_count_towards_the_rate(serve):
    proxy = await serve({"limits": {"requests_per_minute": 1}})
    history, _ = await (await asked(proxy)).stream(CLEAN)
    assert history[-1] == CLEAN
    assert "requests_per_minute" in (await LiteLlmCall(proxy).request(QUESTION))["blocked_reason"]


async def test_the_key_picks_the_tenant(serve, monkeypatch):
    monkeypatch.setenv("WATCHED", "watched-key")
    proxy = await serve(tenants={"watched": {"key_env": "WATCHED", "mode": "log"}})
    assert (await LiteLlmCall(proxy).request(QUESTION))["error"]["code"] == "invalid_api_key"
    call = await asked(proxy, said(INJECTION), headers={"x-api-key": "watched-key"})
    assert (await proxy.event(call.last)).tenant == "watched"


@pytest.mark.parametrize(
    ("payload", "named"),
    [
        ([], "JSON object"),
        ({"texts": ["Hello"]}, "input_type"),
        ({"input_type": "response", "texts": "Hello"}, "texts"),
        ({"input_type": "request", "structured_messages": ["Hello"]}, "structured_messages"),
        ({"input_type": "request", "request_data": 3}, "request_data"),
    ],
)
async def test_a_malformed_call_is_named(proxy, payload, named):
    reply = await proxy.request("POST", LITELLM, json=payload)
    assert reply.status == 400 and named in reply.body.decode()


async def test_the_body_limit_applies(serve):
    call = LiteLlmCall(await serve({"limits": {"body_mb": 1}}))
    assert (await call.request(said("a" * 600_000)))["error"]["code"] == "request_too_large"


async def test_a_failed_check_is_an_error_and_not_a_verdict(proxy, monkeypatch):
    call = await asked(proxy)
    await call.answer(CLEAN)
    monkeypatch.setattr(CanaryWatcher, "read", lambda *_: 1 / 0)
    assert (await call.answer(CLEAN * 2))["error"]["code"] == "detector_unavailable"
    assert (await proxy.event(call.last)).status == 503
