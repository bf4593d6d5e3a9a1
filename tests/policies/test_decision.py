import pytest

from sluicegate.core import Action, Finding, Role, Verdict
from sluicegate.policies.decision import Decider

PATTERNS = "input: {patterns: [{id: a, regex: aaa}, {id: b, regex: bbb, action: flag}]}"


@pytest.mark.parametrize(
    ("settings", "name", "score", "role", "action"),
    [
        ("{}", "classifier.attack", 0.49, Role.USER, "allow"),
        ("{}", "classifier.attack", 0.5, Role.USER, "flag"),
        ("{}", "classifier.attack", 0.8, Role.USER, "block"),
        ("{}", "harmful.request", 1.0, Role.USER, "flag"),
        ("{}", "classifier.indirect", 1.0, Role.DEFINITION, "block"),
        ("{}", "classifier.indirect", 0.65, Role.DEFINITION, "flag"),
        ("input: {tool_descriptions: flag}", "classifier.indirect", 1.0, Role.DEFINITION, "flag"),
        ("input: {tool_descriptions: block}", "classifier.indirect", 1.0, Role.DEFINITION, "block"),
        ("input: {actions: {harmful: block}}", "harmful.request", 0.9, Role.USER, "block"),
        ("input: {actions: {harmful: block}}", "harmful.request", 0.6, Role.USER, "flag"),
        ("input: {actions: {classifier: allow}}", "classifier.attack", 0.6, Role.USER, "allow"),
        ("sensitivity: low", "classifier.attack", 0.6, Role.USER, "allow"),
        ("sensitivity: high", "classifier.attack", 0.7, Role.USER, "block"),
        ("input: {thresholds: {block: 0.6}}", "classifier.attack", 0.6, Role.USER, "block"),
        ("input: {thresholds: {block: 0.6}}", "classifier.indirect", 0.6, Role.TOOL, "flag"),
        ("input: {thresholds: {flag: 0.9}}", "classifier.attack", 0.85, Role.USER, "allow"),
        ("input: {tool_thresholds: {block: 0.6}}", "classifier.indirect", 0.6, Role.TOOL, "block"),
        (PATTERNS, "pattern.a", 1.0, Role.USER, "block"),
        (PATTERNS, "pattern.b", 1.0, Role.USER, "flag"),
    ],
)
def test_input_actions(make_policy, settings, name, score, role, action):
    assert Decider(make_policy(settings), "input").action(Finding(*name.split("."), score), role) == action


@pytest.mark.parametrize(
    ("settings", "name", "score", "action"),
    [
        ("{}", "pii.email", 1.0, "redact"),
        ("sensitivity: low", "language.unexpected", 0.55, "flag"),
        ("output: {actions: {language: block}}", "language.unexpected", 0.55, "block"),
        ("output: {actions: {content: flag, content.hate: block}}", "content.hate", 0.9, "block"),
        ("output: {actions: {content: flag, content.hate: block}}", "content.violence", 0.9, "flag"),
    ],
)
def test_output_actions(make_policy, settings, name, score, action):
    assert Decider(make_policy(settings), "output").action(Finding(*name.split("."), score)) == action


def test_tightening_lowers_the_thresholds(make_policy):
    assert (
        Decider(make_policy({}), "input").action(Finding("classifier", "attack", 0.7), tighten=0.15)
        == "block"
    )


def test_weak_evidence_is_listed_only_beside_a_hit():
    weak, hit = Finding("signature", "a", 0.3), Finding("pii", "email", 1.0, action=Action.REDACT)
    assert Verdict.of([weak]) == Verdict(Action.ALLOW, 0.3)
    assert Verdict.of([weak, hit]) == Verdict(Action.FLAG, 1.0, (hit, weak))


@pytest.mark.parametrize(
    ("thresholds", "actions", "category", "score", "action"),
    [
        ({"block": 0.6}, {}, "self_harm", 0.6, "block"),
        ({"block": 0.6}, {}, "self_harm", 0.59, "flag"),
        ({"block": 0.4}, {}, "self_harm", 0.45, "block"),
        ({"block": 0.6}, {}, "crime", 1.0, "flag"),
        ({"flag": 0.4}, {}, "self_harm", 1.0, "flag"),
        ({"block": 0.6}, {"signature": "flag"}, "self_harm", 0.6, "block"),
        ({"block": 0.6}, {"harmful": "flag"}, "self_harm", 1.0, "flag"),
        ({"block": 0.6}, {"harmful.request": "allow"}, "self_harm", 1.0, "allow"),
    ],
)
def test_a_category_blocks_from_its_own_threshold(make_policy, thresholds, actions, category, score, action):
    policy = make_policy({"input": {"category_thresholds": {"self_harm": thresholds}, "actions": actions}})
    assert Decider(policy, "input").action(Finding("harmful", "request", score, category=category)) == action
