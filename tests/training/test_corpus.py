import gzip
import json
from collections import Counter

import pytest

from sluicegate.core import InputError
from sluicegate.training.corpus import CAP, capped, read_rows


def test_each_source_and_label_is_capped_but_the_benchmarks():
    kinds = [
        ("large", "benign", 900),
        ("large", "attack", 300),
        ("small", "benign", 5),
        ("toxicchat", "benign", 900),
    ]
    rows = [
        {"source": source, "label": label, "id": id_}
        for source, label, count in kinds
        for id_ in range(count)
    ]
    counts = Counter((row["source"], row["label"]) for row in capped(rows))
    assert list(counts.values()) == [CAP, CAP, 5, 900]
    assert capped(rows) == capped(rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"plain text", "cannot read"),
        (gzip.compress(b"{", mtime=0), "cannot read"),
        (gzip.compress(json.dumps({"txt": "a"}).encode(), mtime=0), "row 1 has no 'text'"),
        (gzip.compress(b"7", mtime=0), "row 1 has no 'text'"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "system_prompts").mkdir()
    (tmp_path / "system_prompts" / "train.jsonl.gz").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_rows(tmp_path, "system_prompts", "train")
