"""Where traffic goes, and how much of it is taken."""

import ssl
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    PositiveInt,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from sluicegate.core.setting_types import (
    BaseUrl,
    Many,
    Name,
    PolicyPath,
    Seconds,
    Section,
    without_password,
)
from sluicegate.core.settings import Variable


def _certificates(path: Path) -> Path:
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise ValueError(f"cannot read certificates from {path}: {error.strerror}") from None
    return path


HeaderName = Annotated[str, StringConstraints(pattern=r"^[\w-]+$", to_lower=True)]


class UpstreamServer(Section):
    url: Annotated[BaseUrl, AfterValidator(without_password)]
    """What the client's `base_url` was before."""
    api_key_env: Variable | None = None
    """The environment variable that holds the upstream's key. Unset, `pass_key` applies."""
    pass_key: bool | None = None
    """Whether the caller's own key is sent to this server. Unset, `upstream.url` gets it; a route does only
    if there are no tenants and no other server could be meant."""
    connect_timeout: Seconds = 10
    """Seconds to wait for a connection."""
    idle_timeout: Seconds = 600
    """Seconds to wait for the next byte. There is no limit on a whole answer."""
    ca_file: Annotated[PolicyPath, AfterValidator(_certificates)] | None = None
    """A PEM file of certificate authorities to trust instead of the system's."""
    proxy: BaseUrl | None = None
    """An outbound HTTP proxy's URL."""
    allow_headers: Many[HeaderName] = ()
    """Headers such as `OpenAI-Project` that a caller may send beside the key of `api_key_env`."""
    allow_ids: Many[Name] = ()
    """Ids or globs of files, prompts and the like that were made elsewhere, for a tenant on a shared key."""

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if self.api_key_env and self.pass_key:
            raise ValueError("give api_key_env or pass_key, not both")
        return self


class ModelRoute(UpstreamServer):
    """A server for some models. It inherits the two time-outs from `upstream`, and nothing else."""

    models: Annotated[Many[Name], Field(min_length=1)]
    """The models' names, or globs such as `claude-*`."""


class UpstreamSettings(UpstreamServer):
    routes: tuple[ModelRoute, ...] = ()
    """Other servers, chosen by the request's model. The first match wins, and `url` takes the rest."""

    @field_validator("routes")
    @classmethod
    def _inherit_timeouts(
        cls, routes: tuple[ModelRoute, ...], info: ValidationInfo
    ) -> tuple[ModelRoute, ...]:
        timeouts = info.data.keys() & {"connect_timeout", "idle_timeout"}
        return tuple(
            route.model_copy(update={name: info.data[name] for name in timeouts - route.model_fields_set})
            for route in routes
        )

    @property
    def all(self) -> list[UpstreamServer]:
        return [self, *self.routes]

    @property
    def key_variables(self) -> set[str]:
        return {server.api_key_env for server in self.all if server.api_key_env}

    def server_for(self, model: str | None) -> UpstreamServer:
        if model:
            for route in self.routes:
                if any(fnmatchcase(model, pattern) for pattern in route.models):
                    return route
        return self

    def passes_key(self, server: UpstreamServer, keyless: bool) -> bool:
        """Whether it gets the caller's own key. A tenant's key opens every route, so none gets it unasked."""
        if server.api_key_env or server.pass_key is not None:
            return bool(server.pass_key)
        if server is self or (server.url == self.url and self.passes_key(self, keyless)):
            return True
        candidates = {
            other.url for other in self.all if not other.api_key_env and other.pass_key is not False
        }
        return keyless and len(candidates) == 1


class Limits(Section):
    body_mb: PositiveInt = 64
    """The largest request body, and the largest answer."""
    body_timeout: Seconds = 300
    """Seconds that a caller gets to send its body, and that a request may wait for memory."""
    messages: PositiveInt = 20_000
    """The most messages, tool results and tool definitions in one request."""
    event_mb: PositiveInt = 32
    """The largest event in a stream."""
    held_mb: PositiveInt = 32
    """The most of a stream that may wait for a verdict, as a long tool call does."""
    open_requests: PositiveInt | None = None
    """The most open requests of the tenant (with none, of each key), over all workers, and all replicas that
    share Redis. Unset, each worker takes 4,096. Log mode ignores it."""
    requests_per_minute: PositiveInt | None = None
    """The tenant's request rate, counted in the same way. A minute's worth may come at once. Log mode
    ignores it."""
