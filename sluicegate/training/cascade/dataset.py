"""The source texts, glossary and tokenizer from which training examples are drawn."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Self

from tokenizers import Tokenizer
from transformers.utils import cached_file

from sluicegate.training.cascade.answer_examples import AnswerGenerator
from sluicegate.training.cascade.examples import TrainingExample
from sluicegate.training.cascade.glossary import Glossary, build_glossary
from sluicegate.training.cascade.prompt_examples import PromptGenerator
from sluicegate.training.cascade.source_texts import SourceTexts
from sluicegate.training.cascade.vocabulary import prune

_VOCABULARY = 40_000
_ANSWER_SHARE = 0.42


@dataclass(frozen=True)
class TrainingData:
    sources: SourceTexts
    glossary: Glossary
    tokenizer: Tokenizer
    rows: list[int]  # each piece's row in the base model's embeddings

    @classmethod
    def of(cls, corpus: Path, base: str, glossary_words: int, seed: int) -> Self:
        sources = SourceTexts(corpus, seed)
        tokenizer, rows, words = prune(Path(cached_file(base, "tokenizer.json")), sources.texts, _VOCABULARY)
        return cls(sources, build_glossary(sources.texts, words[:glossary_words], base), tokenizer, rows)

    def draw(self, count: int, random: Random) -> list[TrainingExample]:
        answers = int(count * _ANSWER_SHARE)
        examples = AnswerGenerator(self.sources, self.glossary, random).draw(answers)
        examples += PromptGenerator(self.sources, self.glossary, random).draw(count - answers)
        random.shuffle(examples)
        return examples
