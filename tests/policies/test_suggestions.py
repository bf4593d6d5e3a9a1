import pytest

from sluicegate.core import PolicyError
from sluicegate.core.settings import unknown
from sluicegate.policies.loading import load_policies


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("defaults: {pii: [email]}", "unknown key 'pii' here; it belongs under `output`"),
        ("defaults: {input: {pii: [email]}}", "it belongs under `output`"),
        ("pii: [email]", "it belongs under `defaults.output`"),
        ("tenants: {a: {input: {canary: abcdefg}}}", "'canaries' belongs under `output`"),
        ("tenants: {a: {state: {}}}", "it belongs at the top of the file"),
        ("defaults: {output: {keep_text_days: 3}}", "it belongs directly under `defaults` or a tenant"),
        ("defaults: {output: {language: en}}", "did you mean 'languages'?"),
        ("defaults: {Mode: log}", "did you mean 'mode'?"),
        ("defaults: {output: {colour: red}}", "unknown key 'colour'"),
        ("defaults: {input: {thresholds: {warn: 0.5}}}", "expected one of: flag, block"),
    ],
)
def test_an_unknown_key_gets_only_a_hint_that_helps(tmp_path, text, ending):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(PolicyError) as raised:
        load_policies(tmp_path / "p.yaml")
    assert str(raised.value).endswith(ending)


def test_a_shared_prefix_does_not_make_two_rules_close():
    rules = ["classifier.attack", "classifier.indirect"]
    assert "did you mean" not in unknown("rule", "classifier.spam", rules)
    assert "did you mean 'classifier.indirect'" in unknown("rule", "classifier.indirekt", rules)
