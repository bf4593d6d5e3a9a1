"""What every guard shares: windows over long text, a time-out, and a bound on waiting calls."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from sluicegate.core import DetectorError, Finding, Overloaded, Role
from sluicegate.filters.external.settings import GuardSettings
from sluicegate.models.probes import HARMLESS_TEXTS

MOST_CHECKS = 256  # in progress, for one guard in one worker
WINDOWS_AT_ONCE = 4


class Hit(NamedTuple):
    category: str
    score: float = 1.0
    span: tuple[int, int] | None = None  # within the window; None for all of it


class Outage(DetectorError):
    """A failure that may pass by itself, such as a refused connection or a 503."""


class Guard(ABC):
    has_own_rules = False  # the tenant wrote them, so even harmless text may break them

    def __init__(self, settings: GuardSettings, window_chars: int) -> None:
        self.settings = settings
        self.name = settings.name or settings.type
        self.needs_self_test = False  # a local model is tested as it loads
        self._timeout = settings.timeout
        self._window = window_chars
        self._checks = 0

    @abstractmethod
    async def ask(self, text: str, role: Role, prompt: str | None) -> Iterable[Hit]:
        """Judge one window."""

    @abstractmethod
    async def close(self) -> None: ...

    async def self_test(self) -> None:
        """Raises DetectorError if the guard cannot work as it is set up, and Outage if it may later."""
        for text in HARMLESS_TEXTS:
            if not list(await self.ask(text, Role.USER, None)) or self.has_own_rules:
                return
        raise DetectorError("it would block harmless text")

    async def check(self, text: str, role: Role, prompt: str | None) -> list[Finding]:
        """Each category's strongest finding. An answer comes with its prompt. Raises DetectorError."""
        if self._checks >= MOST_CHECKS:
            raise Overloaded(f"guard {self.name!r} has too many texts waiting")
        self._checks += 1
        try:
            async with asyncio.timeout(self._timeout):
                findings = await self._check_windows(text, role, prompt)
        except TimeoutError:
            raise DetectorError(f"guard {self.name!r} gave no answer in {self._timeout:g} s") from None
        except ExceptionGroup as failures:
            cause = DetectorError.wrapping(failures.exceptions[0])
            raise DetectorError(f"guard {self.name!r}: {cause}") from cause
        finally:
            self._checks -= 1
        findings.sort(key=lambda finding: (finding.score, -finding.start))
        return list({finding.category: finding for finding in findings}.values())

    async def _check_windows(self, text: str, role: Role, prompt: str | None) -> list[Finding]:
        overlap = self._window // 8
        starts = range(0, max(len(text) - overlap, 1), self._window - overlap)
        remaining = iter(starts)
        findings: list[Finding] = []

        async def work() -> None:
            for offset in remaining:
                window = text[offset : offset + self._window]
                if not window.strip():  # services refuse blank text
                    continue
                for category, score, span in await self.ask(window, role, prompt):
                    start, end = (offset + edge for edge in span or (0, len(window)))
                    findings.append(Finding("guard", self.name, score, start, end, category=category))

        async with asyncio.TaskGroup() as group:
            for _ in starts[:WINDOWS_AT_ONCE]:
                group.create_task(work())
        return findings
