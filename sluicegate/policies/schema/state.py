"""The `state` section."""

import re
from collections.abc import Callable
from typing import Annotated, Self

from pydantic import StringConstraints, model_validator

from sluicegate.core import PolicyError
from sluicegate.core.secrets import latest_secret
from sluicegate.core.settings import Section, Variable

_REDIS_URL = r"^(rediss?(\+sentinel)?|unix)://"


class StateSettings(Section):
    redis_url: Annotated[str, StringConstraints(pattern=_REDIS_URL)] | None = None
    """Redis or Valkey, to share session state and limits among replicas: a server, a cluster's node, or
    Sentinels as in `redis+sentinel://host1,host2/mymaster`. Unset, state is embedded."""
    redis_url_env: Variable | None = None
    """The environment variable that holds that URL, for one with a password."""

    @model_validator(mode="after")
    def _one_url(self) -> Self:
        if self.redis_url and self.redis_url_env:
            raise ValueError("give redis_url or redis_url_env, not both")
        return self

    @property
    def redis(self) -> str | Callable[[], str] | None:
        """The URL, or a function that gives its latest value."""
        return self._latest_url if self.redis_url_env else self.redis_url

    def _latest_url(self) -> str:
        if not re.match(_REDIS_URL, url := latest_secret(str(self.redis_url_env))):
            raise PolicyError(f"{self.redis_url_env} must hold a URL such as redis://:password@host:6379/0")
        return url
