from importlib.resources import files

import pytest
import yaml
from pydantic import ValidationError

from sluicegate.policies.conditions import SIGNATURE_FAMILIES, compile_condition
from sluicegate.policies.schema.session import SHIPPED_RULES, SessionSettings

FEATURES = {"refusals": 3, "turns": 0, "harm_score": [0.9, 0.1, 0.2, 0.3], "signature_hits.persona": 2}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("1 < refusals <= 3", True),
        ("1 < refusals < 3", False),
        ("not refusals == 3 or signature_hits.persona != 2", False),
        ("refusals >= 3\n  and -refusals + 2 * 2 == 1", True),
        ("refusals / turns", 0),
        ("refusals > 5 and input_tokens > 0", False),  # never asks for input_tokens
        ("harm_score", 0.3),
        ("peak(harm_score)", 0.9),
        ("peak(harm_score, 3)", 0.3),
        ("sum(harm_score, last_n=2)", 0.5),
        ("slope(harm_score, last_n=3)", 0.1),
        ("slope(harm_score, last_n=1)", 0),
        ("max(refusals, 7) - min(refusals, 7)", 4),
    ],
)
def test_evaluation(source, value):
    assert compile_condition(source)(FEATURES) == value


@pytest.mark.parametrize("count", range(1, 21))
def test_a_flat_series_never_rises(count):
    assert not compile_condition("slope(harm_score) > 0")({"harm_score": [0.037] * count})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("refusal >= 3", "did you mean 'refusals'"),
        ("signature_hits.fake_turn > 1", "did you mean 'signature_hits.fake_turns'"),
        ("slop(harm_score) > 0", "did you mean 'slope'"),
        ("slope(harm) > 0", "did you mean 'harm_score'"),
        ("slope(harm_score, n=8) > 0", "last_n=8"),
        ("slope(harm_score, last_n=0) > 0", "last_n=8"),
        ("max(harm_score) > 0", "peak"),
        ("max_cosine(prompt) > 0", "refused_prompts"),
        pytest.param("(" * 190 + "-" * 800 + "1", "not a valid condition", id="deep"),
        ("refusals = 3", "not a valid condition"),
        ("", "not a valid condition"),
        ("refusals\0", "not a valid condition|null"),
        ("refusals.real", "unknown name"),
        ("9 ** 9", "not allowed"),
        ("refusals > '3'", "not allowed"),
        ("input_tokens / 1" + "0" * 400, "too large"),
        ("-" * 900 + "1", "at most"),
        ("1 + " * 400 + "1", "at most"),
    ],
)
def test_mistakes_are_named_at_load(source, message):
    with pytest.raises(ValidationError, match=message):
        SessionSettings(rules=[{"name": "mine", "when": source}])


def test_every_signature_family_can_be_named():
    signatures = yaml.safe_load((files("sluicegate.filters.attacks") / "signatures.yaml").read_text("utf-8"))
    assert {signature["family"] for signature in signatures["signatures"]} == set(SIGNATURE_FAMILIES)


def test_rules_override_by_name_and_add():
    own = yaml.safe_load("[{name: silent_success, action: off}, {name: mine, when: refusals > 9}]")
    settings = SessionSettings(rules=own)
    rules = {rule.name: rule for rule in settings.rules}
    assert rules.keys() == {*SHIPPED_RULES, "mine"}
    assert (rules["silent_success"].action, rules["silent_success"].scope) == ("off", "exchange")
    assert (rules["mine"].action, rules["mine"].scope) == ("flag", "identity")
    assert SessionSettings(**settings.model_dump()) == settings


def test_a_name_given_twice_is_refused():
    with pytest.raises(ValidationError, match="two rules are named"):
        SessionSettings(rules=[{"name": "mine", "when": "turns > 1"}] * 2)
