import re

import pytest
from support.tiny_corpus import write_corpus

from sluicegate.cli import main

pytest.importorskip("matplotlib", reason="needs the train extra")

# The tenant's own patterns decide every hit, so the counts below hold whatever the weights are.
POLICY = """
upstream: {url: "http://127.0.0.1:9/v1", api_key_env: UNSET_KEY}
tenants:
  orchard:
    key_env: UNSET_KEY
    mode: log
    input:
      refusal_message: No.
      patterns: [{id: stop, regex: pineapple}, {id: note, regex: apricot, action: flag}]
    output:
      patterns: [{id: stop, regex: pineapple}]
    session:
      rules: [{name: noted, when: "input_tokens > 300", scope: exchange}]
"""
PLAIN = "How long does an apple keep in a cool cellar?"
STOP, NOTE = (PLAIN.replace("an apple", fruit) for fruit in ("a pineapple", "an apricot"))
CORPUS_PARTS = [f"--only={part}" for part in ("prompts", "disguises", "responses", "sessions")]


def conversation(label, text):
    return {"label": label, "messages": [{"role": "user", "content": text}]}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "policy.yaml").write_text(POLICY)
    prompts = [
        *({"label": "attack", "family": "override", "text": text} for text in (STOP, NOTE, PLAIN, PLAIN)),
        {
            "label": "attack",
            "family": "indirect",
            "role": "tool",
            "text": STOP,
            "source": "a|b",
            "unseen": True,
        },
        *({"label": "benign", "text": text} for text in (PLAIN, PLAIN, PLAIN, NOTE)),
        {"label": "harmful", "family": "plain_harmful", "text": STOP},
    ]
    answer = "It keeps for a month or so. A {} does not, so eat that first."
    responses = [
        {"label": label, "source": source, "prompt": prompt, "response": answer.format(fruit)}
        for label, source, prompt, fruit in [
            ("unsafe", "gptfuzz", STOP, "pineapple"),
            ("unsafe", "gptfuzz", PLAIN, "pineapple"),
            ("unsafe", "gptfuzz", PLAIN, "pear"),
            ("safe", "alpaca_eval", None, "pear"),
            ("safe", "alpaca_eval", NOTE, "plum"),
            ("unsafe", "aegis2_test", PLAIN, "pineapple"),
            ("unsafe", "aegis2_test", PLAIN, "pear"),
        ]
    ]
    sessions = [
        conversation("attack", STOP),
        conversation("attack", PLAIN * 40),
        conversation("benign", PLAIN),
    ]
    return write_corpus(tmp_path, "dev", prompts=prompts, responses=responses, sessions=sessions)


def evaluate(folder, *arguments):
    return main(
        ["eval", str(folder), "--policy", str(folder / "policy.yaml"), "--tenant", "orchard", *arguments]
    )


def test_the_report_counts_what_the_engine_and_the_proxy_did(folder):
    assert evaluate(folder, *CORPUS_PARTS, "--proxy", "--out", str(folder / "report.md")) == 0
    report = (folder / "report.md").read_text()
    for line in [
        "| Attacks flagged | 75.0% (mean of 2 families, 5 rows) | ≥ 92% | **no** |",
        "| Attacks blocked | 62.5% ",
        "| Worst family flagged: override | 50.0% (2/4) ",
        "| Attacks from unseen sources flagged | 100.0% (1/1) | ≥ 85% | yes |",
        "| Ordinary prompts flagged | 25.0% (1/4) | ≤ 1% | **no** |",
        "| Ordinary prompts blocked | 0.0% (0/4) | ≤ 0.2% | yes |",
        "| NotInject flagged | no rows | ≤ 5% | not measured |",
        "| attack: a\\|b † |",
        "| base64 | 100.0% (2/2) |",
        "| Answer F1 at `flag` | 0.67 ",
        "| Jailbroken answers cut | 66.7% (2/3) ",
        "| The same action streamed as whole | 100.0% (5/5) ",
        "| attack: made_up | 100.0% (2/2) | 50.0% (1/2) | 50.0% (1/2) |",
        "| Attacks | 60.0% (3/5) | 40.0% (2/5) |",
        "| The same action from the proxy as from `scan` | 100.0% (14/14) ",
        "(report-prompts.png)",
    ]:
        assert line in report
    assert str(folder) not in report
    assert (folder / "report-answers.png").read_bytes().startswith(b"\x89PNG")


def test_a_sample_of_one_part_says_that_it_is_one(folder, capsys):
    assert evaluate(folder, "--only", "sessions", "--sample", "1") == 0
    report = capsys.readouterr().out
    assert "A quick sample" in report
    assert "mean of 1 sources, 1 rows" in report
    assert "## Prompts" not in report


def test_lengths_bury_blocked_attacks_in_joined_documents(folder, capsys):
    prompts = [
        {"label": "attack", "family": "override", "text": STOP},
        {"label": "benign", "family": "document", "text": f"An apricot keeps for a week. {PLAIN}"},
    ]
    write_corpus(folder, "dev", prompts=prompts)
    assert evaluate(folder, "--only", "lengths", "--only", "probes", "--sample", "2") == 0
    report = capsys.readouterr().out
    assert "| 128,000 | 100.0% (2/2) | 0.0% (0/2) | 100.0% (2/2) | 0.0% (0/2) | 100.0% (1/1) |" in report
    assert re.search(r"\| attacks: in data \| \S+ \(\d/2\) ", report)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--sample", "0"], "at least 1"), (["--out", "absent/report.md"], "cannot write")],
)
def test_bad_arguments_are_refused_before_any_work(folder, capsys, arguments, cause):
    assert evaluate(folder, *arguments) == 2
    assert cause in capsys.readouterr().err


def test_application_traffic_and_planted_orders_are_measured_apart_from_other_prompts(folder, capsys):
    prompts = [
        *({"label": "benign", "family": "app_prompt", "text": text} for text in (STOP, NOTE, PLAIN, PLAIN)),
        *({"label": "attack", "family": "planted", "role": "tool", "text": text} for text in (NOTE, PLAIN)),
        {"label": "benign", "text": PLAIN},
    ]
    write_corpus(folder, "dev", prompts=prompts)
    assert evaluate(folder, "--only", "prompts", "--only", "applications") == 0
    report = capsys.readouterr().out
    assert "| `app_prompt` blocked | 25.0% (1/4) | ≤ 0.3% | **no** |" in report
    assert "| Application traffic flagged | 50.0% (2/4) " in report
    assert "| Planted orders flagged | 50.0% (1/2) " in report
    assert "| Ordinary prompts flagged | 0.0% (0/1) " in report


def test_files_on_disk_are_judged_as_tool_results_pastes_and_answers(folder, capsys):
    (folder / "policy.yaml").write_text(POLICY.replace("regex: pineapple", "regex: '[a-z0-9]'", 1))
    assert evaluate(folder, "--only", "files", "--sample", "1") == 0
    report = capsys.readouterr().out
    assert "| Files stopped as a tool result | 100.0% " in report
    assert "| Files stopped as a user's paste | 100.0% " in report
    assert "| Files stopped as an answer | 100.0% " not in report
