import numpy as np
import pytest

from sluicegate.filters.leaks.instructions import FORM, WEIGHTS, shipped_weights
from sluicegate.models.arrays import load_arrays

instructions = pytest.importorskip("sluicegate.training.instructions", reason="needs the train extra")


def test_fitting_on_the_corpus_gives_the_shipped_model(corpus, tmp_path):
    instructions.fit(corpus, tmp_path)
    assert np.corrcoef(load_arrays(tmp_path / WEIGHTS, FORM)["weights"], shipped_weights())[0, 1] > 0.7
