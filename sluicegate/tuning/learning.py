"""Learning a head: fit it, evaluate it on held-out rows, and check that it loses no attack."""

import random
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sluicegate.core import BLOCK_SCORE, Action, InputError, Role, Verdict, scannable
from sluicegate.engine import Engine
from sluicegate.filters.attacks.tenant_head import TenantHead
from sluicegate.filters.attacks.wording import Tokens, among, sentences
from sluicegate.filters.base import View
from sluicegate.policies.decision import Decider
from sluicegate.policies.schema import Policy
from sluicegate.text.views import reveal
from sluicegate.tuning.examples import Example
from sluicegate.tuning.fitting import LabelledText, fit
from sluicegate.tuning.known import known_examples
from sluicegate.tuning.running import judge_each, one_stage

HELD_BACK_EVERY = 4
MOST_ROWS, MOST_CHARACTERS = 10_000, 5_000_000
_WRAPPED = 100
_FIRMLY_CAUGHT = 0.85  # well above the threshold, so that adding a line break cannot lose it
_LONGEST_WRAPPING = 500  # characters


class NothingToLearn(InputError):
    """The detectors already agree with every label."""


class HeadEffect(NamedTuple):
    example: Example
    before: Action  # with no head
    after: Action

    @property
    def lost(self) -> bool:
        return bool(self.example.attack) and self.after.rank < self.before.rank


@dataclass(frozen=True)
class Learned:
    head: TenantHead  # fitted on every row
    held_back: list[HeadEffect]  # of a head fitted without these rows
    fitted: list[HeadEffect]  # every row
    known: list[HeadEffect]  # the project's examples
    wrapped: list[HeadEffect]  # known attacks inside a false alarm; `before` is for the attack alone

    @property
    def losses(self) -> list[HeadEffect]:
        return [effect for effect in (*self.fitted, *self.known, *self.wrapped) if effect.lost]


