"""The front door: every request is routed, authenticated and counted here."""

from collections.abc import Callable
from functools import partial

from aiohttp import web

from sluicegate.apis import api_of_client
from sluicegate.apis.base import RouteKind
from sluicegate.apis.jsonio import MB
from sluicegate.engine import Engine, new_request_id
from sluicegate.policies.tenants import PolicySet
from sluicegate.proxy import generation, guardrails, items, origins, ownership, passing, scanning, stored
from sluicegate.proxy.auth import authenticate
from sluicegate.proxy.call import Call, Resources
from sluicegate.proxy.connections import DrainingServer
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.headers import REQUEST_ID
from sluicegate.proxy.quotas import Quotas
from sluicegate.proxy.replies import json_response
from sluicegate.proxy.routes import resolve

_PROBES = ("/healthz", "/readyz")


class Proxy(web.ServerRunner):
    """Set it up, give it a site, and clean it up, which lets open requests drain."""

    def __init__(
        self,
        engine: Engine,
        policies: Callable[[], PolicySet],
        *,
        loopback: bool,
        ready: Callable[[], bool],
        drain_timeout: float,
        siblings: guardrails.Siblings | None = None,
        quotas: Quotas | None = None,
    ) -> None:
        super().__init__(DrainingServer(self._handle), shutdown_timeout=drain_timeout)
        self._policies = policies
        self._loopback = loopback
        self._ready = ready
        self._quotas = quotas or Quotas()
        self._resources = Resources(engine, policies().server.memory_mb)
        self._kept = guardrails.KeptRequests(policies().server.memory_mb * MB // 8)
        self._siblings = siblings or guardrails.Siblings()
        self._sharing: tuple[PolicySet | None, frozenset[str]] = None, frozenset()

    async def cleanup(self) -> None:
        await super().cleanup()
        await self._kept.close()
        await self._siblings.close()
        await self._quotas.close()
        await self._resources.close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        headers = {REQUEST_ID: new_request_id()}
        if not (is_ready := self._ready()):
            headers["Connection"] = "close"  # so that the client's next request finds another replica
        path = request.rel_url.raw_path
        if path in _PROBES and request.method in ("GET", "HEAD"):
            up = path == "/healthz" or is_ready
            return json_response(200 if up else 503, {"status": "ok" if up else "not ready"}, headers)
        route, call = resolve(request.method, path, api_of_client(request.headers)), None
        try:
            policies = self._policies()
            if cors := origins.check_origin(request.headers, policies.server.allow_origins):
                headers |= cors
                if request.method == "OPTIONS":
                    return origins.preflight(request.headers, headers)
            policy, key = authenticate(policies, request.headers, self._loopback)
            if self._sharing[0] is not policies:
                self._sharing = policies, ownership.shared_variables(policies)
            call = Call(request, headers, route, policy, key, policies, self._sharing[1], self._resources)
            return await self._serve(call)
        except HttpError as refusal:
            # Its frames refer back to it, and would keep the request until the garbage collector ran.
            refusal.__traceback__ = refusal.__context__ = None
            if call is None:
                engine = self._resources.engine
                engine.record_stranger(headers[REQUEST_ID], route.api.name, refusal.status, refusal.code)
            error = route.api.error(refusal.status, refusal.code, refusal.message)
            return json_response(refusal.status, error | refusal.extra, headers | refusal.headers)

    async def _serve(self, call: Call) -> web.StreamResponse:
        leave = await self._quotas.admit(call)
        try:
            return await self._dispatch(call)
        except Exception as error:
            raise call.record_refusal(error) from None
        finally:
            leave()
            call.end()

    async def _dispatch(self, call: Call) -> web.StreamResponse:
        if call.request.headers.get("upgrade", "").lower() == "websocket":
            # On this status, and no other, Codex falls back to HTTP at once.
            raise HttpError(426, "websocket_unsupported", "Sluicegate cannot check a WebSocket. Use HTTP.")
        if contract := call.route.contract:
            count = partial(self._quotas.spend, call)
            guardrail = guardrails.GuardrailCall(call, self._kept, self._siblings, count, self._loopback)
            return await guardrails.CONTRACTS[contract](guardrail)
        match call.route.kind:
            case RouteKind.GENERATE:
                return await generation.generate(call)
            case RouteKind.RETRIEVE:
                return await stored.retrieve(call)
            case RouteKind.SUBMIT_ITEMS:
                return await items.submit_items(call)
            case RouteKind.LIST_ITEMS:
                return await items.list_items(call)
            case RouteKind.SCAN:
                return await scanning.scan(call, self._loopback)
            case RouteKind.PASS:
                return await passing.pass_listed(call)
            case _:
                return await passing.pass_unlisted(call)
