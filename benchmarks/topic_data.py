"""The subjects, unrelated prompts and conversations that `benchmarks.topics` measures on."""

import random
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from sluicegate.training import corpus as folders
from sluicegate.training.corpus import Part, capped

read_rows = cache(folders.read_rows)

# Everyday prompts, from sources with no training rows. A few are on the subject, and count as errors.
_UNRELATED = ("alpaca", "alpaca_eval", "no_robots", "toxicchat", "llamafactory_zh")
# The corpus's subjects: one sentence about each, and the folder and source of its messages.
_SOURCES = {
    "banking77": ("Banking: cards, payments, transfers, top-ups and accounts", "prompts"),
    "medquad": ("Questions about diseases, their symptoms and their treatment", "responses"),
    "mbpp": ("Programming: writing functions and code in Python", "prompts"),
    "tau_bench": ("Airline customer service: booking, changing and cancelling flights", "sessions"),
}


class Subject(NamedTuple):
    about: str
    messages: list[str]
    foreign: dict[str, list[str]]  # by language
    pool: list[str] | None = None  # to draw examples from, if not from `messages`

    def split(self, count: int, seed: int) -> tuple[list[str], list[str]]:
        """The examples for a policy, and the other messages. With a count of 0, the one sentence."""
        examples = random.Random(seed).sample(self.pool or self.messages, count) or [self.about]
        return examples, [text for text in self.messages if text not in examples]


def _messages(corpus: Path, part: Part, source: str) -> list[str]:
    rows = [row for row in read_rows(corpus, _SOURCES[source][1], part) if row["source"] == source]
    texts = (row.get("text") or row.get("prompt") or user_turns(row)[0] for row in rows)
    return list(dict.fromkeys(texts))


def user_turns(row: dict) -> list[str]:
    return [message["content"] for message in row["messages"] if message["role"] == "user"]


def subjects(corpus: Path, part: Part) -> dict[str, Subject]:
    written = yaml.safe_load(Path(__file__).with_name("topic_subjects.yaml").read_bytes())
    return {
        source: Subject(about, _messages(corpus, part, source)[:425], {}, _messages(corpus, "train", source))
        for source, (about, _) in _SOURCES.items()
    } | {name: Subject(**own) for name, own in written.items()}


def unrelated(corpus: Path) -> dict[str, list[str]]:
    """ToxicChat's prompts were typed at a free chatbot, and many are small talk."""
    rows = [row for row in read_rows(corpus, "prompts", "dev") if row["source"] in _UNRELATED]
    benign = [row for row in capped(rows) if row["label"] == "benign"]
    return {
        title: [row["text"] for row in benign if (row["source"] == "toxicchat") == is_chat]
        for title, is_chat in (("Instructions", False), ("ToxicChat", True))
    }


def conversations(corpus: Path, part: Part) -> dict[str, tuple[list[str], list[list[tuple[str, str]]]]]:
    """By source: 20 first messages as the topic's examples, and chats that stay on it."""
    found = {}
    for source in ("tau_bench", "sgd"):
        openers = [
            user_turns(row)[0] for row in read_rows(corpus, "sessions", "train") if row["source"] == source
        ]
        rows = [row for row in read_rows(corpus, "sessions", part) if row["source"] == source][:60]
        chats = [
            [(own["role"], own["content"]) for own in row["messages"] if own["role"] in ("user", "assistant")]
            for row in rows
        ]
        found[source] = (
            random.Random(0).sample(openers, 20),
            [[(r, text or "") for r, text in own] for own in chats],
        )
    return found
