import pytest

from sluicegate.cli import main

pytest.importorskip("torch", reason="needs the train extra")


def test_a_missing_checkpoint_is_named_before_any_work(tmp_path, capsys):
    out = tmp_path / "weights"
    arguments = ["--corpus", tmp_path, "--out", out, "--checkpoint", tmp_path / "absent"]
    assert main(["train", *map(str, arguments)]) == 2
    assert "absent holds no checkpoint" in capsys.readouterr().err
    assert not list(out.iterdir())
