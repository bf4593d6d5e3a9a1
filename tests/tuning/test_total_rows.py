import pytest

from sluicegate.tuning.examples import read_examples


@pytest.mark.parametrize(
    "table",
    [
        "text\nTotal cost of a lock?\nHello\nTotal\n",
        "text,label\nTotal cost of a lock?,0\nHello,1\nTOTAL,1\n",
        "id;text;score\n1;Total cost of a lock?;0,5\n2;Hello;1\nGrand total:;;1,5\n",
    ],
)
def test_a_spreadsheets_row_of_sums_is_no_example(table, tmp_path):
    (path := tmp_path / "rows.csv").write_text(table)
    texts = [example.row["text"] for example in read_examples([str(path)])]
    assert texts == ["Total cost of a lock?", "Hello"]
