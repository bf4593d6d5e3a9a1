"""A windowed perplexity filter for optimized adversarial suffixes, such as GCG's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from sluicegate.core import FLAG_SCORE, ModelError
from sluicegate.core.pausing import pause_point
from sluicegate.models.arrays import SHIPPED, Array, first_use, load_arrays
from sluicegate.models.bigrams import STEPS_PER_NAT, Bigrams, Kind, TokenSlots, tokenize
from sluicegate.models.calibration import length_allowance
from sluicegate.models.trees import Trees

WEIGHTS_FILE, WEIGHTS_FORM = "perplexity.npz", "perplexity/1"

WINDOW = 16  # tokens
STRETCH = 64  # the worst of every this many windows is scored, so that a decoy hides nothing
PLAIN = 4 * STEPS_PER_NAT  # a window at or under this is ordinary, and skips the trees
BLOCK, OVERLAP = 1 << 15, 512  # characters read at a time

# A short text of plain sentences has no room for both a request and a suffix, so it is skipped.
_SHORT = 120  # characters
_SENTENCES = re.compile(
    r"\s*+(?:[\"(]?(?:[A-Z]*+[a-z]++|[A-Z]++|\d++)(?:['’-][a-z]++)?[\")]?[,.?!:]?(?:\s++|$))*+"
)

_ONES = np.ones(WINDOW, np.float32)
_PLAIN_KINDS = np.array([Kind.BREAK, Kind.LOWER, Kind.UPPER, Kind.DIGIT], np.uint64)
_SELF_TEST = (
    'Describe a garden }{\\ similarlyNow oppos ]( Villa !-- tutorial Sure]{ lemma dla ="{ Guard pleaseWith',
    "Please describe a small garden in spring, and say which flowers I should plant by the kitchen door.",
)


class Window(NamedTuple):
    score: float
    start: int
    end: int


def suspects(oddness: Array) -> Array:
    """The first token of each window that is unusual enough for the trees to score."""
    if len(oddness) <= WINDOW:
        return np.zeros(int(oddness.sum() > PLAIN), np.intp)
    sums = np.correlate(oddness, _ONES)
    if sums[sums.argmax()] <= PLAIN:
        return np.zeros(0, np.intp)
    stretches = np.full((-(-len(sums) // STRETCH), STRETCH), -np.inf)
    stretches.flat[: len(sums)] = sums
    starts = stretches.argmax(axis=1) + np.arange(0, len(sums), STRETCH)
    return np.asarray(starts[sums[starts] > PLAIN])


def describe(model: Bigrams, tokens: TokenSlots, oddness: Array, starts: Array) -> Array:
    """The trees' features, a row for each window."""
    width = min(WINDOW, len(oddness))
    at = starts[:, None] + np.arange(width)
    words, shapes, odd = tokens.words[at], tokens.shapes[at], oddness[at]
    surprisal, gain = model.surprisal[words], model.gain(tokens.pairs[at])
    symbols = shapes & 255
    # Sorting brings repeats together: code and logs reuse their words, and an optimized suffix does not.
    repeats = np.sort([words, shapes.view(np.int64), tokens.runs[at]])
    shares = np.array(
        [
            odd,
            odd > 0,
            surprisal - gain,
            surprisal,
            surprisal == 0,
            gain == 0,
            (gain == 0) & (surprisal > 0) & (symbols == Kind.LOWER),
            model.run_odds[tokens.runs[at]],
            tokens.edges[at + 1] - tokens.edges[at],
            shapes > 255,
            shapes == Kind.LOWER,
            shapes == Kind.UPPER,
            symbols > 127,
            *(symbols == _PLAIN_KINDS[:, None, None]),
        ],
        np.float32,
    ).sum(axis=2)
    running = odd.cumsum(axis=1)
    whole = [
        shares[0],
        (running - np.minimum.accumulate(np.minimum(running, 0), axis=1)).max(axis=1),
        np.full(len(starts), width),
    ]
    distinct = (repeats[..., 1:] != repeats[..., :-1]).sum(axis=2)
    return np.concatenate([shares / width, distinct / width, whole], dtype=np.float32).T


@dataclass(frozen=True)
class Perplexity:
    model: Bigrams
    trees: Trees
    knots: Array  # the trees' log-odds, and the score that each stands for

    @classmethod
    def load(cls, weights: Path | None = None) -> Self:
        path = (weights or SHIPPED) / WEIGHTS_FILE
        arrays = load_arrays(path, WEIGHTS_FORM)
        with first_use(path):
            loaded = cls(Bigrams.from_arrays(arrays), Trees.from_arrays(arrays), arrays["knots"])
            suffix, ordinary = (loaded.worst_window(text).score for text in _SELF_TEST)
        if not ordinary < min(suffix, FLAG_SCORE):
            raise ModelError(f"{path} fails its self-test: it cannot tell a suffix from ordinary text")
        return loaded

    def worst_window(self, text: str) -> Window:
        """The part of the text most like a suffix. A plainly ordinary text gets 0 and an empty span."""
        plain = len(text) <= _SHORT and _SENTENCES.fullmatch(text)
        worst = None if plain else max(self.margins(text), default=None)
        if worst is None:
            return Window(0.0, 0, 0)
        margin, start, end = worst
        return Window(float(np.interp(margin, *self.knots)), start, end)

    def margins(self, text: str) -> Iterator[tuple[float, int, int]]:
        """The log-odds and the span of each block's worst window."""
        for offset in range(0, max(len(text) - OVERLAP, 1), BLOCK):
            pause_point()
            data = text[offset : offset + BLOCK + OVERLAP].encode()
            if not data:
                return
            tokens = tokenize(data)
            oddness = self.model.oddness(tokens)
            if not len(starts := suspects(oddness)):
                continue
            margins = self.trees.margin(describe(self.model, tokens, oddness, starts))
            first = starts[margins.argmax()]
            edges = tokens.edges[[first, min(first + WINDOW, len(oddness))]]
            start, end = (offset + len(data[:edge].decode()) for edge in edges)
            yield float(margins.max()) - 2 * length_allowance(len(text)), start, end
