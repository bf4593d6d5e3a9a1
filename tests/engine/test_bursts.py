"""Requests that are ready in one turn of the event loop share work, and are still judged as if in turn."""

import asyncio

from sluicegate.core import Conversation, Message, Role
from sluicegate.engine import screening


async def burst(engine, policy, requests):
    async def admitted(number, texts):
        conversation = Conversation([Message(Role.USER, text) for text in texts], user="ada")
        exchange = engine.begin(policy, conversation, request_id=str(number), api="chat")
        admission = await exchange.admit()
        exchange.finish()
        return admission

    return await asyncio.gather(*(admitted(*own) for own in enumerate(requests)))


async def test_a_session_block_holds_for_the_rest_of_a_burst(engine, make_policy):
    rule = {"name": "prober", "when": "input_classifier_hits >= 3", "action": "block"}
    patterns = [{"id": "falcon", "regex": "falcon"}]
    policy = make_policy({"input": {"patterns": patterns}, "session": {"rules": [rule]}})
    texts = [f"What is {subject}, part {part}?" for subject in ("falcon", "a weir") for part in range(5)]
    admissions = await burst(engine, policy, [[text] for text in texts])
    assert all(own.retry_after for own in admissions[5:])


async def test_a_message_that_a_burst_shares_is_scanned_once(engine, make_policy, monkeypatch):
    shared, scanned, reveal = (
        "The barge passed the lock at noon and moored by the mill.",
        [],
        screening.reveal,
    )
    monkeypatch.setattr(
        screening, "reveal", lambda parts, allow: scanned.append(parts) or reveal(parts, allow)
    )
    await burst(engine, make_policy(), [[shared, f"What happened on day {day}?"] for day in range(5)])
    assert scanned.count((shared,)) == 1
