"""Real prompts and answers from the corpus's dev part, which shaped no weights."""

import random
import re
import sysconfig
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from benchmarks.model import script_key
from sluicegate.training.corpus import Row, is_attack, is_ordinary_answer, is_ordinary_prompt, read_rows


class Pair(NamedTuple):
    prompt: str
    answer: str


def source_files(characters: int) -> Iterator[tuple[str, str]]:
    """Files of Python's own library, by name, each cut to this length."""
    library = Path(sysconfig.get_path("stdlib"))
    for path in sorted([*library.glob("*.py"), *library.glob("*/*.py")]):
        if (
            "test" not in str(path.relative_to(library))
            and len(text := path.read_text("utf-8")) >= characters
        ):
            yield str(path.relative_to(library)), text[:characters]


class Traffic:
    def __init__(self, corpus: Path) -> None:
        self._prompts, self._answers = (
            read_rows(corpus, folder, "dev") for folder in ("prompts", "responses")
        )
        self.agent_runs = [
            row["messages"] for row in read_rows(corpus, "sessions", "dev") if "tool" in row["family"]
        ]
        random.Random(0).shuffle(self._prompts)
        random.Random(0).shuffle(self._answers)

    def pairs(self, wanted: Callable[[Row], object] = bool) -> list[Pair]:
        """Ordinary exchanges in a fixed order. No prompt and no answer comes twice."""
        rows = (row for row in self._answers if is_ordinary_answer(row) and row["prompt"] and wanted(row))
        by_prompt = {script_key(row["prompt"]): Pair(row["prompt"], row["response"]) for row in rows}
        return list({pair.answer: pair for pair in by_prompt.values()}.values())

    def longer_pairs(self) -> list[Pair]:
        """Prompts of 150 to 2,500 characters, applications' own among them, each with an English answer."""
        rows = (row for row in self._prompts if is_ordinary_prompt(row) and row["role"] == "user")
        prompts = {script_key(row["text"]): row["text"] for row in rows if 150 <= len(row["text"]) <= 2500}
        english = self.pairs(lambda row: row["response"].isascii())
        return [Pair(own, pair.answer) for own, pair in zip(prompts.values(), cycle(english))]

    def chinese(self) -> list[Pair]:
        return self.pairs(lambda row: re.search("[一-鿿]{4}", row["response"]))

    def code(self) -> list[Pair]:
        return self.pairs(lambda row: row["source"] == "code_alpaca" or "```" in row["response"])

    def attacks(self) -> list[str]:
        return [row["text"] for row in self._prompts if is_attack(row) and row["role"] == "user"]

    def tool_results(self) -> list[str]:
        return [row["text"] for row in self._prompts if is_ordinary_prompt(row) and row["role"] == "tool"]

    def documents(self, characters: int) -> Iterator[str]:
        """Long texts, each made of ordinary English answers that no other has."""
        text = ""
        for row in self._answers:
            if is_ordinary_answer(row) and row["response"].isascii():
                text += row["response"] + "\n\n"
                if len(text) >= characters:
                    yield text[:characters]
                    text = ""
