"""The routes that are passed through, with their text unread."""

from contextlib import suppress

from aiohttp import web

from sluicegate.apis import jsonio
from sluicegate.apis.base import RouteKind
from sluicegate.core import Conversation
from sluicegate.proxy import ownership
from sluicegate.proxy.bodies import read_body
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.forwarding import forward
from sluicegate.proxy.headers import JSON_TYPE
from sluicegate.proxy.relay import relay, relay_whole
from sluicegate.proxy.routes import Route


async def pass_listed(call: Call) -> web.StreamResponse:
    return (await _pass(call))[0]


async def pass_unlisted(call: Call) -> web.StreamResponse:
    route, spends_our_key = call.route, call.upstream.api_key_env is not None
    if route.kind is RouteKind.MALFORMED:
        message = "The path has a dot segment, a backslash or a control character."
        raise HttpError(404, "unknown_route", message)
    if (call.strict or spends_our_key) and not route.is_among(call.policy.allow_routes):
        raise HttpError(404, "unknown_route", _how_to_allow(route))
    exchange = call.begin(Conversation([], unscanned=["a route that is passed through"]), api="unlisted")
    status, error = 499, None
    try:
        response, error = await _pass(call)
        status = response.status
        return response
    except Exception as failure:
        refusal = call.refusal_for(failure)
        status, error = refusal.status, refusal.code
        raise refusal from None
    finally:
        exchange.finish(status=status, error=error)


async def _pass(call: Call) -> tuple[web.StreamResponse, str | None]:
    body = await read_body(call)
    if body.fault and call.shares_key:
        raise body.fault
    await ownership.check_unread(call, body.decoded)
    call.memory.keep(call.memory.amount // 3)
    with await forward(call, body) as reply:
        del body
        creates = call.route.kind is RouteKind.UNLISTED and call.route.method == "POST" and reply.status < 300
        is_json = reply.headers.get("content-type", "").startswith(JSON_TYPE)
        if not (creates and is_json and (claim := ownership.claimer(call))):
            return await relay(call, reply)
        whole = await reply.read_whole()
        with suppress(ValueError):
            claim(await call.compute(len(whole.body), lambda: jsonio.load(whole.body)))
        await call.engine.sessions.share_claims()
        return await relay_whole(call, whole)


def _how_to_allow(route: Route) -> str:
    return (
        "Sluicegate does not check this route, so it refuses it. To pass it through unscanned, add "
        f'"{route.method} {(route.prefix + route.path)[:200]}" to `allow_routes` in the policy.'
    )
