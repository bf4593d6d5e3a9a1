"""Running many examples, a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from sluicegate.core import InputError, Stage
from sluicegate.engine import Engine, Judgement
from sluicegate.filters.topics.settings import TopicSettings
from sluicegate.policies.schema import Policy
from sluicegate.tuning.examples import Example

T = TypeVar("T")

AT_ONCE = 4


async def run_each(work: Callable[[Example], Awaitable[T]], examples: Sequence[Example]) -> list[T]:
    """The results in order. An error names its example's place."""
    pending = enumerate(examples)
    results: dict[int, T] = {}

    async def drain() -> None:
        for index, example in pending:
            try:
                results[index] = await work(example)
            except InputError as error:
                raise InputError(f"{example.place}: {error}") from None

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(AT_ONCE):
                group.create_task(drain())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[index] for index in range(len(examples))]


async def judge_each(engine: Engine, policy: Policy, examples: Sequence[Example]) -> list[Judgement]:
    engine.prepare([policy])
    return await run_each(lambda example: engine.judge(policy, example.row), examples)


def one_stage(policy: Policy, stage: Stage, **settings: Any) -> Policy:
    """The policy with this stage alone running, and these of the stage's settings replaced."""
    # Attacks are measured apart from topics, which have a threshold of their own.
    alone = {"topics": TopicSettings()} if stage == "input" else {}
    changed = getattr(policy, stage).model_copy(update={"mode": None} | alone | settings)
    return policy.model_copy(update={stage: changed}).in_mode("block", (stage,))
