"""Watchers that stand aside once they fail, for tenants that prefer unscanned text to an error."""

from collections.abc import Callable
from typing import Generic, TypeVar, cast

from sluicegate.core import DetectorError, Finding
from sluicegate.filters.base import SlowWatcher, Watcher

W = TypeVar("W", bound=Watcher)


def fail_open(watcher: Watcher, skipped: Callable[[str], None]) -> Watcher:
    """The gate tells slow watchers by `consult`, so only they may have it."""
    if hasattr(watcher, "consult"):
        return _SlowFailOpen(cast(SlowWatcher, watcher), skipped)
    return _FailOpen(watcher, skipped)


class _FailOpen(Generic[W]):
    def __init__(self, watcher: W, skipped: Callable[[str], None]) -> None:
        self._watcher = watcher
        self._skipped = skipped
        self._length = 0
        self._failed = False

    @property
    def cleared(self) -> int:
        return self._length if self._failed else self._watcher.cleared

    def read(self, text: str, final: bool) -> list[Finding]:
        self._length += len(text)
        try:
            return [] if self._failed else self._watcher.read(text, final)
        except Exception as error:
            return self._give_up(error)

    def _give_up(self, error: Exception) -> list[Finding]:
        self._failed = True
        self._skipped(str(DetectorError.wrapping(error)))
        return []


class _SlowFailOpen(_FailOpen[SlowWatcher]):
    @property
    def waiting(self) -> bool:
        return not self._failed and self._watcher.waiting

    async def consult(self) -> list[Finding]:
        try:
            return await self._watcher.consult()
        except Exception as error:
            return self._give_up(error)
