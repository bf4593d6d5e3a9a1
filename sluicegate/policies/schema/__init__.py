"""The shape of a policy file."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, StringConstraints

from sluicegate.core import STAGES, Stage
from sluicegate.core.setting_types import Many, Mode, Seconds, Section
from sluicegate.core.settings import Variable
from sluicegate.events.settings import EventSettings
from sluicegate.policies.schema.proxy import Limits, UpstreamSettings
from sluicegate.policies.schema.server import ServerSettings
from sluicegate.policies.schema.session import SessionSettings
from sluicegate.policies.schema.stages import InputSettings, OutputSettings, Sensitivity
from sluicegate.policies.schema.state import StateSettings
from sluicegate.policies.schema.tools import ToolSettings

__all__ = ["DEFAULT_TENANT", "Policy", "PolicyFile", "ServerSettings", "StateSettings"]

DEFAULT_TENANT = "default"

Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$", to_lower=True)]
Route = Annotated[str, StringConstraints(pattern=r"^(GET|POST|PUT|PATCH|DELETE) /\S*$")]


class Policy(Section):
    """What one tenant gets. `defaults` takes the same keys."""

    _name: str = PrivateAttr(DEFAULT_TENANT)

    key_env: Many[Variable] = ()
    """Environment variables that hold this tenant's keys."""
    key_sha256: Many[Sha256] = ()
    """The SHA-256 of each of this tenant's keys, in hex."""
    mode: Mode = "block"
    """`block` enforces, `log` records what would have happened, `off` checks nothing."""
    sensitivity: Sensitivity = "balanced"
    """`low` raises fewer false alarms, `high` catches more."""
    on_error: Literal["block", "allow"] = "block"
    """When a detector fails in block mode: answer 503, or go on and record the text as unscanned."""
    detector_timeout: Seconds = 30
    """Seconds after which a built-in detector counts as failed. Each megabyte of text adds four."""
    annotate: bool = False
    """Return verdicts and scores to the caller."""
    keep_text_days: Annotated[float, Field(ge=0)] = 7
    """How long a flagged exchange's text is kept for review. 0 keeps none."""
    allow_routes: Many[Route] = ()
    """More routes to pass through unscanned, such as `POST /v1/audio/speech`. `*` is one path segment."""
    upstream: UpstreamSettings | None = None
    """This tenant's own upstream."""
    limits: Limits = Limits()
    input: InputSettings = InputSettings()
    output: OutputSettings = OutputSettings()
    tools: ToolSettings = ToolSettings()
    session: SessionSettings = SessionSettings()

    @cached_property
    def name(self) -> str:
        """Cached, since pydantic takes microseconds to read a private attribute."""
        return self._name

    def named(self, name: str) -> Self:
        """A copy for the tenant of this name."""
        copy = self.model_copy()
        copy._name = vars(copy)["name"] = name
        return copy

    def in_mode(self, mode: Mode, stages: tuple[Stage, ...] = STAGES) -> Self:
        """A copy with these stages in this mode and the others off. One set `off` by name stays off."""
        sections: dict[str, Section] = {}
        for stage in STAGES:
            own = getattr(self, stage)
            runs = stage in stages and own.mode != "off"
            sections[stage] = own.model_copy(update={"mode": None if runs else "off"})
        return self.model_copy(update={"mode": mode, **sections})


class PolicyFile(Section):
    upstream: UpstreamSettings | None = None
    """The server to guard."""
    defaults: Policy = Policy()
    """What every tenant inherits. Maps merge and lists replace."""
    tenants: dict[str, Policy | str | None] | str | None = None
    """Tenants by name, each a policy or its file's path; or a folder of `NAME.yaml` files."""
    state: StateSettings = StateSettings()
    events: EventSettings = EventSettings()
    server: ServerSettings = ServerSettings()