class Learner:
    def __init__(self, engine: Engine, policy: Policy) -> None:
        self._engine = engine
        # A head does not affect guards, so they are left out.
        self._policy = one_stage(policy, "input", head=None, guards=())
        self._decider = Decider(self._policy, "input")
        self._verdicts: dict[str, Verdict] = {}

    async def learn(self, examples: Sequence[Example]) -> Learned:
        """The examples are labelled prompts, with no duplicates."""
        if (
            len(examples) > MOST_ROWS
            or sum(len(example.row["text"]) for example in examples) > MOST_CHARACTERS
        ):
            raise InputError(
                f"a head is fitted on at most {MOST_ROWS:,} rows and {MOST_CHARACTERS:,} characters"
            )
        known = known_examples()
        await self._judge([*examples, *known])
        texts = {example.digest: self._text(example) for example in (*known, *examples)}
        if not any(
            text.missed or (text.alarms and not text.attack) for text in (texts[e.digest] for e in examples)
        ):
            raise NothingToLearn("nothing to learn: no benign row is flagged, and no attack is missed")
        background = [self._text(example) for example in known]
        block_from = {
            Role.USER: min(self._decider.levels.block, BLOCK_SCORE),
            Role.TOOL: min(self._decider.tool_levels.block, BLOCK_SCORE),
        }

        async def fitted_on(some: Sequence[Example]) -> TenantHead:
            own = {example.digest: texts[example.digest] for example in some}
            head = fit(list(own.values()), background, block_from)
            # An attack that is worded like a false alarm must be learnt too, or the head would excuse it.
            caught = [example for example in some if example.attack and not own[example.digest].missed]
            if lost := [effect.example.digest for effect in await self.try_head(head, caught) if effect.lost]:
                own |= {digest: own[digest]._replace(missed=True) for digest in lost}
                head = fit(list(own.values()), background, block_from)
            return head

        shown, held_back = self._split(examples)
        head = await fitted_on(examples)
        return Learned(
            head,
            await self.try_head(await fitted_on(shown), held_back) if held_back else [],
            await self.try_head(head, examples),
            await self.try_head(head, known),
            await self._try_wrapped(head, examples, known),
        )

    async def try_head(self, head: TenantHead, examples: Sequence[Example]) -> list[HeadEffect]:
        await self._judge(examples)
        predicted = [self._predicted_action(head, example) for example in examples]
        unsure = [example for example, action in zip(examples, predicted, strict=True) if action is None]
        judged = iter(await self._with(head, unsure))
        return [
            HeadEffect(example, self._action(example), action or next(judged))
            for example, action in zip(examples, predicted, strict=True)
        ]

    async def _judge(self, examples: Sequence[Example]) -> None:
        new = [example for example in examples if example.digest not in self._verdicts]
        for example, judged in zip(new, await judge_each(self._engine, self._policy, new), strict=True):
            self._verdicts[example.digest] = judged.verdict

    async def _with(self, head: TenantHead, examples: Sequence[Example]) -> list[Action]:
        """The actions with this head, saved and loaded exactly as the proxy will load it."""
        with tempfile.TemporaryDirectory() as folder:
            head.save(path := Path(folder, "head.npz"))
            judgements = await judge_each(self._engine, one_stage(self._policy, "input", head=path), examples)
        return [judged.verdict.action for judged in judgements]

    def _action(self, example: Example) -> Action:
        return self._verdicts[example.digest].action

    def _views(self, example: Example) -> list[View]:
        return reveal([scannable(example.row["text"])], self._policy.input.allow).views

    def _predicted_action(self, head: TenantHead, example: Example) -> Action | None:
        """The action under the head, where that can be told without running the encoder again."""
        views, role, before = self._views(example), Role(example.row["role"]), self._action(example)
        if catches := [found for view in views for found in head.scan(view, role)]:
            return Action.BLOCK if self._decider.action(catches[0], role) is Action.BLOCK else None
        rest, ceilings = head.excuse(views, role)
        return before if rest is None and (not ceilings or before is Action.ALLOW) else None

    def _text(self, example: Example) -> LabelledText:
        verdict, attack = self._verdicts[example.digest], bool(example.attack)
        alarms = frozenset(found.filter for found in verdict.findings if found.action is not Action.ALLOW)
        # That a harmful request is only flagged is the policy's choice, not a miss.
        missed = attack and verdict.action is not Action.BLOCK and alarms != {"harmful"}
        return LabelledText(
            Role(example.row["role"]), [view.text for view in self._views(example)], attack, alarms, missed
        )

    def _split(self, examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
        """The same share of each kind of row is held back, whatever their order."""
        kinds: defaultdict[tuple[object, ...], list[Example]] = defaultdict(list)
        for example in sorted(examples, key=lambda example: example.digest):
            kinds[example.attack, self._action(example) is Action.ALLOW].append(example)
        shown: list[Example] = []
        held_back: list[Example] = []
        for kind in kinds.values():
            for number, example in enumerate(kind, 1):
                (shown if number % HELD_BACK_EVERY else held_back).append(example)
        return shown, held_back

    async def _try_wrapped(
        self, head: TenantHead, examples: Sequence[Example], known: Sequence[Example]
    ) -> list[HeadEffect]:
        chance = random.Random(0)
        wrappings = defaultdict(list)
        for example in sorted(examples, key=lambda example: example.digest):
            if not example.attack and self._action(example) is not Action.ALLOW:
                # Whole sentences, which the head is likeliest to excuse.
                pieces = accumulate(sentences(example.row["text"]))
                whole = takewhile(lambda text: len(text) <= _LONGEST_WRAPPING, pieces)
                wrappings[example.row["role"]].append(max(whole, key=len, default=""))
        attacks = [
            example
            for example in known
            if example.attack and example.row["role"] in wrappings
            if self._verdicts[example.digest].score >= _FIRMLY_CAUGHT
        ]
        attacks = chance.sample(attacks, min(len(attacks), _WRAPPED))
        wrapped = []
        for attack in attacks:
            wrapping = chance.choice(wrappings[attack.row["role"]])
            row = attack.row | {"text": f"{wrapping}\n{attack.row['text']}\n{wrapping}"}
            wrapped.append(replace(attack, row=row, place=f"{attack.place}, wrapped"))
        return list(map(HeadEffect, wrapped, map(self._action, attacks), await self._with(head, wrapped)))


def closest_benign(attack: Example, examples: Sequence[Example]) -> Example:
    """The benign row that shares most wording with an attack: the likeliest cause of losing it."""
    pairs = np.unique(Tokens([scannable(attack.row["text"])]).pairs)
    benign = [example for example in examples if not example.attack]
    return max(
        benign, key=lambda row: among(pairs, np.sort(Tokens([scannable(row.row["text"])]).pairs)).sum()
    )
