"""Where traffic goes, and how much of it is taken."""

import ssl
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, PositiveInt, StringConstraints

from sluicegate.core.setting_types import HttpUrl, Many, PolicyPath, Seconds, Section, Text, without_password
from sluicegate.core.settings import Variable


def _certificates(path: Path) -> Path:
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise ValueError(f"cannot read certificates from {path}: {error.strerror}") from None
    return path


HeaderName = Annotated[str, StringConstraints(pattern=r"^[\w-]+$", to_lower=True)]


class UpstreamSettings(Section):
    url: Annotated[HttpUrl, AfterValidator(without_password)]
    """What the client's `base_url` was before."""
    api_key_env: Variable | None = None
    """The environment variable that holds the upstream's key. Unset, the caller's own key is passed on."""
    connect_timeout: Seconds = 10
    """Seconds to wait for a connection."""
    idle_timeout: Seconds = 600
    """Seconds to wait for the next byte. There is no limit on a whole answer."""
    ca_file: Annotated[PolicyPath, AfterValidator(_certificates)] | None = None
    """A PEM file of certificate authorities to trust instead of the system's."""
    proxy: HttpUrl | None = None
    """An outbound HTTP proxy's URL."""
    allow_headers: Many[HeaderName] = ()
    """Headers such as `OpenAI-Project` that a caller may send beside the key of `api_key_env`."""
    allow_ids: Many[Text] = ()
    """Ids or globs of files, prompts and the like that were made elsewhere, for a tenant on a shared key."""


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
    open_requests: PositiveInt = 4096
    """The most open requests of the tenant (with none, of each key), in each worker. Log mode ignores it."""
    requests_per_minute: PositiveInt | None = None
    """The tenant's request rate, in each worker. A minute's worth may come at once. Log mode ignores it."""
