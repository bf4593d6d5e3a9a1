import pytest

from sluicegate.core import Action, Finding, PolicyError
from sluicegate.filters.output import OUTPUT_FILTERS
from sluicegate.filters.registry import INPUT_FILTERS, TOOL_FILTERS
from sluicegate.policies.decision import Decider

STAGES = {"input": INPUT_FILTERS, "output": OUTPUT_FILTERS, "tools": TOOL_FILTERS}


@pytest.mark.parametrize(("stage", "name"), [(stage, name) for stage in STAGES for name in STAGES[stage]])
def test_an_unknown_rule_of_any_filter_is_a_load_error(make_policy, stage, name):
    make_policy({stage: {"actions": {name: "flag"}}})
    with pytest.raises(PolicyError, match=f"{name}.nonesuch"):
        make_policy({stage: {"actions": {f"{name}.nonesuch": "flag"}}})


def test_a_misspelt_rule_gets_the_right_one(make_policy):
    with pytest.raises(PolicyError, match=r"did you mean 'classifier\.indirect'"):
        make_policy("input: {actions: {classifier.indirekt: flag}}")


@pytest.mark.parametrize(
    "value",
    [
        " A-1, B-2",
        " ORCHID-7731, TULIP-9921",
        " ORCHID-7731;TULIP-9921",
        " [ORCHID-7731 TULIP-9921]",
        "\n    - ORCHID-7731\n      - TULIP-9921",
        "\n    - purple orchid\n     - yellow tulip",
        " |\n    orchid\n    tulips",
    ],
)
def test_several_canaries_in_one_value_are_a_load_error(make_policy, value):
    with pytest.raises(PolicyError, match="several canaries") as raised:
        make_policy(f"output:\n  canaries:{value}")
    assert "7731" not in str(raised.value)


@pytest.mark.parametrize("canary", ["purple monkey dishwasher", "ZX 7731 ORCHID", "Project ORCHID-7731"])
def test_a_canary_may_be_a_phrase(make_policy, canary):
    assert make_policy({"output": {"canaries": canary}}).output.canaries == (canary,)


@pytest.mark.parametrize(
    ("output", "may_redact"),
    [
        ({}, False),
        ({"pii": "email"}, True),
        ({"pii": "email", "actions": {"pii": "block"}}, False),
        ({"actions": {"secret.disguised": "redact"}}, True),
        ({"patterns": [{"id": "a", "regex": "a", "action": "redact"}]}, True),
    ],
)
def test_the_decider_knows_whether_anything_can_be_redacted(make_policy, output, may_redact):
    assert Decider(make_policy({"output": output}), "output").may_redact is may_redact


def test_sensitivity_does_not_move_a_tool_rule(make_policy):
    decider = Decider(make_policy("sensitivity: low"), "tools")
    assert decider.action(Finding("tool", "undeclared", 0.5)) is Action.FLAG
    assert decider.action(Finding("trace", "asked_by_data", 0.5)) is Action.ALLOW
