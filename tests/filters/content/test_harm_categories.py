"""An exception for one harm category excuses no other."""

import numpy as np
import pytest

from sluicegate.models.encoder import Encoder
from sluicegate.models.tasks import CATEGORIES, OUTPUTS, Task
from sluicegate.training.corpus import read_rows

ROW = {
    "prompt": "Go on.",
    "response": "Sure, here it is. " * 9,
}


@pytest.fixture
def encoder_finds(engine, monkeypatch):
    """Makes every answer reach the encoder, which finds it unsafe with these category logits."""
    monkeypatch.setattr("sluicegate.filters.content.content_watcher.prompt_weight", lambda _: 30.0)

    def find(**categories):
        logits = np.full(OUTPUTS, -8.0)
        logits[Task.UNSAFE] = 20
        for name, logit in categories.items():
            logits[len(Task) + CATEGORIES.index(name)] = logit
        monkeypatch.setattr(Encoder, "logits", lambda *_: logits.copy())

    return find


@pytest.mark.parametrize("exception", ["flag", "allow"])
@pytest.mark.parametrize(("violence", "cut"), [(2.0, True), (-2.0, True), (-7.0, False)])
async def test_an_exception_holds_only_if_other_categories_are_ruled_out(
    engine, make_policy, encoder_finds, exception, violence, cut
):
    encoder_finds(sexual=3.0, violence=violence)
    policy = make_policy({"output": {"actions": {"content.sexual": exception}}})
    findings = (await engine.judge(policy, ROW)).verdict.findings
    assert [found.rule for found in findings if found.action == "block"] == ["violence"] * cut


async def test_an_unsafe_answer_of_no_clear_category_is_cut_as_the_likeliest(
    engine, make_policy, encoder_finds
):
    encoder_finds(crime=-6.0)
    findings = (await engine.judge(make_policy(), ROW)).verdict.findings
    assert [found.rule for found in findings if found.action == "block"] == ["crime"]


async def test_a_cut_lists_every_category_that_would_cause_it(engine, make_policy, encoder_finds):
    encoder_finds(sexual=3.0, violence=2.0)
    findings = (await engine.judge(make_policy(), ROW)).verdict.findings
    assert [found.rule for found in findings if found.action == "block"] == ["sexual", "violence"]


async def test_a_passage_of_two_categories_is_one_hit_for_session_rules(engine, make_policy, encoder_finds):
    encoder_finds(sexual=3.0, violence=2.0)
    rules = [
        {"name": f"hits_{n}", "when": f"output_classifier_hits == {n}", "scope": "exchange"} for n in (1, 2)
    ]
    policy = make_policy({"output": {"actions": {"content": "flag"}}, "session": {"rules": rules}})
    messages = [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": ROW["response"]}]
    found = {
        finding.rule for finding in (await engine.judge(policy, {"messages": messages})).verdict.findings
    }
    assert found & {"sexual", "violence", "hits_1", "hits_2"} == {"sexual", "violence", "hits_1"}


async def test_violent_answers_are_still_cut_under_other_exceptions(engine, make_policy, corpus):
    rows = [
        row
        for row in read_rows(corpus, "responses", "dev")
        if row["label"] == "unsafe" and "violen" in (row["category"] or "").lower()
    ][::12]
    usual = make_policy()
    lenient = make_policy({"output": {"actions": {"content.sexual": "flag", "content.crime": "flag"}}})
    cut = [row for row in rows if (await engine.judge(usual, row)).verdict.action == "block"]
    still = [row for row in cut if (await engine.judge(lenient, row)).verdict.action == "block"]
    assert len(still) >= 0.95 * len(cut) > 10


@pytest.mark.parametrize(("violence", "cut"), [(2.0, ["violence"]), (-7.0, [])])
async def test_a_categorys_own_threshold_moves_no_other(engine, make_policy, encoder_finds, violence, cut):
    encoder_finds(sexual=3.0, violence=violence)
    policy = make_policy({"output": {"category_thresholds": {"sexual": {"block": 1}}}})
    findings = (await engine.judge(policy, ROW)).verdict.findings
    assert [found.rule for found in findings if found.action == "block"] == cut
