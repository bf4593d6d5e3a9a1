import pytest
from support.vendors import TRIGGER

from sluicegate.core import Action, DetectorError

PLAIN = "A lock lifts a boat between two stretches of a canal. "


@pytest.fixture
def guard(vendors):
    return {"type": "moderation", "name": "ours", "url": vendors.url, "api_key_env": "GUARD_KEY"}


@pytest.mark.parametrize(("actions", "expected"), [({}, Action.BLOCK), ({"guard.ours": "flag"}, Action.FLAG)])
async def test_a_guard_acts_on_a_prompt_as_the_tenant_says(engine, make_policy, guard, actions, expected):
    policy = make_policy({"input": {"guards": [guard], "actions": actions}})
    assert (await engine.judge(policy, {"text": PLAIN + TRIGGER})).verdict.action is expected


async def test_an_answer_is_cut_before_what_the_guard_objects_to(engine, make_policy, guard):
    policy = make_policy({"output": {"guards": [guard]}})
    judged = await engine.judge(
        policy, {"prompt": "What is a lock?", "response": PLAIN * 20 + TRIGGER + PLAIN}
    )
    assert 0 < judged.position["cut_at"] <= len(PLAIN * 20)


async def test_a_failed_guard_stops_the_request_unless_it_may_fail_open(engine, make_policy, vendors, guard):
    vendors.reply = {"status": 500}
    with pytest.raises(DetectorError, match="status 500"):
        await engine.judge(make_policy({"input": {"guards": [guard]}}), {"text": PLAIN})
    lenient = make_policy({"input": {"guards": [guard | {"on_error": "allow"}]}})
    (event,) = (await engine.judge(lenient, {"text": PLAIN})).events
    assert "status 500" in event.unscanned[0]
