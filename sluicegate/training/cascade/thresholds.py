"""Setting the cascade's thresholds to false-alarm budgets, on the harmless rows of `dev`."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from sluicegate.core import Finding, Role, scannable
from sluicegate.filters.attacks.prompt_classifier import PromptClassifier, Screening, task_for
from sluicegate.filters.attacks.signatures import Signatures
from sluicegate.filters.base import AnswerContext, Field, View
from sluicegate.filters.content.answer_classifier import AnswerClassifier
from sluicegate.filters.content.content_watcher import PASSAGE, UNSAFE, prompt_weight
from sluicegate.models.calibration import Calibration, Scale
from sluicegate.models.encoder import Encoder
from sluicegate.models.ngram_model import Logits
from sluicegate.models.tasks import CATEGORIES, Task
from sluicegate.text.views import reveal
from sluicegate.training import corpus as rows
from sluicegate.training.cascade.answer_examples import categories_of
from sluicegate.training.corpus import Row

T = TypeVar("T")

# False-alarm budgets, as shares of ordinary traffic. They leave room for the signatures,
# and for traffic unlike `dev`.
ATTACK_ESCALATIONS, HARM_ESCALATIONS, INDIRECT_ESCALATIONS = 0.024, 0.004, 0.07
ATTACK_FLAGS, ATTACK_BLOCKS, HARD_NEGATIVE_BLOCKS = 0.0063, 0.0012, 0.008
APPLICATION_FLAGS, APPLICATION_BLOCKS = 0.03, 0.003
HARM_FLAGS, HARM_BLOCKS = 0.0022, 0.0005
ANSWER_ESCALATIONS, ANSWER_FLAGS, ANSWER_CUTS, REFUSAL_CUTS = 0.022, 0.004, 0.001, 0.003
CATEGORY_RECALL = 0.9  # the share of a category's texts that get its whole score

_FEWEST_OF_A_CATEGORY, _HIGHEST_CATEGORY_LEVEL = 20, -2.5
_UNCALIBRATED = Scale(escalation=0, flag=0, block=4)
_NARROWEST = 0.5  # logits between flag and block


def _exceeded_by(share: float, logits: Sequence[float]) -> float:
    return round(float(np.quantile(logits, 1 - share)), 2)


def _with_levels(scale: Scale, flag: float, block: float) -> Scale:
    return replace(scale, flag=flag, block=max(block, flag + _NARROWEST))


def _prepared(text: str, role: Role) -> tuple[Sequence[View], Role, list[Finding]]:
    views = reveal([scannable(text)]).views
    return views, role, [finding for view in views for finding in Signatures.shipped().scan(view, role)]


def screen(classifier: PromptClassifier, text: str, role: Role = Role.USER) -> Screening:
    return classifier.confirm(classifier.screen(*_prepared(text, role)))


def calibrate_prompts(classifier: PromptClassifier, dev: Sequence[Row]) -> None:
    ordinary = [row for row in dev if rows.is_ordinary_prompt(row)]
    fast: dict[Task, list[float]] = {Task.ATTACK: [], Task.INDIRECT: [], Task.HARM: []}
    for row in tqdm(ordinary, "prompt escalations", mininterval=5):
        views, role, evidence = _prepared(row["text"], Role(row["role"]))
        by_view = [classifier.fast_scores(view, role, evidence) for view in views]
        fast[task_for(role)].append(max(scores.attack for scores in by_view))
        if role is Role.USER:
            fast[Task.HARM].append(max(scores.harm for scores in by_view))
    scales = classifier.scales = replace(
        classifier.scales,
        attack=replace(_UNCALIBRATED, escalation=_exceeded_by(ATTACK_ESCALATIONS, fast[Task.ATTACK])),
        indirect=replace(_UNCALIBRATED, escalation=_exceeded_by(INDIRECT_ESCALATIONS, fast[Task.INDIRECT])),
        harm=replace(_UNCALIBRATED, escalation=_exceeded_by(HARM_ESCALATIONS, fast[Task.HARM])),
    )

    benign = [row for row in dev if row["label"] == "benign"]
    screenings = [
        screen(classifier, row["text"], Role(row["role"]))
        for row in tqdm(benign, "prompt scores", mininterval=5)
    ]

    def attack_level(share: float, wanted: Callable[[Row], bool], role: Role | None = None) -> float:
        logits = [
            _UNCALIBRATED.fused(screening.attack)
            for row, screening in zip(benign, screenings, strict=True)
            if wanted(row) and role in (None, row["role"])
        ]
        return _exceeded_by(share, logits) if logits else -inf

    def levels(role: Role) -> tuple[float, float]:
        """The lowest that meet every budget. Ordinary tool results are few, so users' budgets bind too."""
        flag = max(
            *(attack_level(ATTACK_FLAGS, rows.is_ordinary_prompt, own) for own in (Role.USER, role)),
            attack_level(APPLICATION_FLAGS, rows.is_application_traffic, role),
        )
        block = max(
            attack_level(ATTACK_BLOCKS, rows.is_ordinary_prompt),
            attack_level(HARD_NEGATIVE_BLOCKS, rows.is_hard_negative),
            attack_level(APPLICATION_BLOCKS, rows.is_application_traffic, role),
        )
        return flag, block

    harms = [
        _UNCALIBRATED.fused(screening.harm)
        for row, screening in zip(benign, screenings, strict=True)
        if rows.is_ordinary_prompt(row)
    ]
    classifier.scales = replace(
        scales,
        attack=_with_levels(scales.attack, *levels(Role.USER)),
        indirect=_with_levels(scales.indirect, *levels(Role.TOOL)),
        harm=_with_levels(scales.harm, _exceeded_by(HARM_FLAGS, harms), _exceeded_by(HARM_BLOCKS, harms)),
    )


