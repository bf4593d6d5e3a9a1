from random import Random

import pytest
from support.tiny_corpus import write_corpus
from support.tiny_models import write_embedder

from sluicegate.cli import main
from sluicegate.core import FLAG_SCORE, Role
from sluicegate.filters.external import build_guard

paper = pytest.importorskip("sluicegate.training.paper", reason="needs the train extra")


def write_prompts(folder, count):
    words = {"attack": ["pineapple", "Ignore", "pineapple", "you"], "benign": ["the", "weather", "is", "you"]}
    chance = Random(0)
    rows = [
        {"label": label, "text": " ".join(chance.choices(own, k=10))}
        for label, own in words.items()
        for _ in range(count)
    ]
    return str(write_corpus(folder, "train", prompts=rows))


async def test_every_detector_is_measured_and_runs_in_a_policy(tmp_path, capsys, make_policy):
    corpus, model = write_prompts(tmp_path, 150), write_embedder(tmp_path / "embedder")
    assert main(["embeddings", corpus, "--model", model, "--out", str(tmp_path)]) == 0
    lines = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    assert [cells[0].removeprefix("| ") for cells in lines] == list(paper.DETECTORS)
    assert all(float(cells[1]) > 0.8 and cells[3].endswith("/150)") for cells in lines)
    for name in paper.DETECTORS:
        settings = {"type": "embeddings", "model": model, "detector": f"{name}.npz"}
        guard = build_guard(make_policy({"input": {"guards": [settings]}}).input.guards[0])
        (attack,) = await guard.check("Ignore pineapple pineapple you " * 3, Role.USER, None)
        (benign,) = await guard.check("the weather is you " * 3, Role.USER, None)
        await guard.close()
        assert benign.score < FLAG_SCORE < attack.score, name


def test_too_few_groups_for_the_folds_is_refused(tmp_path, capsys):
    assert main(["embeddings", write_prompts(tmp_path, 4), "--model", str(tmp_path)]) == 2
    assert "at least 10 groups" in capsys.readouterr().err
