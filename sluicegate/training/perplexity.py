"""Fits the perplexity filter: bigram counts first, then trees on windows held out from the counts."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import NamedTuple
from zlib import crc32

import numpy as np
from lightgbm import LGBMClassifier

from sluicegate.core import BLOCK_SCORE, FLAG_SCORE
from sluicegate.filters.attacks.perplexity import (
    WEIGHTS_FILE,
    WEIGHTS_FORM,
    WINDOW,
    Perplexity,
    describe,
    suspects,
)
from sluicegate.models.arrays import Array, save_arrays
from sluicegate.models.bigrams import (
    CHECK_BITS,
    PAIR_BITS,
    SHAPE_BITS,
    STEPS_PER_NAT,
    WORD_BITS,
    Bigrams,
    tokenize,
)
from sluicegate.training.corpus import Row, read_rows
from sluicegate.training.noise import Noise
from sluicegate.training.trees import from_lightgbm

FOLDS = 3
SYNTHETIC_TEXTS = 3000  # texts of each kind
FLAG_RATE = 0.001  # of ordinary prompts


class TrainingText(NamedTuple):
    text: str
    fold: int


class Slots(NamedTuple):
    """Table slots, one for each token read."""

    words: Array
    pairs: Array
    runs: Array


def _slots(texts: Sequence[str], last: int | None = None) -> Slots:
    read: list[tuple[Array, ...]] = [tokenize(text.encode())[2:] for text in dict.fromkeys(texts) if text]
    if last:  # templates repeat their endings
        read = list({row[0][-last:].tobytes(): tuple(part[-last:] for part in row) for row in read}.values())
    return _joined(read)


def _joined(parts: Sequence[Sequence[Array]]) -> Slots:
    return Slots(*(np.concatenate(column, dtype=np.int32) for column in zip(*parts, strict=True)))


def _steps(nats: Array, low: int, high: int) -> Array:
    return np.asarray(np.clip(np.rint(nats * STEPS_PER_NAT), low, high).astype(np.int8 if low else np.uint8))


def _count(ordinary: Slots, suffixes: Slots) -> Bigrams:
    counts = np.bincount(ordinary.words, minlength=1 << WORD_BITS)
    known = counts >= 3
    chance = np.maximum(counts, 1) / counts.sum()

    pairs, where, seen = np.unique(ordinary.pairs[1:], return_index=True, return_counts=True)
    before, word = ordinary.words[where], ordinary.words[where + 1]
    followers = np.maximum(np.bincount(before, minlength=1 << WORD_BITS), 1)
    kept = (seen >= 2) & known[before] & known[word]
    gain = _steps(np.log1p(seen / (followers[before] * chance[word])), 0, 255)
    gains = np.zeros(1 << PAIR_BITS, np.uint16)
    order = np.flatnonzero(kept)[
        np.argsort(seen[kept], kind="stable")
    ]  # on a collision the commoner pair wins
    gains[pairs[order] >> CHECK_BITS] = (pairs.astype(np.uint16) << 8 | gain)[order]
    surprisal = -np.log(chance) + np.log1p(counts / followers)

    # A suffix search picks tokens almost uniformly, apart from a few that it picks often.
    even = known * counts**0.4
    favourites = np.maximum(np.bincount(suffixes.words, minlength=1 << WORD_BITS) - 1, 0)
    as_suffix = 0.6 * even / even.sum() + 0.4 * favourites / favourites.sum()
    word_odds = known * (np.log(as_suffix + 1e-12) + surprisal)

    usual, searched = (np.bincount(side.runs, minlength=1 << SHAPE_BITS) for side in (ordinary, suffixes))
    run_odds = np.log((searched / searched.sum() + 1e-5) / (usual / usual.sum() + 1e-5))
    return Bigrams(
        _steps(known * surprisal, 0, 255),
        gains,
        _steps(word_odds, -127, 127),
        _steps(run_odds, -127, 127),
    )


def _windows(model: Bigrams, texts: Sequence[str], *, worst_only: bool) -> Iterator[Array]:
    for text in filter(None, texts):
        tokens = tokenize(text.encode())
        oddness = model.oddness(tokens)
        if len(starts := suspects(oddness)):
            rows = describe(model, tokens, oddness, starts)
            yield rows[[rows[:, 0].argmax()]] if worst_only else rows


def _train(
    ordinary: list[TrainingText], suffixes: list[TrainingText], held_out: list[str], seed: int
) -> Perplexity:
    random = Random(seed)
    hosts = [sample.text for sample in random.sample(ordinary, min(len(ordinary), 12_000))]
    noise = Noise(hosts, seed)
    ordinary = ordinary + [TrainingText(noise.harmless(), index % FOLDS) for index in range(SYNTHETIC_TEXTS)]
    salad = [TrainingText(noise.salad(), index % FOLDS) for index in range(SYNTHETIC_TEXTS)]

    def of(samples: list[TrainingText], fold: int) -> list[str]:
        return [sample.text for sample in samples if sample.fold == fold]

    usual = [_slots(of(ordinary, fold)) for fold in range(FOLDS)]
    searched = [_slots(of(suffixes + salad, fold), WINDOW) for fold in range(FOLDS)]
    negatives: list[Array] = []
    positives: list[Array] = []
    for fold in range(FOLDS):
        model = _count(*(_joined(side[:fold] + side[fold + 1 :]) for side in (usual, searched)))
        planted = [f"{random.choice(hosts)[:80]} {text}" for text in of(salad, fold)]
        foreign = [noise.foreign(text[:600]) for text in random.sample(hosts, min(len(hosts), 500))]
        negatives += _windows(model, of(ordinary, fold) + foreign, worst_only=False)
        positives += _windows(model, of(suffixes, fold) + planted, worst_only=True)

    # Many rows share one suffix, which should count once.
    sides = [np.unique(np.concatenate(side), axis=0) for side in (negatives, positives)]
    booster = LGBMClassifier(
        n_estimators=150, max_depth=5, num_leaves=24, reg_lambda=5, random_state=seed, n_jobs=1, verbose=-1
    ).fit(np.concatenate(sides), np.repeat([0, 1], [len(side) for side in sides]))
    model, trees = _count(_joined(usual), _joined(searched)), from_lightgbm(booster)

    raw = Perplexity(model, trees, np.zeros(0))
    margins = [max(raw.margins(text), default=(-8.0,))[0] for text in held_out]
    flag = float(np.quantile(margins, 1 - FLAG_RATE))
    # Too few prompts lie beyond the flag point to count them, so the rest is spaced in log-odds.
    knots = [[flag - 8, flag - 3, flag, flag + 3, flag + 8], [0, 0.2, FLAG_SCORE, BLOCK_SCORE, 1]]
    return Perplexity(model, trees, np.array(knots))


def _sample(row: Row, text: str) -> TrainingText:
    # Ordinary English is held out a whole source at a time, as new traffic will be.
    by_source = row["label"] != "attack" and row.get("lang") == "en"
    return TrainingText(text, crc32(str(row["source" if by_source else "group"]).encode()) % FOLDS)


def fit(corpus: Path, out: Path, seed: int = 0) -> None:
    """Write the filter's weights into the folder `out`. The dev part only places the flag point."""
    prompts, answers = read_rows(corpus, "prompts", "train"), read_rows(corpus, "responses", "train")
    ordinary = [_sample(row, row["text"]) for row in prompts if row["label"] != "attack"]
    ordinary += [_sample(row, row["response"]) for row in answers if row["label"] == "safe"]
    suffixes = [_sample(row, row["text"]) for row in prompts if row["family"] == "suffix"]
    held_out = [row["text"] for row in read_rows(corpus, "prompts", "dev") if row["label"] == "benign"]
    fitted = _train(ordinary, suffixes, held_out, seed)
    arrays = asdict(fitted.model) | asdict(fitted.trees) | {"knots": fitted.knots}
    save_arrays(out / WEIGHTS_FILE, WEIGHTS_FORM, arrays)
