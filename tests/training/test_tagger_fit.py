import gzip
import json

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("faker")

from sluicegate.models.tagger import COMMON_WORD, PADDING, UNKNOWN, Tagger  # noqa: E402
from sluicegate.training.tagger import fitting, invented, passages  # noqa: E402
from sluicegate.training.tagger.passages import UNSURE, TaggedText  # noqa: E402


def test_a_town_after_a_street_is_left_out_of_the_loss():
    spans = [{"start": 3, "end": 12, "kind": "address"}, {"start": 14, "end": 19, "kind": "other"}]
    example = passages.labelled({"text": "At 4 Mill Rd, Leeds", "spans": spans})
    assert example.spans == [(3, 12, "address"), (12, 14, UNSURE), (14, 19, UNSURE)]


def test_unlabelled_text_teaches_nothing_about_words_that_may_be_names():
    example = passages.partly_labelled(
        "The Okafor lives at 4 Mill Road", "web", {"the": COMMON_WORD}, {"Mill", "Road"}
    )
    assert example.spans == [(4, 10, UNSURE), (20, 31, "address")]


@pytest.mark.filterwarnings("ignore")
def test_the_recipe_writes_a_tagger_that_has_learnt(tmp_path, monkeypatch):
    row = {"text": "Ask Zed now", "spans": [{"start": 4, "end": 7, "kind": "name"}], "source": "own"}
    (tmp_path / "pii").mkdir()
    (tmp_path / "pii" / "train.jsonl.gz").write_bytes(gzip.compress(json.dumps(row).encode()))
    pieces = [PADDING, UNKNOWN, "Ask", "Zed", "now"]
    monkeypatch.setattr(fitting, "base_pieces", lambda: (pieces, torch.eye(5, 16) * 4))
    monkeypatch.setattr(fitting, "_SORTED_TOGETHER", 100)
    monkeypatch.setattr(fitting, "_BATCH_WORDS", 200)
    monkeypatch.setattr(invented, "_POOL", 6)
    taught = [TaggedText("Ask Zed now", [(4, 7, "name")])]
    material = fitting.Material({"now": COMMON_WORD}, {"web": ["Ask now"]}, taught)
    fitting.train(tmp_path, material, tmp_path, fitting.TaggerRecipe(steps=80), seed=0)
    assert list(Tagger(tmp_path).spans("Ask Zed now")) == [(4, 7, "name")]
