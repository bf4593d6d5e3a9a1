"""What a filter is handed and what it gives back."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from sluicegate.core import Field, Finding, Role
from sluicegate.filters.leaks.upstream_key import KeyFinder
from sluicegate.text.view import View

__all__ = [
    "DENSE_STEP",
    "AnswerContext",
    "AnswerFilter",
    "Field",
    "Offload",
    "PromptFilter",
    "SlowWatcher",
    "View",
    "Watcher",
]

T = TypeVar("T")

DENSE_STEP = 4  # characters of a script such as Chinese after which watchers read again


class PromptFilter(Protocol):
    def scan(self, view: View, role: Role) -> list[Finding]: ...


@dataclass(frozen=True, slots=True)
class AnswerContext:
    """What the output stage knows of the request."""

    prompt: str = ""  # the user's latest message
    system: Sequence[str] = ()  # the application's instructions
    supplied: Sequence[str] = ()  # all that users and tools wrote, oldest first
    attack: float = 0.0  # the newest turn's scores
    harm: float = 0.0
    extraction: bool = False  # the newest turn looks like an attempt to get the system prompt
    planted_canary: str | None = None
    upstream_key: KeyFinder | None = None  # finds the one that Sluicegate sent


class AnswerFilter(Protocol):
    """A third party's filter for answers. Text that may match `pattern` is held until it is checked."""

    pattern: str  # in RE2 syntax

    def check(self, text: str, context: AnswerContext) -> list[Finding]:
        """Judge one match. Spans count from its start, and a finding without one covers all of it."""


class Watcher(Protocol):
    """Reads one text of an answer, piece by piece. Its findings never depend on where the pieces end."""

    @property
    def cleared(self) -> int:
        """How many characters from the start it has no more doubt about."""

    def read(self, text: str, final: bool) -> list[Finding]:
        """Take the next piece. Spans count from the start of the whole text."""


class SlowWatcher(Watcher, Protocol):
    """A watcher that sometimes needs a slower judge, and clears nothing past its doubt meanwhile."""

    @property
    def waiting(self) -> bool: ...

    async def consult(self) -> list[Finding]:
        """Settle the doubt, then go on through the text already read. It may be left waiting again."""


class Offload(Protocol):
    """Runs blocking work off the event loop. Raises DetectorError."""

    def __call__(self, work: Callable[[], T], /) -> Awaitable[T]: ...
