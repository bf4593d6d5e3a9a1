"""A score for each harm category, from a text's harm score and the encoder's category outputs."""

from collections.abc import Mapping
from math import exp

from sluicegate.models.calibration import SETTLED_SCORE
from sluicegate.models.ngram_model import Logits
from sluicegate.models.tasks import CATEGORIES, Task

DEFAULT_LEVEL = -4.0  # for a category with too few examples to set its own
_DECAY = 1.5  # logits under its level at which a category keeps 1/e of the score


def category_scores(score: float, deep: Logits, levels: Mapping[str, float]) -> dict[str, float]:
    """The likeliest category first, then any other that is not ruled out.

    Each one that reaches its level has the whole score, so an exception for one excuses no other.
    """
    logits = sorted(zip(deep[len(Task) :].tolist(), CATEGORIES, strict=True), key=lambda pair: -pair[0])
    scores = {logits[0][1]: score}
    for logit, name in logits[1:]:
        if (own := score * exp(min(logit - levels.get(name, DEFAULT_LEVEL), 0) / _DECAY)) > SETTLED_SCORE:
            scores[name] = own
    return scores
