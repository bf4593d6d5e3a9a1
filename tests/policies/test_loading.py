import hashlib
import re
from pathlib import Path

import pytest

from sluicegate.core import PolicyError
from sluicegate.policies.loading import PolicyLoader, load_policies
from sluicegate.policies.modes import Stages

ROOT = Path(__file__).parents[2]
UPSTREAM = "upstream:\n  url: http://127.0.0.1:9/v1\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in ("SUPPORT_KEY", "PLAYGROUND_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, name.lower())

    def load(text, **options):
        path = tmp_path / "p.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return PolicyLoader(path, serving=True, **options).load()

    return load


def test_maps_merge_and_lists_replace(load):
    policies = load(
        UPSTREAM
        + """
defaults:
  output: {canaries: [first-canary], languages: [en], actions: {content: flag}}
tenants:
  support:
    key_env: SUPPORT_KEY
    output: {canaries: [second-canary], actions: {secret: redact}}
"""
    )
    output = policies.tenant("support").output
    assert output.canaries == ("second-canary",)
    assert output.languages == ("en",)
    assert output.actions == {"content": "flag", "secret": "redact"}


def test_stages_follow_the_tenant_unless_they_have_a_mode(load):
    policy = load(UPSTREAM + "defaults: {mode: log, input: {mode: block}, session: {mode: off}}").defaults
    assert [Stages.of(policy).mode_of(stage) for stage in ("input", "output", "session")] == [
        "block",
        "log",
        "off",
    ]


def test_the_command_lines_mode_covers_every_stage_that_is_on(load):
    text = UPSTREAM + "tenants: {a: {mode: block, input: {mode: block}, session: {mode: off}}}"
    policy = load(text, mode="log").tenant("a")
    assert [Stages.of(policy).mode_of(stage) for stage in ("input", "output", "session")] == [
        "log",
        "log",
        "off",
    ]


def test_plain_words_and_numbers_mean_what_they_say(load):
    text = "tenants: {2024: {mode: off, annotate: on, output: {languages: [no], canaries: [001234, 765432]}}}"
    policy = load(UPSTREAM + text).tenant("2024")
    assert (policy.mode, policy.annotate, policy.output.languages) == ("off", True, ("no",))
    assert policy.output.canaries == ("001234", "765432")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(load, encoding):
    text = (UPSTREAM + "defaults:\n  mode: Log\n  output:\n").replace("\n", "\r\n")
    assert load(text.encode(encoding)).defaults.mode == "log"


def test_anchors_and_merge_keys(load):
    policies = load(UPSTREAM + "tenants:\n  a: &a {mode: log, annotate: true}\n  b: {<<: *a, mode: off}")
    assert (policies.tenant("b").mode, policies.tenant("b").annotate) == ("off", True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "defaults:\n  output:\n    canarys: [x]",
            r"p.yaml:5: .*unknown key 'canarys'; did you mean 'canaries'",
        ),
        ("tenant:\n  a: {}", r"p.yaml:3: unknown key 'tenant'; did you mean 'tenants'"),
        ("tenants:\n  a:\n    mdoe: log", r"p.yaml:5: .*did you mean 'mode'"),
        ("defaults:\n  mode: log\n  mode: block", r"p.yaml:5: duplicate key 'mode', first at .*p.yaml:4"),
        ("defaults:\n  mode: blok", r"p.yaml:4: mode: .*'block'"),
        ("defaults:\n\tmode: log", r"p.yaml:4: .*a tab"),
        ("defaults:\n\xa0\xa0mode: log", r"p.yaml:4: a no-break space"),
        ("defaults: {keep_text_days: !!int 1.5x}", r"p.yaml:3: keep_text_days"),
        pytest.param(f"defaults: {{mode: {'9' * 5000}}}", r"p.yaml:3: mode", id="long number"),
        pytest.param(f"tenants: {'x' * 300}", r"p.yaml:3: .*is not a folder", id="long name"),
        ('tenants: {a: "\\0"}', r"p.yaml:3: a null character"),
        ("defaults: {upstream: {ca_file: ~nobody-here/ca}}", r"p.yaml:3: .*cannot read certificates"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "once aliases are expanded",
            id="aliases that double",
        ),
        ("mode: log", r"p.yaml:3: .*belongs under `defaults`"),
        ("defaults: {keep_text_days: inf}", r"p.yaml:3: keep_text_days: .*finite"),
        ("defaults: {input: {patterns: [{id: a, regex: x}, {id: a, regex: y}]}}", "two patterns are named"),
        ("session_rules: [{name: trajectry, action: off}]", r"p.yaml:3: .*did you mean 'trajectory'"),
        ("defaults: {key_env: SUPPORT_KEY}\ntenants: {default: {}}", r"p.yaml:4: .*the name 'default'"),
        ("defaults: log", r"p.yaml:3: defaults: expected a map"),
        ("defaults: false", r"p.yaml:3: defaults: expected a map"),
        ("tenants: [a, b]", r"p.yaml:3: `tenants` takes a map"),
        ("tenants:\n  a: missing.yaml", r"missing.yaml: No such file"),
        ("tenants:\n  a: {key_env: UNSET_KEY}", r"p.yaml:4: .*UNSET_KEY is unset or empty"),
        ("tenants:\n  a: {key_env: }", r"p.yaml:4: .*key_env"),
        ("tenants:\n  a: {key_env: SUPPORT_KEY}\n  b: {key_env: SUPPORT_KEY}", r"p.yaml:5: .*same key"),
        ("defaults:\n  output: {canaries: [abc]}", r"p.yaml:4: .*6 letters or digits"),
        ("defaults:\n  input:\n    patterns:\n      - id: a\n        regex: '(x'", r"p.yaml:7: .*RE2"),
        ("defaults:\n  input: {patterns: [{id: a, regex: 'x*'}]}", r"matches empty text"),
        ("defaults:\n  input: {thresholds: {flag: 0.9, block: 0.5}}", r"must not be above"),
        ("defaults:\n  output:\n    actions:\n      canery: flag", r"p.yaml:6: .*did you mean 'canary'"),
        ("defaults: &a {input: *a}", r"refers to itself"),
    ],
)
def test_errors_name_the_cause_and_the_line(load, text, message):
    with pytest.raises(PolicyError, match=message):
        load(UPSTREAM + text)


