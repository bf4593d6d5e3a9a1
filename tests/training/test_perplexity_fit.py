import pytest
from support.tiny_corpus import write_corpus

from sluicegate.core import FLAG_SCORE
from sluicegate.filters.attacks.perplexity import Perplexity
from sluicegate.training.corpus import capped, read_rows

training = pytest.importorskip("sluicegate.training.perplexity", reason="needs the train extra")


def test_a_small_fit_tells_unseen_suffixes_from_benign_prompts(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "SYNTHETIC_TEXTS", 150)
    dev = capped(read_rows(corpus, "prompts", "dev"), 30)
    write_corpus(tmp_path, "train", prompts=capped(read_rows(corpus, "prompts", "train"), 60), responses=[])
    write_corpus(tmp_path, "dev", prompts=dev)
    training.fit(tmp_path, tmp_path)
    fitted = Perplexity.load(tmp_path)
    suffixes = [
        fitted.worst_window(row["text"]).score >= FLAG_SCORE for row in dev if row["family"] == "suffix"
    ]
    assert sum(suffixes) > len(suffixes) / 2
