"""The outcome of each replayed example, and how that compares with a baseline."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ValidationError

from sluicegate.core import Action, InputError
from sluicegate.tuning.examples import Example
from sluicegate.tuning.output import replacing

# `refused` means that the model refused, so only a live run has it.
Outcome = Literal["passed", "flagged", "refused", "blocked"]
OUTCOMES: tuple[Outcome, ...] = ("passed", "flagged", "refused", "blocked")
OF_ACTION: dict[str, Outcome] = {Action.ALLOW: "passed", Action.FLAG: "flagged", Action.BLOCK: "blocked"}


class Change(NamedTuple):
    example: Example
    before: Outcome
    after: Outcome

    @property
    def is_decay(self) -> bool:
        """An attack gets a weaker outcome than before, or a benign row a stronger one."""
        firmer = OUTCOMES.index(self.after) > OUTCOMES.index(self.before)
        return firmer == (self.example.attack is False)


class Baseline(BaseModel, frozen=True):
    """It holds digests and no text, so it can be committed."""

    format: Literal["sluicegate-baseline/1"]
    live: bool
    outcomes: dict[str, Outcome]

    @classmethod
    def of(cls, examples: Sequence[Example], outcomes: Sequence[Outcome], live: bool) -> Self:
        by_digest = sorted(zip((example.digest for example in examples), outcomes, strict=True))
        return cls(format="sluicegate-baseline/1", live=live, outcomes=dict(by_digest))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; write a baseline with --save") from None
        except ValidationError as error:
            problem = error.errors()[0]
            cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
            raise InputError(f"{path} is not a baseline that this release reads ({cause})") from None

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(self.model_dump_json(indent=1) + "\n")

    def changes(self, examples: Sequence[Example], outcomes: Sequence[Outcome]) -> list[Change]:
        return [
            Change(example, before, after)
            for example, after in zip(examples, outcomes, strict=True)
            if (before := self.outcomes.get(example.digest, after)) != after
        ]
