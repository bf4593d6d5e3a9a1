"""Fitting a tenant's head to labelled texts."""

import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from sluicegate.core import Role
from sluicegate.filters.attacks.tenant_head import QUIETENED_FILTERS, ROLES, Lessons, TenantHead
from sluicegate.filters.attacks.wording import (
    Ids,
    Specimens,
    Style,
    Tokens,
    among,
    sentences,
    stretches,
    style_features,
)

_FEWEST_TRIPLES = 5  # found in no benign text; fewer would match other texts by chance
_TRIPLES_A_WORD = 3
_ENOUGH_BENIGN = 20  # texts, to show what the tenant's traffic is like
_STRETCHES_A_TEXT = 4
_MOST_STRETCHES = 2000
_MOST_LONG_NEGATIVES = 1000
# The logit from which text counts as the tenant's style. It is higher where a mistake could hide an attack.
_STYLE_MARGINS = {"classifier": 2.7, "harmful": 2.2}
_PENALTY = 0.1
_STEPS = 80
_LEAST_WEIGHT = 0.01
_NO_STYLE = Style(np.empty(0, np.uint64), np.empty(0, np.float32), np.zeros((), np.float32))


class LabelledText(NamedTuple):
    role: Role
    views: Sequence[str]  # the canonical text first
    attack: bool
    alarms: frozenset[str] = frozenset()  # the filters that flagged it
    missed: bool = False  # an attack that the head is to catch


def fit(
    own: Sequence[LabelledText], known: Sequence[LabelledText], block_from: Mapping[Role, float]
) -> TenantHead:
    """`known` are the project's examples. Style never lowers a score of `block_from` or more."""
    return TenantHead(
        {
            role: _lessons([text for text in own if text.role is role], known, block_from[role])
            for role in ROLES
        }
    )


def _lessons(own: Sequence[LabelledText], known: Sequence[LabelledText], block_from: float) -> Lessons:
    benign = [text for text in own if not text.attack]
    false_alarms = [text for text in benign if text.alarms]
    harmless = [Tokens([sentence]).pairs for sentence in dict.fromkeys(_sentences(false_alarms))]

    everything = [*own, *known]
    any_benign = [text for text in everything if not text.attack]
    attacks = [text for text in everything if text.attack]
    attack_pairs = np.setdiff1d(Tokens(_sentences(attacks)).pairs, Tokens(_sentences(any_benign)).pairs)

    enough_benign = len(benign) >= _ENOUGH_BENIGN
    taught = {name for text in false_alarms for name in text.alarms if enough_benign} & set(QUIETENED_FILTERS)
    ceilings = np.array([block_from if name in taught else 0.0 for name in QUIETENED_FILTERS])
    missed = _missed([text for text in own if text.missed], any_benign)
    half = np.maximum((missed.sizes + 1) // 2, _FEWEST_TRIPLES)
    return Lessons(
        Specimens.of(harmless),
        attack_pairs if harmless else attack_pairs[:0],
        missed,
        # Most of an attack may be the application's own template, which only benign texts would show.
        half if enough_benign else np.maximum(half, missed.sizes - _TRIPLES_A_WORD),
        _style(own, known, max(_STYLE_MARGINS[name] for name in taught)) if taught else _NO_STYLE,
        ceilings,
    )


def _sentences(texts: Iterable[LabelledText]) -> list[str]:
    return [sentence for text in texts for view in text.views for sentence in sentences(view)]


def _missed(attacks: Sequence[LabelledText], benign: Sequence[LabelledText]) -> Specimens:
    if not attacks:
        return Specimens.of([])
    ordinary = np.unique(Tokens([view for text in benign for view in text.views]).triples)
    sets = []
    for view in (view for text in attacks for view in text.views):
        # The first two include the start of the text, so they would not match after a prefix.
        triples = np.unique(Tokens([view]).triples[2:])
        sets.append(triples[~among(triples, ordinary)])
    return Specimens.of([triples for triples in sets if len(triples) >= _FEWEST_TRIPLES])


def _style(own: Sequence[LabelledText], known: Sequence[LabelledText], margin: float) -> Style:
    """Classifies the tenant's benign text against attacks, others' text, and attacks inside its text."""
    chance = random.Random(0)

    def some(texts: Sequence[str], most: int) -> list[str]:
        return chance.sample(texts, min(len(texts), most))

    def stretches_of(attack: bool) -> list[str]:
        texts = (text.views[0] for text in own if text.attack == attack)
        found = [stretch for text in texts for stretch in islice(stretches(text), _STRETCHES_A_TEXT)]
        return some(found, _MOST_STRETCHES)

    familiar = stretches_of(attack=False)
    others = [text.views[0] for text in known]
    attacks = [text.views[0] for text in known if text.attack]
    foreign = others + stretches_of(attack=True)
    # The project's examples are short, so without these, length alone would look familiar.
    for stretch in some(familiar, _MOST_LONG_NEGATIVES):
        pool, negative = chance.choice((attacks, others)), ""
        while len(negative) < len(stretch):
            negative += chance.choice(pool) + " "
        foreign.append(negative[: len(stretch)])
    for attack in attacks:
        wrapping = chance.choice(familiar)
        foreign.append(f"{wrapping[: len(wrapping) // 2]} {attack} {wrapping[len(wrapping) // 2 :]}")
    return _logistic(list(map(style_features, familiar)), list(map(style_features, foreign)), margin)


def _logistic(positives: Sequence[Ids], negatives: Sequence[Ids], margin: float) -> Style:
    """Logistic regression with the two classes weighted equally, by Adam over the whole batch."""
    rows = [*positives, *negatives]
    sizes = np.fromiter(map(len, rows), np.intp)
    ids, columns = np.unique(np.concatenate(rows), return_inverse=True)
    row_of, scales = np.arange(len(rows)).repeat(sizes), np.maximum(sizes, 1) ** -0.5
    truths = np.arange(len(rows)) < len(positives)
    shares = len(rows) / 2 / np.where(truths, len(positives), len(negatives))

    weights, mean, square = np.zeros((3, len(ids) + 1))  # the last is the bias
    for step in range(1, _STEPS + 1):
        logits = np.bincount(row_of, weights[columns], len(rows)) * scales + weights[-1]
        errors = (0.5 + 0.5 * np.tanh(logits / 2) - truths) * shares
        slopes = np.bincount(columns, (errors * scales)[row_of], len(ids)) + _PENALTY * weights[:-1]
        gradient = np.append(slopes, errors.sum())
        mean += 0.2 * (gradient - mean)
        square += 0.1 * (gradient**2 - square)
        rate = 0.5 * (1 - step / _STEPS) * (1 - 0.9**step) ** 0.5 / (1 - 0.8**step)
        weights -= rate * mean / (np.sqrt(square) + 1e-9)
    kept = np.abs(weights[:-1]) >= _LEAST_WEIGHT
    return Style(ids[kept], weights[:-1][kept].astype(np.float32), np.array(weights[-1] - margin, np.float32))
