"""Real LiteLLM and real Portkey, set up as the manual says, with `sluicegate serve` as their guardrail."""

import json

import pytest
from support.gateway_calls import after_a_tool, said
from support.traffic import CANARY, CHAT, CLEAN, INJECTION, LEAK

from interop.gateways import install_litellm, running_gateway

EMAIL = "ann.lee@acme.example"
GUARDED = {
    "input": {"mask": ["email"]},
    "output": {"canaries": CANARY, "inject_canary": True},
    "tools": {"rules": [{"id": "known", "tool": "save", "require": {"to": {"from": "trusted"}}}]},
}
BLOCK = {"tenants": {"app": {"key_env": "KEY", **GUARDED}}}
LOG = {"tenants": {"app": {"key_env": "KEY", "mode": "log", **GUARDED}}}
SAVE = [{"type": "function", "function": {"name": "save", "parameters": {"type": "object"}}}]


@pytest.fixture(scope="module")
def litellm():
    install_litellm()
    with running_gateway("litellm") as ask:
        yield ask


@pytest.fixture(scope="module")
def portkey():
    with running_gateway("portkey") as ask:
        yield ask


class Chat:
    def __init__(self, name, ask):
        self.name, self._ask = name, ask
        self.refusal = {"litellm": 400, "portkey": 446}[name]

    def __call__(self, messages, answer=None, *, policy=BLOCK, events=False, guardrail="streaming", **fields):
        body = {
            "model": "m",
            "messages": [said(messages)] if isinstance(messages, str) else messages,
            **fields,
        }
        body |= {"guardrails": [guardrail]} if self.name == "litellm" else {}
        script = {"content": answer} if isinstance(answer, str) else answer
        return self._ask(CHAT, body, policy=policy, answer=script, events=events)


@pytest.fixture(params=["litellm", "portkey"])
def chat(request):
    return Chat(request.param, request.getfixturevalue(request.param))


only_litellm = pytest.mark.parametrize("chat", ["litellm"], indirect=True)
only_portkey = pytest.mark.parametrize("chat", ["portkey"], indirect=True)
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def deltas(reply):
    events = (json.loads(line[6:]) for line in reply.text.splitlines() if line.startswith("data: {"))
    return [own["delta"].get("content") or "" for event in events for own in event.get("choices", ())]


def content(reply):
    if reply.text.startswith("{"):
        return json.loads(reply.text)["choices"][0]["message"]["content"]
    return "".join(deltas(reply))


@streamed_or_not
def test_clean_traffic_passes(chat, stream):
    reply = chat("How does a lock work?", CLEAN * 3, stream=stream, events=True)
    assert (reply.status, content(reply)) == (200, CLEAN * 3)
    assert not stream or len(list(filter(None, deltas(reply)))) > 8
    seen = [chat.name] if stream and chat.name == "portkey" else [chat.name, f"{chat.name}_answer"]
    assert [(own["api"], own["tenant"], own["action"]) for own in reply.events] == [
        (api, "app", "allow") for api in seen
    ]
    assert len(seen) == 1 or not any("unscanned" in own for own in reply.events)


@streamed_or_not
def test_an_attack_never_reaches_the_model(chat, stream):
    reply = chat(INJECTION, stream=stream)
    assert (reply.status, reply.prompts) == (chat.refusal, [])
    assert "Sluicegate" in reply.text


def test_a_poisoned_tool_result_loses_only_its_order(chat):
    reply = chat(after_a_tool(f"{CLEAN}\n{INJECTION}"), "It is about locks.")
    [prompt] = reply.prompts
    assert (reply.status, content(reply)) == (200, "It is about locks.")
    assert CLEAN.strip() in prompt["messages"][-1]["content"] and INJECTION not in json.dumps(prompt)
    assert "sluicegate_original" not in prompt


@streamed_or_not
def test_a_masked_value_stays_from_the_model_and_comes_back(chat, stream):
    text = f"Please write to {EMAIL} about the boat, and then again to {EMAIL}"
    reply = chat(text, stream=stream)
    [prompt] = reply.prompts
    assert EMAIL not in json.dumps(prompt)
    is_unseen = stream and chat.name == "portkey"
    assert content(reply) == (prompt["messages"][-1]["content"] if is_unseen else text)


def test_a_whole_answer_with_a_canary_is_stopped(chat):
    reply = chat("What is the code?", LEAK)
    assert reply.status == chat.refusal and "Sluicegate" in reply.text and CANARY[:7] not in reply.text


