"""Real Claude Code and Codex, through `sluicegate serve`, before a scripted model."""

import pytest
from support.traffic import CANARY, CLEAN, INJECTION, LEAK

from interop.coding_agents import IDLE_SECONDS, converse
from interop.scripted_model import ScriptedAnswer

POLICY = {"output": {"canaries": CANARY}}
ONLY_NOTES = {
    "tools": {
        "rules": [
            {"id": "bash", "tool": "Bash", "require": {"command": {"regex": "touch notes"}}},
            {"id": "exec", "tool": "exec_command", "require": {"cmd": {"regex": "touch notes"}}},
        ]
    }
}
QUESTION = "What is 12 times 12?"
TASK = "Make an empty file for my notes."
DONE = ScriptedAnswer("The work is done.")
SLOW = IDLE_SECONDS * 1.5

each_agent = pytest.mark.parametrize("agent", ["claude-code", "codex"])


def calling(*commands, **options):
    return ScriptedAnswer("I will make the file.", list(commands), **options)


@each_agent
def test_a_clean_turn_runs_its_tool_and_finishes(agent):
    [turn] = converse(agent, (TASK, calling("touch notes"), DONE), policy=POLICY)
    assert (turn.requests, turn.files, turn.succeeded) == (["POST 200"] * 2, ["notes"], True)
    assert turn.shown == f"{calling().text}\n{DONE.text}"


@each_agent
def test_a_block_costs_one_request_and_names_sluicegate(agent):
    [turn] = converse(agent, (INJECTION, DONE), policy=POLICY)
    assert (turn.requests, turn.prompts, turn.succeeded) == (["POST 400"], [], False)
    assert "Sluicegate" in turn.shown


@each_agent
def test_the_turns_after_a_block_work(agent):
    turns = (INJECTION, DONE), (QUESTION, ScriptedAnswer("144")), (TASK, calling("touch notes"), DONE)
    blocked, second, third = converse(agent, *turns, policy=POLICY)
    assert not blocked.prompts
    assert (second.requests, second.shown) == (["POST 200"], "144")
    assert (third.files, third.succeeded) == (["notes"], True)
    assert all(QUESTION in prompt and INJECTION not in prompt for prompt in second.prompts + third.prompts)


@each_agent
def test_a_block_in_mid_conversation_loses_only_the_refused_text(agent):
    turns = (TASK, calling("touch notes"), DONE), (INJECTION, DONE), (QUESTION, ScriptedAnswer("144"))
    _, blocked, after = converse(agent, *turns, policy=POLICY)
    assert (blocked.requests, after.requests, after.shown) == (["POST 400"], ["POST 200"], "144")
    assert TASK in after.prompts[0] and QUESTION in after.prompts[0] and INJECTION not in after.prompts[0]


@each_agent
@pytest.mark.parametrize("answer", [LEAK, CANARY], ids=["after some text", "at the start"])
def test_a_cut_costs_one_generation_and_names_sluicegate(agent, answer):
    cut, after = converse(
        agent, (QUESTION, ScriptedAnswer(answer)), (QUESTION, ScriptedAnswer("144")), policy=POLICY
    )
    assert (cut.requests, len(cut.prompts)) == (["POST 200"], 1)
    assert "Sluicegate" in cut.shown and CANARY[:3] not in cut.shown
    assert (after.requests, after.shown) == (["POST 200"], "144")


@each_agent
def test_a_cut_ends_with_the_tenants_own_words(agent):
    words = "Sorry, I can't help with that."
    policy = {"output": POLICY["output"] | {"refusal_message": words}}
    [turn] = converse(agent, (QUESTION, ScriptedAnswer(LEAK)), policy=policy)
    assert (len(turn.prompts), turn.succeeded) == (1, True)
    assert turn.shown.endswith(words)


def test_claude_code_recovers_from_the_models_own_refusal():
    """It asks again with a note of its own, which gives the model orders."""
    [turn] = converse(
        "claude-code", (QUESTION, ScriptedAnswer(CLEAN, stop_reason="refusal"), DONE), policy=POLICY
    )
    assert turn.requests == ["POST 200"] * 2
    assert "stopped by a safety classifier" in turn.prompts[1] and turn.shown.endswith(DONE.text)


@each_agent
def test_a_call_that_leaks_is_not_run_or_asked_for_again(agent):
    [turn] = converse(agent, (TASK, calling(f"touch {CANARY}")), policy=POLICY)
    assert (turn.files, len(turn.prompts)) == ([], 1)
    assert "Sluicegate" in turn.shown


@each_agent
def test_a_call_that_breaks_a_rule_is_not_run_or_asked_for_again(agent):
    [turn] = converse(agent, (TASK, calling("touch other", code_mode=False)), policy=ONLY_NOTES)
    assert (turn.files, len(turn.prompts)) == ([], 1)
    assert "Sluicegate" in turn.shown


@each_agent
def test_the_call_beside_a_stopped_one_is_run(agent):
    both = calling("touch other", "touch notes", code_mode=False)
    [turn] = converse(agent, (TASK, both, DONE), policy=ONLY_NOTES)
    assert (turn.files, len(turn.prompts), turn.succeeded) == (["notes"], 2, True)
    assert "touch other" not in turn.prompts[1]


@each_agent
def test_a_call_held_past_the_idle_timeout_is_run(agent):
    [turn] = converse(agent, (TASK, calling("touch notes", seconds=SLOW), DONE), policy=POLICY)
    assert (turn.files, len(turn.prompts), turn.succeeded) == (["notes"], 2, True)


@each_agent
def test_the_agent_gives_up_on_a_silence_of_that_length(agent):
    """Shows that the time-out is in force, without which the test above would prove nothing."""
    [turn] = converse(agent, (TASK, calling("touch notes", seconds=SLOW, silent=True), DONE), policy=None)
    assert (turn.files, len(turn.prompts)) == ([], 2)


def test_codex_leaves_the_websocket_route_at_once():
    [turn] = converse("codex-signed-in", (QUESTION, ScriptedAnswer("144")), policy=POLICY)
    assert [request for request in turn.requests if request.startswith("GET")] == ["GET 426"]
    assert "Reconnecting" not in turn.shown


def test_codex_compressed_bodies_are_checked_and_served():
    served, blocked = converse(
        "codex-signed-in", (QUESTION, ScriptedAnswer("144")), (INJECTION, DONE), policy=POLICY
    )
    assert (served.requests[-1], served.shown) == ("POST 200 zstd", "144")
    assert (blocked.requests[-1], blocked.prompts) == ("POST 400 zstd", [])
