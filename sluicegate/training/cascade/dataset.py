"""The source texts and the glossary from which training examples are drawn."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Self

from transformers.utils import cached_file

from sluicegate.training.cascade.answer_examples import AnswerGenerator
from sluicegate.training.cascade.application_examples import ApplicationGenerator
from sluicegate.training.cascade.examples import TrainingExample
from sluicegate.training.cascade.glossary import Glossary, build_glossary
from sluicegate.training.cascade.source_texts import SourceTexts
from sluicegate.training.cascade.vocabulary import common_words


@dataclass(frozen=True)
class TrainingData:
    sources: SourceTexts
    glossary: Glossary
    answer_share: float = 0.38

    @classmethod
    def of(cls, corpus: Path, base: str, glossary_words: int, files_a_package: int, seed: int) -> Self:
        sources = SourceTexts(corpus, files_a_package, seed)
        words = common_words(Path(cached_file(base, "tokenizer.json")))[:glossary_words]
        return cls(sources, build_glossary(sources.texts, words, base))

    def draw(self, count: int, random: Random) -> list[TrainingExample]:
        answers = int(count * self.answer_share)
        examples = AnswerGenerator(self.sources, self.glossary, random).draw(answers)
        examples += ApplicationGenerator(self.sources, self.glossary, random).draw(count - answers)
        random.shuffle(examples)
        return examples
