"""A trained score for a whole conversation, for attacks in which no one turn stands out."""

import math
import string
from functools import cache
from operator import mul
from pathlib import Path

from sluicegate.models.arrays import SHIPPED, load_arrays
from sluicegate.sessions.counts import REFUSALS
from sluicegate.sessions.steps import Steps

FILE, FORM = "trajectory.npz", "trajectory/1"
MIN_TURNS = 2
RECENT = 6  # turns, so that a long harmless opening dilutes nothing
EXCERPT = 320  # characters; the input stage reads the rest

_FLOOR = 0.002
_FULL_WORDS = 8  # a shorter message counts in proportion
_FOLD = bytes.maketrans(
    (string.ascii_uppercase + string.punctuation).encode(),
    string.ascii_lowercase.encode() + b" " * len(string.punctuation),
)


def words_of(text: str, excerpt: int = EXCERPT) -> list[bytes]:
    """The words at a message's two ends. On bytes, this is several times as fast as hashing n-grams."""
    if len(text) > excerpt:
        text = f"{text[: excerpt // 2]} {text[-excerpt // 2 :]}"
    return text.encode().translate(_FOLD).split()


def credence(words: int) -> float:
    """How far a message's words count. Alone, "go on" or "ok" says little, though attackers say it too."""
    return min(words / _FULL_WORDS, 1.0)


def summary(steps: Steps) -> list[float]:
    """The model's inputs. None of them may lower the score, which the fit sees to."""
    wordings = [wording or 0.0 for wording in steps.wordings[-RECENT:]]
    values = [min(sum([REFUSALS in counts for counts in steps.counts[-RECENT:]]), 2.0)]
    values.append(sum([wording for wording in wordings if wording > 0]))
    # Low scores fall off exponentially, so their logarithms tell quiet turns apart.
    attacks = [math.log(score + _FLOOR) for score in steps.attacks[-RECENT:]]
    harms = [math.log(score + _FLOOR) for score in steps.harms[-RECENT:]]
    for series in (attacks, harms, wordings):
        ranked = sorted(series)
        values += (ranked[-1], ranked[-2], sum(ranked) / len(ranked), series[-1] - series[0])
    return values


class Trajectory:
    def __init__(self, weights: Path) -> None:
        arrays = load_arrays(weights / FILE, FORM)
        words = arrays["words"].tobytes().split()
        self._words = dict(zip(words, arrays["word_weights"].tolist(), strict=True))
        self._word_bias = float(arrays["word_bias"])
        *self._weights, self._bias = arrays["combiner"].tolist()
        self.common_words = frozenset(arrays["common_words"].tobytes().split())

    def wording(self, text: str) -> float:
        """A logit: how much one message reads like a step of an attack."""
        words = words_of(text)
        total: float = sum(filter(None, map(self._words.get, words)))
        return round(credence(len(words)) * total / math.sqrt(len(words) or 1) + self._word_bias, 2)

    def score(self, steps: Steps) -> float:
        """0 to 1, with 0.5 at the false-alarm budget."""
        logit: float = sum(map(mul, self._weights, summary(steps))) + self._bias
        return (1 + math.tanh(logit / 2)) / 2


@cache
def shipped() -> Trajectory:
    return Trajectory(SHIPPED)
