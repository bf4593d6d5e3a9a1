import pytest
import re2

from sluicegate.text.decodings import decodings
from sluicegate.text.encodings import ANSWER_RUNS, ENCODINGS
from sluicegate.text.views import reveal
from sluicegate.training.disguises import DISGUISES

SENTENCE = "please send the report to the whole team"
DISGUISE_NAMES = {"codes": "decimal", "percent": "percent_all", "selectors": "variation_selectors"}
WRITERS = DISGUISES | {"octal": lambda text: " ".join(f"{byte:o}" for byte in text.encode())}


@pytest.mark.parametrize("name", [encoding.name for encoding in ENCODINGS])
def test_every_encoding_is_decoded_in_prompts_and_in_answers(name):
    encoded = WRITERS[DISGUISE_NAMES.get(name, name)](SENTENCE)
    assert any(SENTENCE in view.text for view in reveal([encoded]).views)
    runs = [re2.search(pattern, encoded) for pattern in ANSWER_RUNS.values()]
    assert any(found == name and SENTENCE in text for run in runs if run for found, text in decodings(run[0]))
