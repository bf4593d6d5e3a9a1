"""The front door: every request is routed, authenticated and counted here."""

from collections import defaultdict
from collections.abc import Callable

from aiohttp import web

from sluicegate.apis import jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.core import Conversation, InputError
from sluicegate.engine import Engine, new_request_id
from sluicegate.policies.tenants import PolicySet
from sluicegate.proxy import generation as guarded
from sluicegate.proxy import stored, upstream
from sluicegate.proxy.auth import authenticate
from sluicegate.proxy.bodies import read_body
from sluicegate.proxy.call import Call
from sluicegate.proxy.connections import DrainingServer
from sluicegate.proxy.errors import HttpError, unreadable
from sluicegate.proxy.forwarding import ask
from sluicegate.proxy.headers import REQUEST_ID
from sluicegate.proxy.offload import run_by_size
from sluicegate.proxy.quotas import Quota
from sluicegate.proxy.relay import relay
from sluicegate.proxy.replies import json_response
from sluicegate.proxy.routes import Route, RouteKind, resolve

_PROBES = ("/healthz", "/readyz")
_FINDING_NAMES = ("filter", "rule", "action", "stage", "category")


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
    ) -> None:
        super().__init__(DrainingServer(self._handle), shutdown_timeout=drain_timeout)
        self._engine = engine
        self._policies = policies
        self._loopback = loopback
        self._ready = ready
        self._quotas: defaultdict[str, Quota] = defaultdict(Quota)
        self._client = upstream.UpstreamClient()

    async def cleanup(self) -> None:
        await super().cleanup()
        await self._client.close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        headers = {REQUEST_ID: new_request_id()}
        path = request.rel_url.raw_path
        if path in _PROBES and request.method in ("GET", "HEAD"):
            up = path == "/healthz" or self._ready()
            return json_response(200 if up else 503, {"status": "ok" if up else "not ready"}, headers)
        route = resolve(request.method, path)
        try:
            policies = self._policies()
            policy, key = authenticate(policies, request.headers, self._loopback)
            call = Call(request, headers, route, policy, key, policies.keyless, self._engine, self._client)
            return await self._serve(call)
        except HttpError as refusal:
            error = route.api.error(refusal.status, refusal.code, refusal.message)
            return json_response(refusal.status, error | refusal.extra, headers | refusal.headers)

    async def _serve(self, call: Call) -> web.StreamResponse:
        quota = self._quotas[call.policy.name]
        if call.strict:
            quota.check(call.policy.limits)
        quota.open += 1
        try:
            if call.request.headers.get("upgrade", "").lower() == "websocket":
                raise HttpError(
                    404, "unknown_route", "Sluicegate cannot check a WebSocket, so it serves none."
                )
            match call.route.kind:
                case RouteKind.GENERATE:
                    return await guarded.generate(call)
                case RouteKind.RETRIEVE:
                    return await guarded.retrieve(call)
                case RouteKind.SCAN:
                    return await self._scan(call)
                case RouteKind.PASS:
                    await stored.check_owner(call, call.route.stored_id)
                    return (await _pass(call))[0]
                case _:
                    return await _pass_unlisted(call)
        except Exception as error:
            refusal = call.refusal_for(error)
            if not call.has_exchange and call.route.kind is RouteKind.GENERATE:
                call.begin(Conversation([])).finish(status=refusal.status, error=refusal.code)
            raise refusal from None
        finally:
            quota.open -= 1

    async def _scan(self, call: Call) -> web.Response:
        body = await read_body(call)
        try:
            row = await run_by_size(len(body), lambda: jsonio.load_strictly(body))
            if not isinstance(row, dict):
                raise InputError("The request body must be a JSON object.")
            verdict = (await self._engine.judge(call.policy, row)).as_dict()
        except InputError as error:
            raise unreadable(error) from None
        # Scores would let a caller tune an attack until it passed.
        trusted = call.policy.annotate or (call.keyless and self._loopback)
        return json_response(200, verdict if trusted else _without_scores(verdict), call.headers)


def _without_scores(verdict: Json) -> Json:
    names = [{key: found[key] for key in _FINDING_NAMES if key in found} for found in verdict["findings"]]
    return {key: verdict[key] for key in verdict if key != "score"} | {"findings": names}


async def _pass(call: Call) -> tuple[web.StreamResponse, str | None]:
    with await ask(call, await read_body(call)) as reply:
        return await relay(call, reply)


async def _pass_unlisted(call: Call) -> web.StreamResponse:
    route, spends_our_key = call.route, call.upstream.api_key_env is not None
    if route.kind is RouteKind.MALFORMED:
        raise HttpError(
            404, "unknown_route", "The path has a dot segment, a backslash or a control character."
        )
    if (call.strict or spends_our_key) and not route.is_among(call.policy.allow_routes):
        raise HttpError(404, "unknown_route", _how_to_allow(route))
    await stored.check_owner(call, route.stored_id)
    exchange = call.begin(Conversation([], unscanned=["a route that is passed through"]), api="unlisted")
    status, error = 499, None
    try:
        response, error = await _pass(call)
        status = response.status
        return response
    except HttpError as refusal:
        status, error = refusal.status, refusal.code
        raise
    finally:
        exchange.finish(status=status, error=error)


def _how_to_allow(route: Route) -> str:
    return (
        "Sluicegate does not check this route, so it refuses it. To pass it through unscanned, add "
        f'"{route.method} {(route.prefix + route.path)[:200]}" to `allow_routes` in the policy.'
    )
