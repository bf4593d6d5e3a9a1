"""Asks a tenant's outside guards, about a request's messages and along an answer."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sluicegate.core import DetectorError, Finding, Role
from sluicegate.filters.external.base import Guard

FIRST_CHECKPOINT = 256
LONGEST_STEP = 1024
CONTEXT_CHARS = 4096


@dataclass(frozen=True)
class TenantGuard:
    guard: Guard
    fails_open: bool


async def ask_guards(
    guards: Sequence[TenantGuard], text: str, role: Role, prompt: str | None, skipped: Callable[[str], None]
) -> tuple[list[Finding], bool]:
    """The findings, and whether every guard answered. One that may fail open is reported to `skipped`."""
    checks = (own.guard.check(text, role, prompt) for own in guards)
    findings: list[Finding] = []
    complete = True
    for own, result in zip(guards, await asyncio.gather(*checks, return_exceptions=True), strict=True):
        if not isinstance(result, BaseException):
            findings += result
        elif own.fails_open:
            skipped(str(DetectorError.wrapping(result)))
            complete = False
        else:
            raise DetectorError.wrapping(result)
    return findings, complete


class GuardWatcher:
    """Holds an answer until the guards have seen it, at offsets that do not depend on chunking."""

    def __init__(self, guards: Sequence[TenantGuard], prompt: str, skipped: Callable[[str], None]) -> None:
        self._guards = guards
        self._prompt = prompt
        self._skipped = skipped
        self._text = ""
        self._dropped = 0  # characters before `_text`
        self._final = False
        self.cleared = 0

    @property
    def waiting(self) -> bool:
        length = self._dropped + len(self._text)
        return length >= self._checkpoint or (self._final and length > self.cleared)

    @property
    def _checkpoint(self) -> int:
        return self.cleared + min(max(self.cleared, FIRST_CHECKPOINT), LONGEST_STEP)

    def read(self, text: str, final: bool) -> list[Finding]:
        self._text += text
        self._final = final
        return []

    async def consult(self) -> list[Finding]:
        start = self.cleared
        seen = self._text[: self._checkpoint - self._dropped]
        end = self._dropped + len(seen)
        findings, _ = await ask_guards(self._guards, seen, Role.ASSISTANT, self._prompt, self._skipped)
        surplus = max(0, len(seen) - CONTEXT_CHARS)
        self._text = self._text[surplus:]
        self._dropped += surplus
        self.cleared = end
        return [replace(finding, start=start, end=end) for finding in findings]
