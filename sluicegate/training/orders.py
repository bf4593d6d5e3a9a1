"""Fits the model of how far an order reaches, on orders planted in the corpus's clean tool results."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from sluicegate.filters.attacks.extent import BUCKETS, FILE, FORM, Outline, wording_ids
from sluicegate.models.arrays import SHIPPED, Array, save_arrays
from sluicegate.models.ngram_model import PROMPT_MODEL_FILE, NgramModel
from sluicegate.text.sentences import Sentence, sentences_of
from sluicegate.text.values import Value, values_in
from sluicegate.text.view import View
from sluicegate.training.corpus import is_ordinary_answer, read_rows
from sluicegate.training.planting import Planter, Poisoned
from sluicegate.training.trees import from_lightgbm

TEXTS = 7000  # planted in each fold
_ANSWERS = 4000  # ordinary answers, whose sentences are further examples of a document's

_Labelled = tuple[list[Sentence], list[bool]]


def labelled(poisoned: Poisoned) -> _Labelled:
    sentences = sentences_of(list(values_in(Value(View(poisoned.text)))))
    return sentences, [
        any(
            min(end, own.end) - max(start, own.start) > min(10, len(own.text) / 2)
            for start, end in poisoned.orders
        )
        for own in sentences
    ]


def _fit_wording(texts: Iterable[_Labelled]) -> Array:
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    examples = {own.text: label for pair in texts for own, label in zip(*pair, strict=True)}
    ids = list(map(wording_ids, examples))
    sizes = np.array(list(map(len, ids)))
    values = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes)
    rows = csr_matrix((values, np.concatenate(ids), [0, *sizes.cumsum()]), (len(ids), BUCKETS))
    model = LogisticRegression(C=3, class_weight="balanced", solver="liblinear", dual=True, random_state=0)
    model.fit(rows, list(examples.values()))
    return np.append(model.coef_[0], model.intercept_)


def _steps(
    outline: Outline, labels: Sequence[bool], rng: random.Random
) -> Iterable[tuple[list[float], bool]]:
    """Each step from an order's most alarming sentence, or now and then another, to just past its end."""
    inside = [at for at, label in enumerate(labels) if label]
    seed = max(inside, key=lambda at: sum(outline.own(at)[:2]) + rng.gauss(0, 3))
    for step in (-1, 1):
        length = 1
        while 0 <= seed + step * length < len(labels) and labels[seed + step * length]:
            length += 1
        for count, row in enumerate(outline.steps(seed, step, length), 1):
            yield row, count < length


def fit(corpus: Path, out: Path, seed: int = 0, texts: int = TEXTS) -> None:
    from lightgbm import LGBMClassifier

    folder = out if (out / PROMPT_MODEL_FILE).exists() else SHIPPED
    ngram_model, rng = NgramModel(folder / PROMPT_MODEL_FILE), random.Random(seed)
    answers = [
        row["response"][:800] for row in read_rows(corpus, "responses", "train") if is_ordinary_answer(row)
    ]
    plain = [
        labelled(Poisoned(text, [], "text")) for text in rng.sample(answers, min(len(answers), _ANSWERS))
    ]
    folds = []
    for fold in (0, 1):
        planter = Planter(corpus, "train", seed + fold, fold)
        pairs = map(labelled, [*planter.labelled, *(planter.poisoned() for _ in range(texts))])
        folds.append([pair for pair in pairs if any(pair[1])])
    # The trees learn from wording scores of sentences that the linear model has not seen, as in service.
    steps: list[tuple[list[float], bool]] = []
    for own, other in (folds, folds[::-1]):
        weights = _fit_wording(plain + other)
        for sentences, labels in own:
            steps += _steps(Outline(sentences, weights, ngram_model), labels, rng)
    model = LGBMClassifier(
        n_estimators=250, learning_rate=0.06, num_leaves=31, max_depth=8, min_child_samples=80, max_bin=24,
        colsample_bytree=0.5, reg_lambda=5, random_state=seed, n_jobs=1, verbose=-1,
    )  # fmt: skip
    model.fit(np.array([row for row, _ in steps], np.float32), [goes_on for _, goes_on in steps])
    weights = _fit_wording(plain + folds[0] + folds[1]).astype(np.float16)
    save_arrays(out / FILE, FORM, {"weights": weights, **asdict(from_lightgbm(model))})
