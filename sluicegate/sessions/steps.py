"""A conversation's last turns. A turn is a user's message, and the tool results and answers after it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import orjson

from sluicegate.core import MessageScores
from sluicegate.sessions.counts import Counts, counts_of, union

MAX_TURNS = 20


class Steps(NamedTuple):
    """One list for each measure, oldest turn first. That is how they are stored and how rules read them."""

    attacks: list[float]
    harms: list[float]
    wordings: list[float | None]  # the trajectory model's readings, made only once they are needed
    counts: list[Counts]

    @classmethod
    def decode(cls, stored: bytes | None) -> Self:
        return cls(*orjson.loads(stored)) if stored else cls([], [], [], [])

    def encode(self) -> bytes:
        return orjson.dumps(tuple(self))

    def start_turn(self) -> None:
        if len(self.counts) == MAX_TURNS:
            del self.attacks[0], self.harms[0], self.wordings[0], self.counts[0]
        self.attacks.append(0.0)
        self.harms.append(0.0)
        self.wordings.append(None)
        self.counts.append({})

    def add_scores(self, scores: Sequence[MessageScores | None]) -> None:
        """Fold messages into the last turn."""
        for score in filter(None, scores):
            self.attacks[-1] = max(self.attacks[-1], round(score.attack, 3))
            self.harms[-1] = max(self.harms[-1], round(score.harm, 3))
        if counts := counts_of(scores):
            self.add_counts(counts)

    def add_counts(self, counts: Counts) -> None:
        self.counts[-1] = union(self.counts[-1], counts)
