"""One authenticated request: who sent it, under which policy, and to which upstream it goes."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import structlog
from aiohttp import web

from sluicegate.apis.base import RouteKind
from sluicegate.apis.jsonio import MB
from sluicegate.apis.references import References
from sluicegate.core import Conversation, DetectorError
from sluicegate.core.caches import SizedCache
from sluicegate.engine import Engine, Exchange
from sluicegate.engine.pdfs import PdfReader
from sluicegate.engine.pool import Caller, FairPool
from sluicegate.events.record import ModelCall
from sluicegate.policies.modes import Stages
from sluicegate.policies.schema import Policy
from sluicegate.policies.schema.proxy import UpstreamServer, UpstreamSettings
from sluicegate.policies.tenants import PolicySet
from sluicegate.proxy.clients import client_address
from sluicegate.proxy.cohorts import Cohorts
from sluicegate.proxy.errors import HttpError, own_trouble
from sluicegate.proxy.headers import REQUEST_ID
from sluicegate.proxy.memory import REQUEST_BYTES, Lease, MemoryBudget
from sluicegate.proxy.routes import Route
from sluicegate.proxy.upstream import UpstreamClient

T = TypeVar("T")

_INLINE_BYTES = 1 << 18  # about a millisecond of parsing

PromptCache = SizedCache[tuple[str, ...], tuple[str, ...]]  # the system messages of stored turns


class Resources:
    """What a worker's requests share."""

    def __init__(self, engine: Engine, memory_mb: int) -> None:
        self.engine = engine
        self.memory_mb = memory_mb
        self.client = UpstreamClient()
        self.parser = FairPool("body parser", threads=1, queue_limit=1024)
        self.pdfs = PdfReader()
        self.prompts: dict[str, PromptCache] = {}  # by tenant
        self.requests, self.replies = Cohorts(steps=6), Cohorts(steps=6)
        # Apart, so that bodies that have arrived can never fill the room that they need to be worked on.
        self.uploads = MemoryBudget(memory_mb * MB // 4)
        self.memory = MemoryBudget(memory_mb * MB * 3 // 4)

    async def close(self) -> None:
        self.parser.close()
        self.pdfs.close()
        await self.client.close()


@dataclass(slots=True)
class Call:
    request: web.BaseRequest
    headers: dict[str, str]  # ours, for whichever reply goes out
    route: Route
    policy: Policy
    key: str | None
    policies: PolicySet
    shared_variables: frozenset[str]  # those that hold an upstream key of several tenants
    resources: Resources
    caller: Caller = field(init=False)
    memory: Lease = field(init=False)
    upstream: UpstreamServer = field(init=False)  # a route may take its place once the body is read
    query: str = field(init=False)
    stages: Stages = field(init=False)
    strict: bool = field(init=False)  # a stage blocks, so what the proxy cannot read is refused
    exchange: Exchange | None = None  # the first, which is the one on record
    references: References = field(default_factory=References)
    makes_ids: bool = True  # the reply may name something new that the upstream stores
    is_kept: bool = False  # the upstream keeps the answer, whatever we cut from it
    history_id: str | None = None  # of the stored history that this request continues
    listed_prompts: dict[str, list[str]] = field(default_factory=dict)  # those fetched for it, by path
    made_ids: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.caller = Caller(self.policy.name, self.key)
        self.memory = Lease(self.resources.memory, self.caller)
        self.query = self.request.rel_url.raw_query_string
        self.stages = Stages.of(self.policy)
        self.strict = bool(self.stages.enforcing - {"session"})
        if self.route.is_forwarded:
            self.upstream = self.servers

    @property
    def servers(self) -> UpstreamSettings:
        """Raises HttpError."""
        if self.policy.upstream is None:
            message = (
                "Sluicegate has no upstream, so it serves only the guardrail routes and /v1/scan. "
                "To use it as a proxy, set `upstream.url` or pass --upstream."
            )
            raise HttpError(404, "no_upstream", message)
        return self.policy.upstream

    @property
    def engine(self) -> Engine:
        return self.resources.engine

    @property
    def keyless(self) -> bool:
        return self.policies.keyless

    @property
    def shares_key(self) -> bool:
        """The upstream cannot tell this tenant from others."""
        return self.route.is_forwarded and self.upstream.api_key_env in self.shared_variables

    @property
    def passes_key(self) -> bool:
        """The upstream gets the caller's own key."""
        return self.servers.passes_key(self.upstream, self.keyless)

    @property
    def is_key_in_doubt(self) -> bool:
        """Several servers take callers' keys, so only a model or a stored id tells whose this one is."""
        servers = self.servers
        takers = {server.url for server in servers.all if servers.passes_key(server, self.keyless)}
        return self.key is not None and len(takers) > 1

    @property
    def has_left(self) -> bool:
        return self.request.transport is None or self.request.transport.is_closing()

    @property
    def unsent(self) -> int:
        """Bytes that the client has yet to take."""
        return self.request.transport.get_write_buffer_size() if self.request.transport else 0

    async def compute(self, size: int, work: Callable[[], T]) -> T:
        """Work on `size` bytes of this request, on a thread and in turn with others if that is long."""
        if size <= _INLINE_BYTES:
            return work()
        return await self.resources.parser.run(self.caller, self.policy.limits.body_timeout, work, size)

    def begin(
        self, conversation: Conversation, api: str | None = None, kind: type[Exchange] = Exchange
    ) -> Exchange:
        request_id = self.headers[REQUEST_ID]
        api = api or self.route.contract or self.route.api.name
        exchange = self.engine.begin(
            self.policy, conversation, request_id=request_id, api=api, key=self.key, kind=kind
        )
        exchange.record.traceparent = self.request.headers.get("traceparent")
        exchange.record.client = client_address(self.request, self.policies.server.trusted_proxies)
        if self.policies.events.tracing and self.route.kind is RouteKind.GENERATE and self.route.is_forwarded:
            exchange.record.model_call = ModelCall(self.upstream.url)
        exchange.record.is_key = self.policies.is_key
        self.exchange = self.exchange or exchange
        return exchange

    def end(self) -> None:
        """Return its memory, which in log mode a scan goes on using after the reply."""
        lease = self.memory
        if scan := self.exchange and self.exchange.deferred_scan:
            lease.keep(max(lease.amount - REQUEST_BYTES, 0))
            scan.add_done_callback(lambda _: lease.keep(0))
        else:
            lease.keep(0)

    def refusal_for(self, error: Exception) -> HttpError:
        if isinstance(error, HttpError):
            return error
        if isinstance(error, ConnectionError) and self.has_left:
            return HttpError(499, "client_left", "The caller left.")
        self.log_fault(error)
        return own_trouble(error)

    def record_refusal(self, error: Exception) -> HttpError:
        """As `refusal_for`. A request is recorded even if it was refused before it was read."""
        refusal = self.refusal_for(error)
        if not self.exchange and refusal.status != 426:  # which only tells a client to use HTTP
            self.begin(Conversation([])).finish(status=refusal.status, error=refusal.code)
        return refusal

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
