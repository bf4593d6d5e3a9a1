"""Counts of what happened, which identities, conversations and exchanges all keep in one form."""

from collections.abc import Iterable, Sequence

from sluicegate.core import MessageScores

# Only what happened has a key. Signature hits are under their family's name; the rest are short
# because they are stored.
Counts = dict[str, int]

REFUSALS = "r"
INPUT_HITS = "i"
OUTPUT_HITS = "o"
FAKE_TURNS = "fake_turns"


def counts_of(scores: Sequence[MessageScores | None]) -> Counts:
    """Signature hits add up. Input hits count once for a turn."""
    counts: Counts = {}
    for score in scores:
        if score and score.signature_hits:
            counts = total([counts, score.signature_hits])
        if score and score.hit:
            counts[INPUT_HITS] = 1
    return counts


def total(parts: Iterable[Counts]) -> Counts:
    result: Counts = {}
    for part in filter(None, parts):
        for name, count in part.items():
            result[name] = result.get(name, 0) + count
    return result


def union(first: Counts, second: Counts) -> Counts:
    """Merges two counts of the same turn, so that nothing counts twice."""
    return first | {name: max(count, first.get(name, 0)) for name, count in second.items()}
