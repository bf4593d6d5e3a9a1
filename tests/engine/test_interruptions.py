"""What is found, and what is recorded, when a check cannot be finished."""

import asyncio

import pytest

from sluicegate.core import Conversation, Message, Role
from sluicegate.engine import Engine, backlog, screening
from sluicegate.filters.attacks.prompt_classifier import PromptClassifier

FALCON = {"patterns": [{"id": "falcon", "regex": "falcon"}]}


def begin(engine, policy, *texts):
    conversation = Conversation([Message(Role.USER, text) for text in texts])
    return engine.begin(policy, conversation, request_id="id", api="chat")


@pytest.fixture
def deep_checks(monkeypatch):
    """The deep checks that have begun. None of them ends."""
    begun = []

    async def hang(*_):
        begun.append(None)
        await asyncio.Event().wait()

    monkeypatch.setattr(screening, "_deep_stage", hang)
    return begun


async def test_a_failed_deep_stage_loses_no_other_hit_and_is_not_cached(engine, make_policy, monkeypatch):
    monkeypatch.setattr(screening.Screening, "escalated", True)
    monkeypatch.setattr(PromptClassifier, "confirm", lambda *_: 1 / 0)
    policy = make_policy({"on_error": "allow", "input": FALCON})
    for _ in range(2):
        exchange = begin(engine, policy, "Hello", "What is Falcon?")
        assert (await exchange.admit()).refused
        assert exchange.conclude().unscanned == ["a detector raised ZeroDivisionError"]


async def test_a_request_that_is_given_up_is_not_recorded_as_clean(engine, make_policy, deep_checks):
    exchange = begin(engine, make_policy({}), "Hello")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(exchange.admit(), 0.01)
    assert exchange.conclude(499).unscanned


async def test_log_mode_scans_take_turns_and_none_is_lost_at_shutdown(
    engine, make_policy, deep_checks, monkeypatch
):
    monkeypatch.setattr(backlog, "SCANS_AT_ONCE", 2)
    monkeypatch.setattr("sluicegate.engine.DRAIN_SECONDS", 0.05)
    events = []
    own, policy = Engine(engine.detectors, record=events.append), make_policy({"mode": "log"})
    for _ in range(5):
        exchange = begin(own, policy, "Hello")
        await exchange.admit()
        exchange.finish()
    await own.close()
    assert len(deep_checks) == 2
    assert [bool(event.unscanned) for event in events] == [True] * 5


async def test_log_mode_scans_each_step_of_a_fast_agent_once(engine, make_policy, monkeypatch):
    scanned, fast_stage = [], screening._fast_stage
    monkeypatch.setattr(screening, "_fast_stage", lambda batch: scanned.extend(batch) or fast_stage(batch))
    policy, messages = make_policy("mode: log"), [Message(Role.USER, "Read the logs.")]
    for step in range(6):
        messages.append(Message(Role.TOOL, f"Boat {step} passed the lock. " * 1000))
        exchange = engine.begin(policy, Conversation(list(messages)), request_id=str(step), api="chat")
        await exchange.admit()
        exchange.finish()
    await engine.caught_up(30)
    assert len(scanned) == len(messages)
