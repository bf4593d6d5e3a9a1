"""When each stage of a policy runs, and whether it enforces. Nothing else reads a stage's mode."""

from functools import cache
from typing import NamedTuple

from sluicegate.core import STAGES, Stage
from sluicegate.policies.schema import Policy


class Stages(NamedTuple):
    running: frozenset[Stage]
    enforcing: frozenset[Stage]
    inline: frozenset[Stage]  # the traffic waits for these
    deferred: frozenset[Stage]  # and these run once it has gone

    @staticmethod
    def of(policy: Policy) -> "Stages":
        return _stages(policy.annotate, *map(policy.mode_of, STAGES))

    def mode_of(self, stage: Stage) -> str:
        return "block" if stage in self.enforcing else "log" if stage in self.running else "off"


@cache
def _stages(annotate: bool, *modes: str) -> Stages:
    by_stage = dict(zip(STAGES, modes, strict=True))
    running = frozenset(stage for stage, mode in by_stage.items() if mode != "off")
    enforcing = frozenset(stage for stage, mode in by_stage.items() if mode == "block")
    # A caller that is to be told the verdict has to wait for it.
    inline = running if annotate else enforcing
    return Stages(running, enforcing, inline, running - inline)
