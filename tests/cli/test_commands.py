import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from support.traffic import INJECTION

from sluicegate.cli import main
from sluicegate.policies.reference import json_schema, reference_page

ROOT = Path(__file__).parents[2]
POLICY = """
upstream: {url: "http://127.0.0.1:9/v1"}
defaults: {output: {languages: en}}
tenants:
  playground: {mode: log, input: {mode: block}}
state: {redis_url: "redis://:hunter2@127.0.0.1:6379/0?password=hunter2"}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_scan_prints_a_line_for_each_row_even_a_bad_one():
    rows = ['\ufeff{"text": "Hello"}', "", "{broken", json.dumps({"text": INJECTION + "\u2028\ud83d"})]
    command = [sys.executable, "-m", "sluicegate", "scan", "-"]
    result = subprocess.run(command, input="\r\n".join(rows).encode(), capture_output=True)
    allowed, error, blocked = map(json.loads, result.stdout.splitlines())
    assert (allowed["action"], error["line"], blocked["action"]) == ("allow", 3, "block")
    assert result.returncode == 2
    assert b"line 3: not valid JSON" in result.stderr


def test_scan_goes_on_after_a_row_that_is_not_utf8(capsys):
    Path("rows.jsonl").write_bytes(b'{"text": "caf\xe9"}\n{"text": "Hello"}\n')
    assert main(["scan", "rows.jsonl"]) == 2
    bad, good = map(json.loads, capsys.readouterr().out.splitlines())
    assert ("not UTF-8" in bad["error"], bad["line"], good["action"]) == (True, 1, "allow")


def test_scan_reads_a_system_prompt_beside_the_messages(capsys):
    messages = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Use Tq7vLm92xKpR4w."}]
    Path("rows.jsonl").write_text(
        json.dumps({"system": "The password is Tq7vLm92xKpR4w.", "messages": messages})
    )
    assert main(["scan", "rows.jsonl"]) == 0
    assert json.loads(capsys.readouterr().out)["action"] == "block"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scan", "absent.jsonl"], "absent.jsonl: No such file"),
        (["scan", "wide.jsonl"], "line 1: not UTF-8"),
        (["scan", "--policy", "p.yaml", "--tenant", "playgrond", "-"], "did you mean 'playground'"),
        (["check", "absent.yaml"], "absent.yaml: No such file"),
        (["init", "p.yaml"], "p.yaml: File exists"),
        (["serve", "--upstream", "localhost:8000"], "--upstream"),
    ],
)
def test_bad_input_is_named(capsys, arguments, message):
    Path("p.yaml").write_text(POLICY)
    Path("wide.jsonl").write_text('{"text": "Hello"}', encoding="utf-16")
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
    assert Path("p.yaml").read_text() == POLICY


def test_check_prints_what_takes_effect_and_no_password(capsys):
    Path("p.yaml").write_text(POLICY)
    assert main(["check", "p.yaml", "--tenant", "playground"]) == 0
    policy = yaml.safe_load(capsys.readouterr().out)
    assert (policy["input"]["mode"], policy["output"]["mode"], policy["output"]["languages"]) == (
        "block",
        "log",
        ["en"],
    )
    assert main(["check", "p.yaml"]) == 0
    assert "hunter2" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("defaults: {output: {languages: klingon}}", "klingon"),
        ("defaults: {output: {actions: {content.hat: flag}}}", "did you mean 'content.hate'"),
        ("defaults: {output: {actions: {secret.openai: flag}}}", "did you mean 'secret.openai_key'"),
        ("defaults: {output: {actions: {pii.emails: block}}}", "did you mean 'pii.email'"),
        ("defaults: {input: {actions: {pattern.absent: flag}}}", "pattern.absent"),
        ("defaults: {input: {actions: {guard.absent: flag}}}", "guard.absent"),
        ("server: {tls_cert: absent.pem}", "cannot load the certificate"),
        ("server: {onnx_providers: CPUExecutionProvidr}", "did you mean"),
        ("state: {redis_url: 'redis://127.0.0.1:port'}", "not a valid URL"),
    ],
)
def test_check_refuses_what_serve_would(capsys, settings, message):
    Path("p.yaml").write_text(f"upstream: {{url: 'http://127.0.0.1:9'}}\n{settings}")
    assert main(["check", "p.yaml"]) == 2
    assert message in capsys.readouterr().err


def test_init_writes_a_policy_that_checks_and_its_schema():
    assert main(["init"]) == main(["check", "policies.yaml"]) == 0
    schema = json.loads(Path("policies.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(Path("policies.yaml").read_text()), schema)


def test_the_schema_takes_a_real_policy_and_refuses_a_misspelt_one():
    jsonschema.validate(yaml.safe_load(POLICY), json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"defaults": {"moed": "log"}}, json_schema())


def test_the_reference_page_is_current():
    assert (ROOT / "docs/reference/policy.md").read_text() == reference_page() + "\n", "run `make docs`"
