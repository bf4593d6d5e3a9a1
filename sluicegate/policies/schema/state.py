"""The `state` section."""

from typing import Annotated

from pydantic import StringConstraints

from sluicegate.core.settings import Section


class StateSettings(Section):
    redis_url: Annotated[str, StringConstraints(pattern=r"^(rediss?(\+sentinel)?|unix)://")] | None = None
    """Redis or Valkey, to share session state among replicas: a server, a cluster's node, or Sentinels as in
    `redis+sentinel://host1,host2/mymaster`. Unset, state is embedded."""
