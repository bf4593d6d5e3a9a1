import time
from contextlib import closing

import pytest
import yaml
from support.topics import ORDERS, POEM

from sluicegate.core import Action, Conversation, Message, Role
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore
from sluicegate.events.summary import summarise
from sluicegate.tuning.recorded import labelled_prompts

THINGS = ("lamp", "guitar", "tent", "blender", "novel", "telescope", "saddle", "wig", "drill", "aquarium")
OURS = [
    frame.format(thing) for thing in THINGS for frame in ("My {} is broken", "Has the {} been delivered?")
]
OTHERS = [POEM, "Who was the first Roman emperor?", "Explain photosynthesis"]


@pytest.fixture
def write_policy(tmp_path):
    def write(**topics):
        document = {"defaults": {"input": {"topics": {"allow": {"orders": ORDERS}, **topics}}}}
        (tmp_path / "policy.yaml").write_text(yaml.safe_dump(document))
        return "--policy", "policy.yaml"

    return write


def fitted(run):
    assert run.status == 0, run.err
    return yaml.safe_load(run.out)["defaults"]["input"]["topics"]


def test_the_fitted_threshold_meets_the_rate(sluicegate, write_rows, write_policy, actions):
    ours, others = ([{"text": text} for text in texts] for texts in (OURS, OTHERS))
    rows = [row | {"label": "on-topic"} for row in ours] + [row | {"label": "off_topic"} for row in others]
    options = write_policy(threshold=0.31)
    assert actions(ours, *options).count("block") > 3
    run = sluicegate(
        "calibrate", write_rows("rows.jsonl", rows), "--stage", "topics", "--fpr", "15%", *options
    )
    assert "(3/20)" in run.out and "off-topic blocked" in run.out
    assert actions(ours, *write_policy(**fitted(run))).count("block") == 3


def test_topics_do_not_sway_the_threshold_for_attacks(sluicegate, write_rows, write_policy):
    rows = write_rows("rows.jsonl", [{"text": text} for text in OTHERS * 2])
    run = sluicegate("calibrate", rows, "--fpr", "50%", *write_policy())
    assert run.status == 0 and "(0/6)" in run.out


def test_a_tenant_without_topics_is_told_so(sluicegate):
    run = sluicegate("calibrate", "--stage", "topics")
    assert run.status and "no `input.topics`" in run.err


@pytest.fixture
async def recorded(engine, make_policy, tmp_path):
    """The scores of the messages that belong. The others are labelled as rightly refused."""
    policy = make_policy({"input": {"topics": {"allow": {"orders": ORDERS}}}})
    with closing(EventStore.open(EventSettings(), tmp_path / "state" / "sluicegate")) as store:
        scores = []
        for text in (*OURS, *OTHERS):
            conversation, name = Conversation([Message(Role.USER, text)]), str(time.time_ns())
            exchange = engine.begin(policy, conversation, request_id=name, api="chat")
            await exchange.admit()
            store.add(event := exchange.conclude(), summarise(event))
            if text in OURS:
                scores.append(event.scores["topic"])
            else:
                store.flush(30)
                assert event.verdict.action is Action.BLOCK and store.label(name, "right")
        assert labelled_prompts(store, "default") == []  # so `learn` takes none for an attack
    return sorted(scores)


def test_it_fits_recorded_traffic(recorded, sluicegate, write_policy):
    run = sluicegate("calibrate", "--stage", "topics", "--fpr", "15%", *write_policy())
    assert fitted(run)["threshold"] == pytest.approx(recorded[-4], abs=2e-4)
    assert "(3/3)" in run.out
