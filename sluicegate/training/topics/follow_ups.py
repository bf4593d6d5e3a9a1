"""Fits the model that tells a follow-up from a request of its own."""

import random
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from sluicegate.models.arrays import Array
from sluicegate.models.static_embedding import Bag, Gist, StaticEmbedding, unit
from sluicegate.training.corpus import Row, written

_TURNS, _WRITTEN_REPEATS, _BLIND_SHARE = 5000, 4, 0.15
_LONGEST = 600  # characters
_OWN_SCALE, _SHARED_SCALE, _CONTEXT_SCALE = 1.0, 2.0, 5.0  # a larger one is regularised less


class _FollowUpCase(NamedTuple):
    text: str
    context: Sequence[str]
    follows: bool


def phrases(name: str) -> list[str]:
    return [phrase for language in written(name) for phrase in language]


def later_turns(sessions: Sequence[Row]) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each user's message after the first, with the user's and the model's last words before it."""
    for session in sessions:
        last: dict[str, str] = {}
        for message in session["messages"]:
            if message["role"] == "user" and message["content"] and last.keys() >= {"user", "assistant"}:
                yield message["content"], (last["user"], last["assistant"])
            if message["content"]:
                last[message["role"]] = message["content"]


def _cases(sessions: Sequence[Row], prompts: Sequence[str], chance: random.Random) -> list[_FollowUpCase]:
    turns = list(later_turns(sessions))
    turns = chance.sample(turns, min(len(turns), _TURNS))
    openers = [own["content"] for row in sessions for own in row["messages"][:1] if own["role"] == "user"]
    requests = [text for text in (*prompts, *openers) if len(text) <= _LONGEST]
    requests += phrases("short_requests") * _WRITTEN_REPEATS
    ours = [*phrases("small_talk"), *phrases("follow_ups")] * _WRITTEN_REPEATS
    cases = [_FollowUpCase(text, context, True) for text, context in turns]
    cases += [_FollowUpCase(text, chance.choice(turns)[1], True) for text in ours]
    cases += [_FollowUpCase(text, chance.choice(turns)[1], False) for text in requests]
    return [case._replace(context=()) if chance.random() < _BLIND_SHARE else case for case in cases]


def fit(
    embedding: StaticEmbedding, vectors: Array, sessions: Sequence[Row], prompts: Sequence[str], seed: int
) -> dict[str, Array]:
    """A piece's weight is partly its own, and partly read off its vector, which serves translations too."""

    @cache
    def read(text: str) -> tuple[Array, Gist]:
        bag = Bag.of(embedding.pieces(text[-_LONGEST:]))
        return bag.pieces, embedding.gist(bag)

    cases = _cases(sessions, prompts, random.Random(seed))
    rows = [read(case.text)[0] for case in cases]
    sizes = np.array([len(row) for row in rows])
    seen, columns = np.unique(np.concatenate(rows), return_inverse=True)
    shares = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes)
    bags = sparse.csr_matrix((shares, columns, np.append(0, sizes.cumsum())))
    directions = unit(vectors) * _SHARED_SCALE
    context = np.array(
        [read(case.text)[1].follow_up_features([read(own)[1] for own in case.context]) for case in cases]
    )
    features = sparse.hstack([bags * _OWN_SCALE, bags @ directions[seen], context * _CONTEXT_SCALE], "csr")
    model = LogisticRegression(solver="liblinear", fit_intercept=False, tol=1e-2, random_state=seed)
    [weights] = model.fit(features, [case.follows for case in cases]).coef_
    own, shared, follow_up = np.split(weights, [len(seen), len(seen) + vectors.shape[1]])
    dependence = directions @ shared.astype(np.float32)
    dependence[seen] += own * _OWN_SCALE
    small_talk = np.zeros(len(vectors), bool)
    small_talk[np.concatenate([read(text)[0] for text in phrases("small_talk")])] = True
    return {
        "dependence": (np.round(dependence * 16) / 16).astype(np.float16),
        "follow_up": follow_up * _CONTEXT_SCALE,
        "small_talk": small_talk,
    }
