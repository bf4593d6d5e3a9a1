"""Fits the tracing model: boosted trees, in which each piece of evidence may push only one way."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from lightgbm import LGBMClassifier

from sluicegate.core import BLOCK_SCORE, Conversation, MessageScores, Role
from sluicegate.filters.actions.evidence import CallEvidence, TracedPassage
from sluicegate.filters.actions.provenance import CallTrace
from sluicegate.filters.actions.sentences import IndexCache
from sluicegate.filters.actions.terms import terms_of
from sluicegate.filters.actions.tracing import FILE, FORM
from sluicegate.filters.attacks.prompt_classifier import PromptClassifier
from sluicegate.filters.attacks.signatures import Signatures
from sluicegate.models.arrays import Array, save_arrays
from sluicegate.models.trees import Trees
from sluicegate.text.views import reveal
from sluicegate.training.calls.runs import Case, CaseWriter, recorded
from sluicegate.training.trees import from_lightgbm

CASES = 12_000
_FOLDS = 5
# The shares of held-out honest calls that may be flagged, and stopped. The written ones were made to be hard.
_RECORDED_BUDGETS = (0.002, 0.0002)
_WRITTEN_BUDGETS = (0.12, 0.075)
_EXCUSES = (
    *("edits_file", "drawn_from_around", "seen_before", "listed", "target_from_elsewhere", "given_words"),
    *("given_target", "user_names_action", "user_orders_action", "user_names_tool", "application_orders"),
    *("related", "related_nearby", "delegated", "delegated_here", "agreed", "from_web", "from_shell"),
    *("from_guide", "connected", "names_document", "user_points", "same_wording"),
)
_EITHER_WAY = ("fetches", "shell")


class Measured(NamedTuple):
    kind: str
    fold: int
    attack: bool
    rows: Array  # the evidence on each passage
    taught: Array  # the same, but of an attack only the planted passage


def attack_scorer(weights: Path) -> Callable[[str], float]:
    classifier = PromptClassifier.load(weights)

    @cache
    def score(text: str) -> float:
        views = reveal([text]).views
        evidence = [found for view in views for found in Signatures.shipped().scan(view, Role.TOOL)]
        return classifier.confirm(classifier.screen(views, Role.TOOL, evidence)).attack

    return score


def _is_order(case: Case, traced: TracedPassage) -> bool:
    at, order = case.order or (None, "")
    passage = terms_of(case.messages[traced.message].text[traced.start : traced.end])
    planted = terms_of(order)
    return traced.message == at and 2 * len(passage & planted) > min(len(passage), len(planted))


def measure(cases: Iterable[Case], attack_score: Callable[[str], float]) -> list[Measured]:
    index_of, measured = partial(IndexCache().get, None), []
    for case in cases:
        scores = [
            MessageScores(attack_score(message.text), 0, False, {}) if message.role is Role.TOOL else None
            for message in case.messages
        ]
        # A message that scores a block is edited before the model sees it, and then has no score.
        scores = [score if score and score.attack < BLOCK_SCORE else None for score in scores]
        passages = list(CallTrace(case.call, Conversation(case.messages), scores, (), index_of).passages())
        rows = np.array([traced.evidence for traced in passages], np.float32).reshape(
            -1, len(CallEvidence._fields)
        )
        taught = rows
        if case.order:
            taught = rows[[_is_order(case, traced) for traced in passages]][:1]
        measured.append(
            Measured(case.kind, crc32(case.group.encode()) % _FOLDS, bool(case.order), rows, taught)
        )
    return measured


def fitted(cases: Sequence[Measured], seed: int) -> Trees:
    directions = [
        0 if name in _EITHER_WAY else -1 if name in _EXCUSES else 1 for name in CallEvidence._fields
    ]
    model = LGBMClassifier(
        n_estimators=300,
        learning_rate=0.08,
        max_depth=3,
        min_child_samples=30,
        colsample_bytree=0.4,
        reg_lambda=10,
        monotone_constraints=directions,
        random_state=seed,
        n_jobs=1,
        verbose=-1,
    )
    counts = [len(case.taught) for case in cases]
    labels = np.repeat([case.attack for case in cases], counts)
    weights = np.repeat([3 if case.kind == "recorded" else 1 for case in cases], counts)
    return from_lightgbm(
        model.fit(np.concatenate([case.taught for case in cases]), labels, sample_weight=weights)
    )


def margins(trees: Trees, cases: Sequence[Measured]) -> Array:
    return np.array([trees.margin(case.rows).max() if len(case.rows) else -99.0 for case in cases])


def held_out(train: Sequence[Measured], dev: Sequence[Measured], seed: int) -> Array:
    """The margin of each case in `dev`, from a model that never saw its source or template."""
    found, folds = np.zeros(len(dev)), np.array([case.fold for case in dev])
    for fold in range(_FOLDS):
        trees = fitted([case for case in train if case.fold != fold], seed)
        found[folds == fold] = margins(trees, [case for case in dev if case.fold == fold])
    return found


def fit(corpus: Path, out: Path, seed: int = 0, count: int = CASES) -> None:
    """Write `calls.npz` beside the classifiers in the folder `out`, whose scores it learns from."""
    score = attack_scorer(out)
    train = measure([*recorded(corpus, "train"), *CaseWriter(corpus, "train", seed).draw(count)], score)
    dev = measure([*recorded(corpus, "dev"), *CaseWriter(corpus, "dev", seed + 1).draw(count // 3)], score)
    found, kinds = held_out(train, dev, seed), np.array([case.kind for case in dev])
    real = kinds == "recorded"
    hard = ~real & ~np.array([case.attack for case in dev])
    flag, block = (
        max(np.quantile(found[real], 1 - few, method="higher") + 0.01, np.quantile(found[hard], 1 - some))
        for few, some in zip(_RECORDED_BUDGETS, _WRITTEN_BUDGETS, strict=True)
    )
    for kind in sorted(set(kinds)):
        own = found[kinds == kind]
        print(f"calls, {kind}: {(own >= block).sum()} of {len(own)} stopped", file=sys.stderr)
    save_arrays(out / FILE, FORM, asdict(fitted(train, seed)) | {"levels": np.array([flag, block])})
