"""The `state` section."""

from typing import Annotated

from pydantic import StringConstraints

from sluicegate.core.settings import Section


class StateSettings(Section):
    redis_url: Annotated[str, StringConstraints(pattern=r"^(rediss?|unix)://")] | None = None
    """Redis or Valkey, to share session state among replicas. Unset, state is embedded."""