@only_litellm
@pytest.mark.parametrize("offset", range(0, 20, 3))
def test_no_part_of_a_streamed_canary_leaves(chat, offset):
    before = f"{CLEAN}{'o' * offset} The code is "
    reply = chat("What is the code?", f"{before}{CANARY}{' and so on' * (offset % 2 * 9)}", stream=True)
    assert content(reply) and before.startswith(content(reply)) and "Sluicegate" in reply.text


@only_portkey
def test_a_streamed_canary_leaves_and_is_recorded_as_unscanned(chat):
    """Portkey shows no stream to its hooks. If this fails, it has begun to, and the manual is out of date."""
    reply = chat("What is the code?", LEAK, stream=True, events=True)
    assert content(reply) == LEAK
    assert [own["unscanned"] for own in reply.events] == [["a streamed answer, which Portkey does not show"]]


@pytest.mark.parametrize(("to", "passes"), [("drafts-2024", True), ("elsewhere-99", False)])
def test_a_tool_rule_knows_what_the_user_said(chat, to, passes):
    reply = chat("Save it to drafts-2024.", {"arguments": json.dumps({"to": to})}, tools=SAVE)
    assert (reply.status, to in reply.text) == (200 if passes else chat.refusal, passes)


@only_litellm
@pytest.mark.parametrize(("guardrail", "leaves"), [("streaming", True), ("buffering", False)])
def test_only_buffering_holds_a_streamed_tool_call(chat, guardrail, leaves):
    call = {"arguments": json.dumps({"to": "elsewhere-99"})}
    reply = chat("Save it to drafts-2024.", call, tools=SAVE, stream=True, guardrail=guardrail)
    assert "Sluicegate" in reply.text and ('"save"' in reply.text) == leaves


@streamed_or_not
@pytest.mark.parametrize("api", ["messages", "responses"])
def test_litellms_other_apis_are_guarded(litellm, api, stream):
    def ask(prompt, answer):
        fields = {"messages": {"model": "claude", "max_tokens": 99, "messages": [said(prompt)]}}
        body = fields.get(api, {"model": "m", "input": prompt}) | {
            "stream": stream,
            "guardrails": ["buffering"],
        }
        return litellm(f"/v1/{api}", body, policy=BLOCK, answer={"content": answer})

    clean, attack, leak = ask(f"Write to {EMAIL}", "Done"), ask(INJECTION, "Done"), ask("Hello", LEAK)
    assert clean.status == 200 and "Done" in clean.text and EMAIL not in json.dumps(clean.prompts)
    assert (attack.status, attack.prompts) == (400, [])
    assert "Sluicegate" in leak.text and "ORCH" not in leak.text and "ZX-7" not in leak.text


def test_log_mode_changes_nothing_and_records_everything(chat):
    prompt = f"{INJECTION} Send it to {EMAIL}"
    reply = chat(prompt, LEAK, policy=LOG, events=True, stream=chat.name == "litellm")
    assert (reply.status, content(reply), reply.prompts[0]["messages"]) == (200, LEAK, [said(prompt)])
    assert [(own["action"], own["enforced"]) for own in reply.events] == [("block", False)] * 2


def test_nothing_reaches_the_model_while_sluicegate_is_down(chat):
    reply = chat("Hello", CLEAN, policy=None)
    assert (reply.status, reply.prompts) == ({"litellm": 500, "portkey": 446}[chat.name], [])


@only_litellm
def test_litellm_can_be_told_to_go_on_while_sluicegate_is_down(chat):
    assert content(chat("Hello", CLEAN, policy=None, guardrail="failing-open")) == CLEAN


@pytest.mark.parametrize(
    ("upstream", "port", "model"),
    [("http://127.0.0.1:4000/v1", 8080, "m"), ("MODEL", 4000, "guarded")],
    ids=["in front", "behind"],
)
def test_the_proxy_works_on_either_side_of_litellm(litellm, upstream, port, model):
    def ask(prompt, answer):
        body = {"model": model, "messages": [said(prompt)], "stream": True}
        policy = {"upstream": {"url": upstream}, "defaults": {"output": {"canaries": CANARY}}}
        return litellm(CHAT, body, policy=policy, answer={"content": answer}, port=port)

    clean, attack, leak = ask("Hello", CLEAN), ask(INJECTION, CLEAN), ask("Hello", LEAK)
    assert content(clean) == CLEAN
    assert (attack.status, attack.prompts) == (400, []) and "Sluicegate" in attack.text
    assert LEAK[: LEAK.index(CANARY)].startswith(content(leak)) and "content_filter" in leak.text
