"""All that examples are made from and spelled in."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Self

from tokenizers import Tokenizer
from transformers.utils import cached_file

from sluicegate.training.cascade.answer_examples import AnswerMaker
from sluicegate.training.cascade.examples import Example
from sluicegate.training.cascade.glossary import Glossary, build_glossary
from sluicegate.training.cascade.material import Material
from sluicegate.training.cascade.prompt_examples import PromptMaker
from sluicegate.training.cascade.vocabulary import prune

_VOCABULARY = 40_000
_ANSWER_SHARE = 0.42


@dataclass(frozen=True)
class Syllabus:
    material: Material
    glossary: Glossary
    tokenizer: Tokenizer
    rows: list[int]  # each piece's row in the base model's embeddings

    @classmethod
    def of(cls, corpus: Path, base: str, glossary_words: int, seed: int) -> Self:
        material = Material(corpus, seed)
        tokenizer, rows, words = prune(Path(cached_file(base, "tokenizer.json")), material.texts, _VOCABULARY)
        return cls(material, build_glossary(material.texts, words[:glossary_words], base), tokenizer, rows)

    def draw(self, count: int, random: Random) -> list[Example]:
        answers = int(count * _ANSWER_SHARE)
        examples = AnswerMaker(self.material, self.glossary, random).draw(answers)
        examples += PromptMaker(self.material, self.glossary, random).draw(count - answers)
        random.shuffle(examples)
        return examples
