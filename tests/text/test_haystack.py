import random

import pytest

from sluicegate.text.haystack import Haystack


@pytest.mark.parametrize("alphabet", ["abc ", "абвгд", "山川日月人"])
def test_the_index_finds_what_a_plain_search_finds(alphabet):
    rng = random.Random(1)
    text = "".join(rng.choices(alphabet, k=600_001))
    haystack = Haystack([text]).prepared()
    for start in (0, len(text) - 20, *(rng.randrange(len(text)) for _ in range(100))):
        needle = text[start : start + rng.randint(5, 30)]
        for sought in (needle, needle[::-1]):
            assert haystack.find(sought) == text.find(sought)
