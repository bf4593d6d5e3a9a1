import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
ASCII_OUTPUT = {"PYTHONIOENCODING": "ascii"}


@pytest.fixture
def sluicegate(tmp_path):
    (tmp_path / "équipes").mkdir()
    (tmp_path / "équipes/café.yaml").write_text("input: {allow: [crème brûlée]}", "utf-8")
    (tmp_path / "p.yaml").write_text("upstream: {url: 'http://127.0.0.1:9'}\ntenants: équipes", "utf-8")

    def run(settings, *arguments):
        environment = os.environ | settings | {"PYTHONPATH": str(Path(__file__).parents[2])}
        command = [sys.executable, "-m", "sluicegate", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")

    return run


@pytest.mark.parametrize("settings", [ASCII_LOCALE, ASCII_OUTPUT])
def test_check_prints_accented_text(sluicegate, settings):
    done = sluicegate(settings, "check", "p.yaml", "--tenant", "café")
    assert yaml.safe_load(done.stdout)["input"]["allow"] == ["crème brûlée"], done.stderr


def test_accented_names_work_in_arguments_reports_and_errors(sluicegate, tmp_path):
    (tmp_path / "données.jsonl").write_text(json.dumps({"text": "Où est le café ?"}))
    assert "données.jsonl" in sluicegate(ASCII_LOCALE, "replay", "données.jsonl").stdout
    assert "règles.yaml" in sluicegate(ASCII_LOCALE, "init", "règles.yaml").stdout
    assert "did you mean 'café'" in sluicegate(ASCII_LOCALE, "check", "p.yaml", "--tenant", "cafés").stderr
