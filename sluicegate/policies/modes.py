"""When each stage of a policy runs, and whether it enforces. Nothing else reads a stage's mode."""

from functools import cache
from operator import attrgetter
from typing import NamedTuple

from sluicegate.core import STAGES, Stage
from sluicegate.policies.schema import Policy

_own_modes = attrgetter(*(f"{stage}.mode" for stage in STAGES))


class Stages(NamedTuple):
    running: frozenset[Stage]
    enforcing: frozenset[Stage]
    inline: frozenset[Stage]  # the traffic waits for these
    deferred: frozenset[Stage]  # and these run once it has gone

    @staticmethod
    def of(policy: Policy) -> "Stages":
        return _stages(policy.annotate, policy.mode, _own_modes(policy))

    @property
    def input_informs_tools(self) -> bool:
        """A tenant that only logs its input does not trust those verdicts enough to stop calls by them."""
        return "input" in self.enforcing or "tools" not in self.enforcing

    def for_unheld_reply(self) -> "Stages":
        """No call can be stopped in a reply that goes out as it comes."""
        return self._replace(enforcing=self.enforcing - {"tools"})

    def mode_of(self, stage: Stage) -> str:
        return "block" if stage in self.enforcing else "log" if stage in self.running else "off"


@cache
def _stages(annotate: bool, default: str, modes: tuple[str | None, ...]) -> Stages:
    by_stage = {stage: mode or default for stage, mode in zip(STAGES, modes, strict=True)}
    running = frozenset(stage for stage, mode in by_stage.items() if mode != "off")
    enforcing = frozenset(stage for stage, mode in by_stage.items() if mode == "block")
    # A caller that is to be told the verdict has to wait for it.
    inline = running if annotate else enforcing
    return Stages(running, enforcing, inline, running - inline)
