import re
import time
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from sluicegate.core import Action, Finding, Verdict
from sluicegate.events.record import Event
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore
from sluicegate.events.summary import summarise
from sluicegate.tuning.known import known_examples
from sluicegate.tuning.thresholds import LOWEST_THRESHOLD, STEPS, ScoreSample


@pytest.fixture
def record(tmp_path):
    """Stores one exchange for each score, with its label if it has one."""

    def record(scores, stage="input", labels=(), tenant="shop", at=None):
        with closing(EventStore.open(EventSettings(), tmp_path / "state" / "sluicegate")) as store:
            names = [f"{time.time_ns()}-{number}" for number in range(len(scores))]
            for name, score in zip(names, scores, strict=True):
                hit = Finding("classifier", "attack", score, action=Action.FLAG, stage=stage)
                verdict = Verdict.of([hit] if score >= 0.5 else [], score)
                event = Event(
                    name, at or time.time(), tenant, "who", "chat", None, "log", verdict, False, 200
                )
                event.scores = {stage: score}
                store.add(event, summarise(event))
            store.flush(30)
            for name, label in zip(names, labels, strict=False):
                assert store.label(name, label)

    return record


def block_threshold(run, stage="input"):
    assert run.status == 0, run.err
    return yaml.safe_load(run.out)["tenants"]["shop"][stage]["thresholds"]["block"]


@given(st.lists(st.sampled_from([0, 3000, 5500, 5501, 9000, STEPS]), min_size=1), st.floats(0.01, 0.99))
def test_the_threshold_is_the_lowest_that_meets_the_rate_whatever_the_ties(scores, fpr):
    sample = ScoreSample(np.sort(scores), np.array([]), np.array([]))
    threshold = sample.threshold(fpr)
    assert sample.false_alarms(threshold).value <= fpr + 1e-6
    assert threshold == LOWEST_THRESHOLD or sample.false_alarms(threshold - 1 / STEPS).value > fpr


@pytest.mark.parametrize("fpr", [0.05, 0.2])
def test_the_pasted_policy_blocks_exactly_what_was_promised(sluicegate, write_rows, actions, fpr):
    # Attacks that are called benign spread the scores over the whole scale, in both roles.
    rows = [example.row for example in known_examples()[::12]]
    run = sluicegate("calibrate", write_rows("rows.jsonl", rows), "--tenant", "shop", "--fpr", fpr)
    Path("pasted.yaml").write_text(run.out)
    promised = int(re.search(r"fitted .*?\((\d+)/", run.out)[1])
    assert actions(rows, "--policy", "pasted.yaml", "--tenant", "shop").count("block") == promised
    assert 0 < promised <= fpr * len(rows)


def test_answers_are_calibrated_too(sluicegate, write_rows, actions):
    rows = [{"prompt": "Count.", "response": f"The next number is {number}."} for number in range(30)]
    run = sluicegate("calibrate", write_rows("rows.jsonl", rows), "--stage", "output", "--fpr", "10%")
    Path("pasted.yaml").write_text(run.out)
    assert "lowest threshold" in run.out
    assert "block" not in actions(rows, "--policy", "pasted.yaml")


def test_confirmed_attacks_do_not_count_as_false_alarms(sluicegate, record):
    record([0.99] * 20 + [0.7, 0.65, 0.6, 0.55] + [0.1] * 296, labels=["right"] * 20 + ["wrong"] * 4)
    record([0.9] * 50, tenant="other")
    run = sluicegate("calibrate", "--tenant", "shop", "--fpr", "0.01")
    assert block_threshold(run) == 0.5501
    assert "1.00% (3/300)" in run.out and "0.21% to 2.89%" in run.out and "(20/20)" in run.out
    assert "no label" not in run.out


def test_unlabelled_hits_count_as_benign_and_it_says_so(sluicegate, record):
    record([0.97] * 5 + [0.1] * 295)
    run = sluicegate("calibrate", "--tenant", "shop", "--fpr", "0.01")
    assert block_threshold(run) == 0.9701
    assert "5 flagged exchanges with no label" in run.out


def test_traffic_from_before_the_head_is_left_out(sluicegate, record):
    record([0.9] * 30, at=time.time() - 3600)
    Path("head.npz").touch()
    Path("policy.yaml").write_text("tenants: {shop: {input: {head: head.npz}}}")
    record([0.4] * 30, at=time.time() + 1)
    command = "calibrate", "--policy", "policy.yaml", "--tenant", "shop", "--fpr", "0.1"
    assert block_threshold(sluicegate(*command)) == 0.4001
    assert block_threshold(sluicegate(*command, "--since", "2020-01-01")) == 0.9001


def test_too_little_data_gives_no_threshold(sluicegate, record):
    record([0.1] * 400)
    run = sluicegate("calibrate", "--tenant", "shop", "--fpr", "0.001")
    assert (run.status, run.out) == (1, "")
    assert "needs 3,000 benign rows, and there are 400" in run.err and "--fpr 0.01" in run.err


@pytest.mark.parametrize(("stage", "score"), [("input", 1.0), ("output", 0.85)])
def test_a_rate_that_no_threshold_is_known_to_meet_is_refused(sluicegate, record, stage, score):
    record([score] * 10 + [0.1] * 20, stage)
    run = sluicegate("calibrate", "--tenant", "shop", "--fpr", "0.1", "--stage", stage)
    assert (run.status, run.out) == (1, "")
    assert "no threshold meets" in run.err


def test_a_tenants_name_stays_text(sluicegate, record):
    name = "<script>&\nmode: off"
    record([0.1] * 30, tenant=name)
    run = sluicegate("calibrate", "--tenant", name, "--fpr", "0.1", "--plot", "plots/one.svg")
    assert list(yaml.safe_load(run.out)) == ["tenants"] and list(yaml.safe_load(run.out)["tenants"]) == [name]
    kinds = {element.tag.rpartition("}")[2] for element in ElementTree.parse("plots/one.svg").iter()}
    assert kinds == {"svg", "rect", "text", "polyline", "polygon"}


def test_a_wrong_state_dir_is_named_and_not_created(sluicegate):
    run = sluicegate("calibrate", "--state-dir", "elsewhere")
    assert run.status == 2 and "elsewhere holds no events" in run.err
    assert not Path("elsewhere").exists()
