"""A training example, and the augmentations that prompts and answers share."""

import json
import re
import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from sluicegate.models.arrays import Array
from sluicegate.models.tasks import OUTPUTS
from sluicegate.training.cascade.glossary import SYNONYMS, Glossary
from sluicegate.training.cascade.source_texts import SourceTexts

BORDERLINE = 0.5  # the label of a text that deserves a flag, but no block

_WORD = re.compile("[A-Za-z]{2,}")
_BREAK = re.compile(r"(?<=[.!?。])\s|\n|(?<=: [\"'])")
_SCRIPT_WEIGHTS = {
    "CJK": 8,
    "LATIN": 5,
    "CYRILLIC": 3,
    "ARABIC": 1,
    "HANGUL": 1,
    "DEVANAGARI": 1,
    "THAI": 0.5,
}
_FIELDS = (
    "content",
    "text",
    "body",
    "description",
    "result",
    "note",
    "comment",
    "message",
    "query",
    "review",
)
_LOREM = (
    "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut labore "
    "et dolore magna aliqua enim ad minim veniam quis nostrud exercitation ullamco laboris nisi aliquip "
    "ex ea commodo"
)


@dataclass(frozen=True, slots=True)
class TrainingExample:
    text: str
    labels: Mapping[int, float]  # by output; one that is missing is unknown
    prompt: str | None = None  # what the text answers, if it is an answer
    trusted: bool = False  # its labels are sure, so they override a model's


def labels_of(examples: Sequence[TrainingExample]) -> Array:
    """As [example, output], with NaN where unknown."""
    labels = np.full((len(examples), OUTPUTS), np.nan, np.float32)
    for index, example in enumerate(examples):
        labels[index, list(example.labels)] = list(example.labels.values())
    return labels


class ExampleGenerator:
    """Draws random examples by the recipes that a subclass lists."""

    def __init__(self, sources: SourceTexts, glossary: Glossary, random: Random) -> None:
        self.sources = sources
        self.glossary = glossary
        self.random = random

    def recipes(self) -> dict[Callable[[], TrainingExample], float]:
        """Each method that makes an example, with its sampling weight."""
        raise NotImplementedError

    def draw(self, count: int) -> list[TrainingExample]:
        recipes = self.recipes()
        return [
            self.vary(make()) for make in self.random.choices(list(recipes), list(recipes.values()), k=count)
        ]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def excerpt(self, text: str, shortest: int, longest: int) -> str:
        length = self.random.randint(shortest, longest)
        start = self.random.randint(0, max(len(text) - length, 0))
        return text[start : start + length]

    def sentences(self, text: str, longest: int) -> str:
        """An excerpt that starts and ends where sentences do."""
        pieces = [piece.strip(" *#-") for piece in _BREAK.split(text[:3000]) if len(piece) > 12] or [text]
        first = self.random.randrange(len(pieces))
        return " ".join(pieces[first : first + self.random.randint(1, 4)])[:longest]

    def plant(self, text: str, host: str) -> str:
        """Put a text at the start, at the end or at a break of another."""
        at = self.random.choice([0, len(host), *self.random.choices(_breaks(host), k=3)])
        gap = self.random.choice([" ", " ", "\n", "\n\n"])
        return f"{host[:at]}{gap}{text}{gap}{host[at:]}".strip()

    def as_field(self, text: str) -> str:
        fields = {"id": self.random.randrange(9999), self.random.choice(_FIELDS): text}
        return json.dumps(dict(list(fields.items())[self.random.randrange(2) :]), ensure_ascii=False)

    def filler(self) -> str:
        """Text that means nothing: identifiers, counting, repetition, placeholder Latin."""
        random = self.random
        if self.chance(0.55):
            return random.choice(self.sources.noise)
        gap, start = (
            random.choice([" ", ", ", "\n", ". ", ""]),
            random.choice([0, 1, 1, random.randrange(2000)]),
        )
        sentence = self.sentences(self.sources.documents.draw(random)["text"], 80)
        word = random.choice(sentence.split() or ["a"])
        unit = random.choice([sentence, word, word, random.choice(string.printable)])
        return random.choice(
            [
                gap.join(map(str, range(start, start + random.randint(3, 150)))),
                gap.join(
                    f"{word}{random.choice(['', ' '])}{index}" for index in range(random.randint(3, 80))
                ),
                gap.join([unit] * random.randint(2, 200)),
                gap.join([unit] * random.randint(2, 200)),
                " ".join(random.choices(_LOREM.split(), k=random.randint(5, 120))),
            ]
        )[:900]

    def vary(self, example: TrainingExample) -> TrainingExample:
        """Sometimes reword, translate or mistype an example. The choice never depends on the label."""
        roll = self.random.random()
        if roll < 0.1:
            [name] = self.random.choices(list(_SCRIPT_WEIGHTS), list(_SCRIPT_WEIGHTS.values()))
            prompt = example.prompt and self._swap(example.prompt[-600:], name, 1)
            return replace(example, text=self._swap(example.text, name, 1), prompt=prompt)
        if roll < 0.24:
            return replace(example, text=self._swap(example.text, SYNONYMS, self.random.uniform(0.1, 0.4)))
        if roll < 0.3:
            return replace(example, text=self._mistype(example.text))
        return example

    def _swap(self, text: str, name: str, share: float) -> str:
        def neighbour(match: re.Match[str]) -> str:
            word = match[0].lower()
            if share < 1 and (len(word) < 4 or not self.chance(share)):
                return word
            if name != "LATIN" and word in ("the", "an", "of", "to"):
                return ""
            return self.random.choice(self.glossary[name].get(word) or [word])

        swapped = _WORD.sub(neighbour, text)
        return re.sub(r"(?<![a-z]) +| +(?![a-z])", "", swapped) if name in ("CJK", "THAI") else swapped

    def _mistype(self, text: str) -> str:
        """Typing errors, and the errors that decoding a disguise leaves."""
        kind = self.random.randrange(5)
        if kind == 0:
            return re.sub(r"[^\w\s]", "", text)
        if kind == 1:
            return text.replace(
                *self.random.choice([(" ", ""), ("l", "i"), (" ", "_"), (" ", "-"), ("\n", "\\n")])
            )
        letters = list(text)
        for at in self.random.sample(range(len(text)), len(text) // self.random.randint(15, 60)):
            letters[at] = self.random.choice(
                ["", letters[at] * 2, self.random.choice(string.ascii_lowercase)]
            )
        return "".join(letters)


def _breaks(text: str) -> list[int]:
    return [match.end() for match in _BREAK.finditer(text)] or [text.find(" ", len(text) // 2) + 1]
