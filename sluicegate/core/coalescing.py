"""One call for the small jobs of all the requests that are ready in a turn of the event loop.

On a short text, most of a detector's time goes on starting its library calls and on refilling the
processor's cache. A busy worker pays both once for the whole batch.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sluicegate.core.pausing import keep_step

T = TypeVar("T")
R = TypeVar("R")


@dataclass(slots=True)
class _Gathered:
    items: list[Any] = field(default_factory=list)
    results: Sequence[Any] | None = None


class Coalescer:
    """Belongs to one event loop."""

    def __init__(self) -> None:
        self._open: dict[Callable[..., Any], _Gathered] = {}

    async def run(self, work: Callable[[Sequence[T]], Sequence[R]], items: Sequence[T]) -> Sequence[R]:
        """`work` gives a result for each item, which must not depend on the other items.

        It may run twice, and before other callers go on, so it must neither change state nor read theirs.
        """
        batch = self._open.get(work) or self._open.setdefault(work, _Gathered())
        offset = len(batch.items)
        batch.items += items
        try:
            await keep_step()
        finally:
            if is_first := self._open.get(work) is batch:
                del self._open[work]
        if is_first and len(batch.items) > len(items):
            with suppress(Exception):  # each then runs alone, so that a fault fails only its own request
                batch.results = work(batch.items)
        return work(items) if batch.results is None else batch.results[offset : offset + len(items)]
