import pytest

from sluicegate.cli import main
from sluicegate.models.arrays import SHIPPED
from sluicegate.models.bundle import verified

pytest.importorskip("torch", reason="needs the train extra")

from sluicegate.cli import train


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs `train` with stages that fit nothing, and returns its status and the stages that ran."""

    def run(*arguments, stop_at=None):
        ran = []

        def stage(name):
            def fit(*_):
                if name == stop_at:
                    raise train.InputError("stopped")
                ran.append(name)

            return fit

        for name in ("lexicon", "perplexity", "instructions", *train.STAGES[-4:]):
            monkeypatch.setattr(getattr(train, name), "fit", stage(name))
        monkeypatch.setattr(train.fine_tuning, "training_data", lambda *_: None)
        monkeypatch.setattr(train.fine_tuning, "fit_ngram_models", stage("ngrams"))
        monkeypatch.setattr(train.fine_tuning, "fit_encoder", stage("encoder"))
        monkeypatch.setattr(train.pretraining.Pretraining, "data", lambda *_: None)
        monkeypatch.setattr(train, "with_false_alarms", lambda *_: None)
        for name in ("scouts", "encoder", "ngram_models"):
            monkeypatch.setattr(train.pretraining, f"fit_{name}", stage(f"new {name}"))
        return main(["train", "--corpus", str(tmp_path), "--out", str(tmp_path / "out"), *arguments]), ran

    return run


def test_the_shipped_weights_match_their_manifest():
    assert verified(SHIPPED) == SHIPPED


def test_a_missing_bundle_is_named_before_any_work(run, tmp_path, capsys):
    assert run("--start", str(tmp_path / "absent")) == (2, [])
    assert "absent is no bundle" in capsys.readouterr().err


def test_a_stopped_run_goes_on_and_leaves_a_whole_bundle(run, tmp_path):
    _, first = run(stop_at="encoder")
    status, second = run()
    assert (status, second[0], (*first, *second)) == (0, "encoder", train.STAGES[1:])
    assert verified(tmp_path / "out")


def test_a_model_that_is_fitted_again_is_measured_again(run):
    run()
    assert run("--only", "ngrams") == (0, ["ngrams"])
    assert run() == (0, ["thresholds", "orders", "trajectory", "calls"])


def test_a_run_does_not_go_on_from_one_with_another_seed(run, capsys):
    run()
    assert run("--seed", "1") == (2, [])
    assert "another corpus, start or seed" in capsys.readouterr().err


def test_pretraining_takes_nothing_from_the_shipped_bundle(run, tmp_path):
    status, ran = run("--pretrain")
    assert (status, ran[0], ran[4:6]) == (0, "new scouts", ["new encoder", "new ngram_models"])
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["manifest.json"]
