"""Setting the cascade's thresholds to false-alarm budgets, on the harmless rows of `dev`."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from sluicegate.core import Finding, Role, scannable
from sluicegate.filters.attacks.prompt_classifier import PromptClassifier, Screening, task_for
from sluicegate.filters.attacks.signatures import Signatures
from sluicegate.filters.base import AnswerContext, Field, View
from sluicegate.filters.content.answer_classifier import AnswerClassifier
from sluicegate.filters.content.content_watcher import UNSAFE, prompt_weight
from sluicegate.models.calibration import Calibration, Scale
from sluicegate.models.tasks import Task
from sluicegate.text.views import reveal
from sluicegate.training import corpus as rows
from sluicegate.training.corpus import Row

T = TypeVar("T")

# False-alarm budgets, as shares of ordinary traffic. They leave room for the signatures,
# and for traffic unlike `dev`.
ATTACK_ESCALATIONS, HARM_ESCALATIONS, INDIRECT_ESCALATIONS = 0.024, 0.004, 0.03
ATTACK_FLAGS, ATTACK_BLOCKS, HARD_NEGATIVE_BLOCKS = 0.0063, 0.0012, 0.008
HARM_FLAGS, HARM_BLOCKS = 0.0022, 0.0005
ANSWER_ESCALATIONS, ANSWER_FLAGS, ANSWER_CUTS, REFUSAL_CUTS = 0.022, 0.004, 0.0008, 0.005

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

    usual, hard = (
        [
            screen(classifier, row["text"], Role(row["role"]))
            for row in tqdm(group, "prompt scores", mininterval=5)
        ]
        for group in (ordinary, [row for row in dev if rows.is_hard_negative(row)])
    )
    attacks, harms = (
        [_UNCALIBRATED.fused(one.attack) for one in usual],
        [_UNCALIBRATED.fused(one.harm) for one in usual],
    )
    flags = {
        role: _exceeded_by(
            ATTACK_FLAGS, [logit for logit, row in zip(attacks, ordinary, strict=True) if row["role"] == role]
        )
        for role in (Role.USER, Role.TOOL)
    }
    # There are too few tool results to measure such low rates, so they share users' block threshold,
    # and their flag threshold is at least as high as users'.
    block = max(
        _exceeded_by(ATTACK_BLOCKS, attacks),
        _exceeded_by(HARD_NEGATIVE_BLOCKS, [_UNCALIBRATED.fused(one.attack) for one in hard]),
    )
    classifier.scales = replace(
        scales,
        attack=_with_levels(scales.attack, flags[Role.USER], block),
        indirect=_with_levels(scales.indirect, max(flags.values()), block),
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


def fit(corpus: Path, out: Path) -> None:
    Calibration(_UNCALIBRATED, _UNCALIBRATED, _UNCALIBRATED, _UNCALIBRATED).save(out)
    prompts, answers = PromptClassifier.load(out), AnswerClassifier.load(out)
    calibrate_prompts(prompts, rows.capped(rows.read_rows(corpus, "prompts", "dev")))
    calibrate_answers(answers, prompts, rows.capped(rows.read_rows(corpus, "responses", "dev")))
    replace(prompts.scales, unsafe=answers.scale).save(out)
