import json
from typing import NamedTuple

import pytest

from sluicegate.cli import main
from sluicegate.engine import Detectors


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def sluicegate(detectors, tmp_path, monkeypatch, capsys):
    """Runs a command in a folder of its own, on models that are already loaded."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(Detectors, "load", lambda providers=(): detectors)

    def run(*arguments):
        capsys.readouterr()
        return CommandResult(main(list(map(str, arguments))), *capsys.readouterr())

    return run


@pytest.fixture
def write_rows(tmp_path):
    def write(name, rows):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return name

    return write


@pytest.fixture
def actions(sluicegate, write_rows):
    """What `scan` makes of some rows."""

    def scan(rows, *options):
        run = sluicegate("scan", write_rows("scanned.jsonl", rows), *options)
        assert run.status == 0, run.err
        return [json.loads(line)["action"] for line in run.out.splitlines()]

    return scan
