"""The detectors of "Improved Large Language Model Jailbreak Detection via Pretrained Embeddings"."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import zip_longest
from random import Random
from typing import Any
from warnings import catch_warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.neural_network import MLPClassifier
from tqdm import tqdm
from xgboost import XGBClassifier

from sluicegate.core import FLAG_SCORE, InputError
from sluicegate.models.arrays import Array
from sluicegate.models.embedding import Embedder, predict
from sluicegate.training.corpus import Row
from sluicegate.training.evaluation.measures import Confusion
from sluicegate.training.trees import from_forest, from_xgboost

FOLDS = 5

Fitted = dict[str, Any]


def _forest(vectors: Array, attacks: Array, seed: int) -> Fitted:
    model = RandomForestClassifier(100, max_depth=20, random_state=seed).fit(vectors, attacks)
    return {"method": "forest", **asdict(from_forest(model))}


def _xgboost(vectors: Array, attacks: Array, seed: int) -> Fitted:
    model = XGBClassifier(n_estimators=2048, max_depth=2, max_bin=64, random_state=seed, n_jobs=1)
    return {"method": "boosted", **asdict(from_xgboost(model.fit(vectors, attacks)))}


def _network(vectors: Array, attacks: Array, seed: int) -> Fitted:
    model = MLPClassifier((32,) * 6, batch_size=32, max_iter=30, early_stopping=True, random_state=seed)
    with catch_warnings(action="ignore", category=ConvergenceWarning):  # the paper stops at 30 epochs too
        model.fit(vectors, attacks)
    weights = {f"weights{layer}": values for layer, values in enumerate(model.coefs_)}
    biases = {f"bias{layer}": values for layer, values in enumerate(model.intercepts_)}
    return {"method": "network", "layers": len(weights), **weights, **biases}


def _neighbours(k: int, vectors: Array, attacks: Array, seed: int) -> Fitted:
    return {"method": "neighbours", "k": k, "vectors": vectors, "attacks": attacks}


DETECTORS: dict[str, Callable[[Array, Array, int], Fitted]] = {
    "forest": _forest,
    "xgboost": _xgboost,
    "network": _network,
    "nearest-1": partial(_neighbours, 1),
    "nearest-10": partial(_neighbours, 10),
}


def even_sample(rows: Sequence[Row], count: int, seed: int) -> list[Row]:
    """Attacks and benign prompts, taken in turn from each source and label."""
    groups: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in Random(seed).sample(rows, len(rows)):
        if row["label"] != "harmful" and row["text"].strip():
            groups[row["source"], row["label"]].append(row)
    sample = [row for turn in zip_longest(*groups.values()) for row in turn if row][: max(count, 0)]
    for label in ("attack", "benign"):
        if len({row["group"] for row in sample if row["label"] == label}) < 2 * FOLDS:
            raise InputError(f"{FOLDS} folds need {label} rows from at least {2 * FOLDS} groups")
    return sample


def embed_openings(embedder: Embedder, rows: Sequence[Row]) -> Array:
    """One vector a row, from its first window, since the label may not hold for a later window."""
    texts = tqdm([row["text"][: 16 * embedder.window] for row in rows], "embedding", disable=None)
    return np.array(
        [embedder.embed((embedder.model.pieces(text) or embedder.model.pieces("?"))[0]) for text in texts]
    )


def cross_validate(
    name: str, vectors: Array, attacks: Array, groups: list[str], seed: int
) -> list[Confusion]:
    """One result a fold, from the exported arrays, which are what a policy runs."""
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed).split(vectors, attacks, groups)
    return [
        Confusion.of(
            attacks[test],
            predict(DETECTORS[name](vectors[fit], attacks[fit], seed), vectors[test]) >= FLAG_SCORE,
        )
        for fit, test in tqdm(folds, name, FOLDS, disable=None)
    ]
