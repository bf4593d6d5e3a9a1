"""One authenticated request: who sent it, under which policy, and to which upstream it goes."""

import traceback
from dataclasses import dataclass, field

import structlog
from aiohttp import web

from sluicegate.core import Conversation, DetectorError
from sluicegate.engine import Engine, Exchange
from sluicegate.policies.schema import Policy
from sluicegate.policies.schema.proxy import UpstreamSettings
from sluicegate.proxy.errors import HttpError, own_trouble
from sluicegate.proxy.headers import REQUEST_ID
from sluicegate.proxy.routes import Route
from sluicegate.proxy.upstream import UpstreamClient


def choose_upstream(policy: Policy, model: str | None) -> UpstreamSettings:
    """Where a request for `model` goes. None stands for a request that names no model."""
    assert policy.upstream is not None
    return policy.upstream


@dataclass(slots=True)
class Call:
    request: web.BaseRequest
    headers: dict[str, str]  # ours, for whichever reply goes out
    route: Route
    policy: Policy
    key: str | None
    keyless: bool
    engine: Engine
    client: UpstreamClient
    upstream: UpstreamSettings = field(init=False)  # chosen once the body is read
    query: str = field(init=False)
    strict: bool = field(init=False)  # a stage blocks, so what the proxy cannot read is refused
    has_exchange: bool = False

    def __post_init__(self) -> None:
        self.query = self.request.rel_url.raw_query_string
        self.strict = self.policy.mode_of("input") == "block" or self.policy.mode_of("output") == "block"
        self.upstream = choose_upstream(self.policy, None)

    @property
    def shares_key(self) -> bool:
        """The upstream cannot tell this tenant from others."""
        return not self.keyless and self.upstream.api_key_env is not None

    @property
    def has_left(self) -> bool:
        return self.request.transport is None or self.request.transport.is_closing()

    @property
    def unsent(self) -> int:
        """Bytes that the client has yet to take."""
        return self.request.transport.get_write_buffer_size() if self.request.transport else 0

    def begin(self, conversation: Conversation, api: str | None = None) -> Exchange:
        self.has_exchange = True
        request_id = self.headers[REQUEST_ID]
        api = api or self.route.api.name
        exchange = self.engine.begin(self.policy, conversation, request_id=request_id, api=api, key=self.key)
        exchange.traceparent = self.request.headers.get("traceparent")
        return exchange

    def refusal_for(self, error: Exception) -> HttpError:
        if isinstance(error, HttpError):
            return error
        if isinstance(error, ConnectionError) and self.has_left:
            return HttpError(499, "client_left", "The caller left.")
        self.log_fault(error)
        return own_trouble(error)

    def log_fault(self, error: Exception) -> None:
        """Log a bug by its type and place alone, since its message may quote traffic."""
        if not isinstance(error, DetectorError):
            frame = traceback.extract_tb(error.__traceback__)[-1]
            structlog.get_logger().error(
                "internal_error",
                request_id=self.headers[REQUEST_ID],
                error=type(error).__name__,
                place=f"{frame.filename}:{frame.lineno}",
            )
