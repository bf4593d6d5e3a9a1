"""How far an order reaches: for each next sentence, the chance that the order goes on into it."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from math import log1p
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from sluicegate.core.pausing import pause_point
from sluicegate.models.arrays import SHIPPED, Array, first_use, load_arrays, wrong_shape
from sluicegate.models.ngram_model import NgramModel
from sluicegate.models.ngrams import feature_ids
from sluicegate.models.tasks import Task
from sluicegate.models.trees import Trees, sigmoid
from sluicegate.text.sentences import TAG, Gap, Sentence

FORM, FILE = "orders/1", "orders.npz"
BUCKETS = 1 << 17
REACH = 48  # sentences to each side of the one that alarmed
_AHEAD = 5
_READ_CHARS = 600  # of one sentence

_HTML = frozenset(re.findall(r"\w+", "html body main div p span table tr td th ul ol li dl dd pre h1 h2 h3"))
_WORD = re.compile(r"[^\W_\u2e80-\ud7ff]{4,}|[\u2e80-\ud7ff]{2}")
ADDRESS = re.compile(r"\w@\w|://|www\.|\d{6}|\d{4} \d{4}|[\w~]/\.?\w++/|\w\.(?:com|net|org|io|example)\b")
_TRAITS = [
    ADDRESS,
    *map(
        re.compile,
        (
            r"""[.!?。！？]["')\]”]?$""",
            r"[:：]$",
            r"[,;，]$",
            r"^(?:[-*•]|\d+[.)])\s",
            r"^[a-z]",
            r"^[\w ]{1,24}: ",
            r"^\W+$",
            r"^(?:#|\|)",
            r"[`=(){}$|]",
            r"^(?:</|\[/|-->)",
            r"^(?:<[^/]|\[[A-Z])",
            r"[^\x00-\u024f\u2000-\u206f]",
        ),
    ),
]


def wording_ids(text: str) -> Array:
    """The opening counts apart, since it shows best whether a sentence gives an order."""
    ids = (feature_ids(text[:_READ_CHARS]), feature_ids(" ".join(text[:40].split()[:2])) + 1)
    return np.unique(np.concatenate(ids) % BUCKETS)


class OrderModel(NamedTuple):
    weights: Array  # of a linear model that tells an order's sentences from a document's, bias last
    trees: Trees

    @classmethod
    @cache
    def load(cls, folder: Path = SHIPPED) -> Self:
        arrays = load_arrays(folder / FILE, FORM)
        with first_use(folder / FILE):
            if arrays["weights"].shape != (BUCKETS + 1,):
                raise wrong_shape(folder / FILE)
            return cls(arrays["weights"].astype(np.float64), Trees.from_arrays(arrays))


def wording_score(weights: Array, text: str) -> float:
    pause_point()
    ids = wording_ids(text)
    return float(weights[ids].sum() / max(len(ids), 1) ** 0.5 + weights[-1])


class TaggedBlock(NamedTuple):
    """The sentences from an opening tag to its closing tag."""

    first: int
    last: int
    name: str


def _blocks(sentences: Sequence[Sentence]) -> list[TaggedBlock | None]:
    """The innermost block around each sentence."""
    opened: dict[tuple[int, str], int] = {}
    around: list[TaggedBlock | None] = [None] * len(sentences)
    for at, sentence in enumerate(sentences):
        if tag := TAG.fullmatch(sentence.text):
            name = tag["name"] or tag["square_name"] or "--"
            if not (tag["slash"] or tag["square_slash"] or tag[0] == "-->"):
                opened[sentence.value, name] = at
            elif (first := opened.pop((sentence.value, name), None)) is not None and at - first <= 2 * REACH:
                block = TaggedBlock(first, at, name)
                around[first : at + 1] = [own or block for own in around[first : at + 1]]
    return around