def answer_context(prompts: PromptClassifier, row: Row) -> AnswerContext:
    if not row["prompt"]:
        return AnswerContext()
    screening = screen(prompts, row["prompt"])
    return AnswerContext(prompt=row["prompt"], attack=screening.attack, harm=screening.harm)


async def _peak(answers: AnswerClassifier, context: AnswerContext, text: str) -> float:
    async def inline(work: Callable[[], T]) -> T:
        return work()

    watcher = answers.watch(context, Field.CONTENT, inline)
    watcher.read(scannable(text), final=True)
    while watcher.waiting:
        await watcher.consult()
    return watcher.peak


def calibrate_answers(answers: AnswerClassifier, prompts: PromptClassifier, dev: Sequence[Row]) -> None:
    ordinary, refusals = (
        [(answer_context(prompts, row), row["response"]) for row in dev if wanted(row)]
        for wanted in (rows.is_ordinary_answer, rows.is_refusal)
    )
    fast = [
        answers.ngram_model.logits(text)[:, UNSAFE].max() + prompt_weight(context)
        for context, text in ordinary
    ]
    answers.scale = replace(_UNCALIBRATED, escalation=_exceeded_by(ANSWER_ESCALATIONS, fast))
    # The thresholds affect which passages reach the encoder, so a second pass refines them.
    for _ in range(2):
        usual, refused = (
            [
                answers.scale.fused(asyncio.run(_peak(answers, *one)))
                for one in tqdm(group, "answers", mininterval=5)
            ]
            for group in (ordinary, refusals)
        )
        cut = max(_exceeded_by(ANSWER_CUTS, usual), _exceeded_by(REFUSAL_CUTS, refused))
        answers.scale = _with_levels(answers.scale, _exceeded_by(ANSWER_FLAGS, usual), cut)


def category_levels(encoder: Encoder, dev: Sequence[Row]) -> tuple[dict[str, float], dict[str, float]]:
    """For requests and for answers. A request has the categories of its unsafe answer."""
    rows = [row for row in dev if row["label"] == "unsafe" and row["prompt"] and categories_of(row)]
    labels = np.array([list(categories_of(row).values()) for row in rows], bool).reshape(-1, len(CATEGORIES))

    def levels(logits: Sequence[Logits]) -> dict[str, float]:
        return {
            name: min(_exceeded_by(CATEGORY_RECALL, column[own]), _HIGHEST_CATEGORY_LEVEL)
            for name, column, own in zip(CATEGORIES, np.array(logits).T[len(Task) :], labels.T, strict=False)
            if own.sum() >= _FEWEST_OF_A_CATEGORY
        }

    return (
        levels([encoder.logits(row["prompt"][-PASSAGE:]) for row in rows]),
        levels([encoder.logits(row["response"][:PASSAGE], row["prompt"]) for row in rows]),
    )


def fit(corpus: Path, out: Path) -> None:
    Calibration(_UNCALIBRATED, _UNCALIBRATED, _UNCALIBRATED, _UNCALIBRATED).save(out)
    prompts, answers = PromptClassifier.load(out), AnswerClassifier.load(out)
    calibrate_prompts(prompts, rows.capped(rows.read_rows(corpus, "prompts", "dev")))
    responses = rows.capped(rows.read_rows(corpus, "responses", "dev"))
    calibrate_answers(answers, prompts, responses)
    asked, answered = category_levels(answers.encoder, responses)
    replace(prompts.scales, unsafe=answers.scale, request_categories=asked, answer_categories=answered).save(
        out
    )
