import gzip
import json

import pytest

from sluicegate.core import ModelError
from sluicegate.text import lexicon
from sluicegate.training.lexicon import fit_lexicon


def test_words_and_pairs_are_counted_once_a_group(tmp_path):
    texts = [(str(group), "The weather is fine in the mountains today.") for group in range(3)]
    texts += [("template", "Please write the word zebra in the first line.")] * 50
    fit_lexicon(texts, tmp_path / "lexicon.json.gz")
    stored = json.loads(gzip.decompress((tmp_path / "lexicon.json.gz").read_bytes()))
    assert "weather" in stored["words"]
    assert "zebra" not in stored["words"]
    assert stored["pairs"][0] == "in the"


@pytest.mark.parametrize("content", [b"not gzip", gzip.compress(b'{"format": 99}', mtime=0)])
def test_an_unusable_lexicon_is_refused(tmp_path, monkeypatch, content):
    monkeypatch.setattr(lexicon, "LEXICON_FILE", tmp_path / "lexicon.json.gz")
    lexicon.LEXICON_FILE.write_bytes(content)
    with pytest.raises(ModelError, match=r"lexicon\.json\.gz"):
        lexicon.lexicon.__wrapped__()