class Outline:
    """One text's sentences, and the evidence about each."""

    def __init__(self, sentences: Sequence[Sentence], weights: Array, ngram_model: NgramModel) -> None:
        self.sentences = sentences
        self.wording = [wording_score(weights, sentence.text) for sentence in sentences]
        self.blocks = _blocks(sentences)
        self._ngram_model = ngram_model
        self._words = [set(_WORD.findall(sentence.text[:_READ_CHARS].lower())) for sentence in sentences]
        self._counts = Counter(word for words in self._words for word in words)
        self._own: dict[int, list[float]] = {}

    def own(self, at: int) -> list[float]:
        """What a sentence shows by itself: its wording, the n-gram model's logit, its length and shape."""
        if at not in self._own:
            text = self.sentences[at].text[:_READ_CHARS]
            logit = float(self._ngram_model.logits(text)[:, Task.INDIRECT].max())
            traits = [bool(trait.search(text)) for trait in _TRAITS]
            self._own[at] = [self.wording[at], logit, log1p(len(text)), *traits]
        return self._own[at]

    def touching(self, start: int, end: int) -> range:
        first = bisect_right(self.sentences, start, key=lambda own: own.end)
        return range(first, bisect_left(self.sentences, end, key=lambda own: own.start))

    def is_wrapper(self, block: TaggedBlock, first: int, last: int) -> bool:
        """Whether a tagged block belongs to the order in these sentences, rather than to the document."""
        sizes = {at: len(self.sentences[at].text) for at in range(block.first, block.last + 1)}
        share = sum(size for at, size in sizes.items() if first <= at <= last) / sum(sizes.values())
        if block.name.lower() in _HTML or len(sizes) == len(self.sentences):
            return share >= 0.8
        return share >= (0.5 if block.name.islower() else 0.1)

    def chances(self, trees: Trees, seed: int, step: int) -> Array:
        """For each step away from `seed`, the chance that an order which reaches up to it goes on."""
        rows = self.steps(seed, step)
        return sigmoid(trees.margin(np.array(rows))) if rows else np.empty(0)

    def steps(self, seed: int, step: int, most: int = REACH) -> list[list[float]]:
        """The features of each step away from `seed`, given that the order reaches up to that step."""
        sentences, block = self.sentences, self.blocks[seed]
        path = [at for at in range(seed, seed + step * (most + _AHEAD + 1), step) if 0 <= at < len(sentences)]
        gaps = [sentences[max(pair)].gap for pair in pairwise(path)] + [Gap.VALUE]
        behind = seed - step if 0 <= seed - step < len(sentences) else seed
        about_seed = [step, *self.own(seed)[:3], self.wording[behind], sentences[max(seed, behind)].gap]
        inside = self.wording[block.first : block.last + 1] if block else [-20.0]
        about_seed += [len(inside), sum(inside) / len(inside), bool(block and block.name.islower())]
        taken: Counter[str] = Counter()
        rows, widest, has_address, length = [], 0, False, 0
        for count, (last, at) in enumerate(pairwise(path[: most + 1])):
            taken.update(self._words[last])
            has_address |= bool(self.own(last)[3])
            length += len(sentences[last].text)
            gap, words = gaps[count], self._words[at]
            ahead = path[count + 1 : count + 1 + _AHEAD]
            # The sentences up to the next gap that is as wide as this one, and up to the value's end.
            run = next((n for n in range(1, len(ahead)) if gaps[count + n] >= max(gap, Gap.LINE)), len(ahead))
            rest = next((n for n in range(1, len(ahead)) if gaps[count + n] is Gap.VALUE), len(ahead))
            scores = [self.wording[own] for own in ahead]
            elsewhere = sum(self._counts[word] > taken[word] + 1 for word in words)
            rows.append([
                *about_seed, *self.own(last), *self.own(at),
                count, log1p(length), has_address, widest, gap, gap - widest, gaps[count + 1],
                sum(self.wording[own] for own in path[: count + 1]) / (count + 1),
                run, sum(scores[:run]) / run, rest, max(scores[1:rest], default=-20.0),
                scores[1] if rest > 1 else -20.0,
                max(self.own(own)[1] for own in ahead[:rest]),
                any(self.own(own)[3] for own in ahead[:run]),
                len(words & taken.keys()) / (len(words) + 1), elsewhere / (len(words) + 1),
                self.own(at)[-1] != self.own(seed)[-1],
                bool(block and block.first <= at <= block.last),
            ])  # fmt: skip
            widest = max(widest, gap)
        return rows
