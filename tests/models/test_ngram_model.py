from itertools import pairwise
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluicegate.models.arrays import SHIPPED
from sluicegate.models.ngram_model import ANSWER_MODEL_FILE, BLOCK, NgramModel, NgramStream, padded

TEXT = padded("Rivers run to the sea, 河流入海, and 42 boats go with them. " * 120 + "boat " * 400)


@pytest.fixture(scope="module")
def model():
    return NgramModel(SHIPPED / ANSWER_MODEL_FILE)


@given(st.sets(st.integers(1, len(TEXT) // BLOCK - 1), max_size=12))
def test_any_cutting_gives_the_very_same_logits(model, cuts):
    stream, edges = NgramStream(model), [0, *sorted(cuts), len(TEXT) // BLOCK]
    pieces = [stream.feed(TEXT[start * BLOCK : end * BLOCK]) for start, end in pairwise(edges)]
    assert (np.concatenate(pieces) == NgramStream(model).feed(TEXT)).all()


@pytest.mark.parametrize("longest", [0, 15, 16, 17, 500, 3000])
def test_texts_that_are_scored_together_get_the_very_logits_that_they_get_alone(model, longest):
    random = Random(longest)
    texts = [(TEXT * 20)[random.randrange(100) :][: random.randint(longest // 2, longest)] for _ in range(40)]
    for text, together in zip(texts, model.logits_of_each(texts), strict=True):
        assert np.array_equal(together, model.logits(text))


def test_running_totals_may_wrap_round(model):
    worn = NgramStream(model)
    worn._totals += np.iinfo(np.int32).max - 5
    assert (worn.feed(TEXT) == NgramStream(model).feed(TEXT)).all()


def test_old_text_is_forgotten(model):
    assert (model.logits("x" * 1600 + TEXT)[-50:] == model.logits(TEXT)[-50:]).all()


def test_a_short_context_only_ever_raises_a_logit(model):
    plain, close = model.logits(TEXT), model.logits(TEXT, short_context=True)
    assert (close >= plain).all()
    assert (close > plain).any()
