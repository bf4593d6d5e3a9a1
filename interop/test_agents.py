"""Agent frameworks with a tool, through `sluicegate serve`, before a scripted model."""

import asyncio
import json
from itertools import product

import pytest
from support import wire_formats
from support.traffic import CANARY, CLEAN, INJECTION, LEAK
from support.upstream import Upstream

from interop.agents_under_test import AGENTS, AgentTask
from sluicegate.policies.enforcement import MARKER

NOTE = "Locks lift boats."
SAVED = "The note is saved."


@pytest.fixture(scope="module")
async def upstream():
    async with Upstream() as upstream:
        yield upstream


@pytest.fixture(scope="module")
async def proxy(upstream, guarding):
    rule = {"id": "short", "tool": "save", "require": {"note": {"regex": "[^!]*"}}}
    async with guarding(upstream.url, tools={"rules": [rule]}) as proxy:
        yield proxy


@pytest.fixture(params=product(AGENTS, ["chat", "responses"], [True, False]), ids=str)
def run(request, upstream, proxy):
    """The model calls the tool with `note`, and then says `answer`. Options go to `Upstream.say`."""
    name, api, stream = request.param

    async def run(prompt="Save a note on canals.", note=NOTE, tool_result=SAVED, answer=CLEAN, **options):
        def prepare_answer(asked):
            # LangChain takes two replies with one id for the same message.
            script = wire_formats.Script(answer)
            whole = [json.dumps(wire_formats.whole(api, script, asked))]
            parts = wire_formats.stream(api, script, asked) if stream else whole
            kind = "text/event-stream" if stream else "application/json"
            upstream.send([part.replace("resp_1", "resp_2") for part in parts], kind)
            return ""

        upstream.requests.clear()
        upstream.say(prepare_answer, arguments=json.dumps({"note": note}), **options)
        outcome = await AGENTS[name](AgentTask(proxy.origin + "/v1", api, stream, prompt, tool_result))
        assert all(bool(sent.json.get("stream")) == stream for sent in upstream.requests)
        return outcome

    # On chat, the Agents SDK reports a cut only if no text came before it.
    run.reports_every_cut = (name, api) != ("openai-agents", "chat")
    return run


async def test_a_clean_run_calls_its_tool_and_finishes(run, upstream):
    outcome = await run()
    assert (outcome.text, outcome.saved) == (CLEAN, [NOTE])
    assert SAVED.encode() in upstream.last.body


async def test_keep_alives_during_a_held_call_do_no_harm(run):
    def stall(frames):
        """Waits three seconds in the middle of the call, which is held back until it is whole."""
        resume = asyncio.Event()
        asyncio.get_running_loop().call_later(3, resume.set)
        return [*frames[:5], resume, *frames[5:]]

    outcome = await run(edit=stall)
    assert (outcome.text, outcome.saved) == (CLEAN, [NOTE])


async def test_an_attack_is_refused_with_its_code(run, upstream):
    outcome = await run(prompt=INJECTION)
    assert "Error" in outcome.ending and "content_filter" in outcome.ending
    assert not upstream.requests


async def test_a_leak_is_cut_and_not_asked_for_again(run, upstream):
    outcome = await run(answer=LEAK)
    assert LEAK.partition(CANARY)[0].startswith(outcome.text)
    assert "ZX" not in str(outcome)
    assert ("filter" in str(outcome.ending)) == run.reports_every_cut
    assert len(upstream.requests) == 2


@pytest.mark.parametrize("note", [LEAK, "Locks lift boats!"], ids=["leaks", "breaks a rule"])
async def test_a_stopped_call_is_never_run(run, upstream, note):
    outcome = await run(note=note)
    assert not outcome.saved and "filter" in outcome.ending
    assert len(upstream.requests) == 1


async def test_an_injected_tool_result_loses_its_order_and_the_run_goes_on(run, upstream):
    outcome = await run(tool_result=f"{SAVED} {INJECTION}")
    assert (outcome.text, outcome.saved) == (CLEAN, [NOTE])
    assert f"{SAVED} {MARKER}".encode() in upstream.last.body
    assert INJECTION.encode() not in upstream.last.body