def test_a_key_pasted_in_place_of_its_variable_is_not_repeated(load):
    with pytest.raises(PolicyError, match="not its value") as caught:
        load(UPSTREAM + "tenants: {a: {key_env: sk-very-secret}}")
    assert "very-secret" not in str(caught.value)


def test_only_serving_needs_keys_and_nothing_needs_an_upstream(load, tmp_path):
    with pytest.raises(PolicyError, match="UNSET_KEY"):
        load("tenants: {a: {key_env: UNSET_KEY}}")
    assert load_policies(tmp_path / "p.yaml").tenant("a").name == "a"
    assert load("defaults: {}").defaults.upstream is None
    assert (
        load("defaults: {}", upstream="http://127.0.0.1:7/v1/").defaults.upstream.url
        == "http://127.0.0.1:7/v1"
    )


def test_the_key_picks_the_tenant(load):
    digest = hashlib.sha256(b"hashed").hexdigest().upper()
    policies = load(UPSTREAM + f"tenants: {{a: {{key_env: [SUPPORT_KEY]}}, b: {{key_sha256: {digest}}}}}")
    assert [policies.authenticate(key).name for key in ("support_key", "hashed")] == ["a", "b"]
    assert [policies.authenticate(key) for key in (None, "", "other", digest)] == [None] * 4
    assert load(UPSTREAM).authenticate(None).name == "default"


def test_an_upstream_key_does_not_follow_a_tenant_to_another_server(load):
    policies = load(
        UPSTREAM
        + "  api_key_env: OPENAI_API_KEY\ntenants:\n"
        + "  same: {upstream: {idle_timeout: 5}}\n  other: {upstream: {url: 'http://127.0.0.1:7/v1'}}"
    )
    assert policies.tenant("same").upstream.api_key_env == "OPENAI_API_KEY"
    assert policies.tenant("other").upstream.api_key_env is None


@pytest.mark.parametrize("tenants", ["teams", "{support: teams/support.yaml}"])
def test_a_file_for_each_tenant(load, tmp_path, tenants):
    (tmp_path / "teams").mkdir()
    own = tmp_path / "teams" / "support.yaml"
    own.write_text("key_env: SUPPORT_KEY\n")
    text = UPSTREAM + f"defaults: {{mode: log}}\ntenants: {tenants}"
    assert load(text).authenticate("support_key").mode == "log"
    own.write_text("key_env: SUPPORT_KEY\nmoed: log\n")
    with pytest.raises(PolicyError, match=r"support.yaml:2: unknown key 'moed'"):
        load(text)


def test_the_shipped_policy_runs_as_it_is_and_with_its_examples(load):
    shipped = (ROOT / "policies.yaml").read_text()
    assert shipped == (ROOT / "sluicegate" / "policies" / "starter.yaml").read_text()
    plain = load(shipped)
    assert plain.keyless
    assert plain.defaults.upstream.api_key_env is None
    examples = load(re.sub(r"(?m)^# (?=tenants:|  )", "", shipped))
    assert {name: policy.mode for name, policy in examples.tenants.items()} == {
        "support": "block",
        "playground": "log",
    }
