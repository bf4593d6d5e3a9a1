"""Evidence, and what is made of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Self

Stage = Literal["input", "output", "session", "tools"]
STAGES: tuple[Stage, ...] = ("input", "session", "output", "tools")

# Every filter's score is calibrated to one scale, on which these are the default thresholds.
FLAG_SCORE = 0.5
BLOCK_SCORE = 0.8


class Action(StrEnum):
    """In rising severity. Compare by `rank`, since the values compare as strings."""

    ALLOW = "allow"
    FLAG = "flag"
    REDACT = "redact"
    BLOCK = "block"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {action: rank for rank, action in enumerate(Action)}


@dataclass(frozen=True, slots=True)
class Finding:
    """One piece of evidence. It holds a span and never the text, so it is safe to log."""

    filter: str
    rule: str
    score: float
    start: int = 0
    end: int = 0
    view: str | None = None  # the decoding that revealed it, such as "base64>rot13"
    category: str | None = None
    # Filters leave the rest alone; the decision and the engine fill them in.
    action: Action = Action.ALLOW
    stage: Stage = "input"
    index: int | None = None  # which text of the answer in the output stage, else which message

    def as_dict(self) -> dict[str, Any]:
        fields = {name: value for name in self.__slots__ if (value := getattr(self, name)) is not None}
        return fields | {"score": round(self.score, 4)}


@dataclass(frozen=True, slots=True)
class Verdict:
    action: Action = Action.ALLOW
    score: float = 0.0
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, findings: Iterable[Finding], score: float = 0.0) -> Self:
        """Sum up decided findings, strongest first. Weak evidence is listed only beside a hit."""
        ranked = sorted(findings, key=lambda finding: (-finding.action.rank, -finding.score))
        score = max([score, *(finding.score for finding in ranked)])
        if not ranked or ranked[0].action is Action.ALLOW:
            return cls(Action.ALLOW, score)
        # A redacted exchange goes on, so as a whole it counts as flagged.
        action = Action.BLOCK if ranked[0].action is Action.BLOCK else Action.FLAG
        return cls(action, score, tuple(ranked))

    def as_dict(self) -> dict[str, Any]:
        findings = [finding.as_dict() for finding in self.findings]
        return {"action": self.action, "score": round(self.score, 4), "findings": findings}


class Effect(StrEnum):
    """What a stage does to an exchange in block mode."""

    REFUSED = "refused"  # the request
    REMOVED = "removed"  # text from the request
    REDACTED = "redacted"  # text in the answer
    CUT = "cut"  # the answer
    STOPPED = "stopped"  # a tool call


@dataclass(slots=True)
class StageOutcome:
    """What one stage found and decided, whatever its mode."""

    findings: Sequence[Finding] = ()
    effect: Effect | None = None
    scores: dict[str, float] = field(default_factory=dict)
