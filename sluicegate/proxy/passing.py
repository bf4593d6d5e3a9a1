"""The routes that are passed through, with their text unread."""

from contextlib import suppress

from aiohttp import web

from sluicegate.apis import jsonio
from sluicegate.apis.base import RouteKind
from sluicegate.core import Conversation
from sluicegate.proxy import ownership, routing
from sluicegate.proxy.bodies import read_body
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.forwarding import forward
from sluicegate.proxy.headers import JSON_TYPE
from sluicegate.proxy.masked_passing import is_masked, pass_masked
from sluicegate.proxy.model_list import list_models
from sluicegate.proxy.relay import relay, relay_whole


async def pass_listed(call: Call) -> web.StreamResponse:
    if call.route.path == "/models" and call.servers.routes:
        return await list_models(call)
    return await pass_masked(call) if is_masked(call) else (await _pass(call))[0]


async def pass_unlisted(call: Call) -> web.StreamResponse:
    if call.route.kind is RouteKind.MALFORMED:
        message = "The path has a dot segment, a backslash or a control character."
        raise HttpError(404, "unknown_route", message)
    _check_allowed(call)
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
    await routing.choose_unread(call, body)
    if call.route.kind is RouteKind.UNLISTED:
        _check_allowed(call)  # again, since a route may spend a key where `upstream` does not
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


def _check_allowed(call: Call) -> None:
    route = call.route
    if (call.strict or call.upstream.api_key_env) and not route.is_among(call.policy.allow_routes):
        message = (
            "Sluicegate does not check this route, so it refuses it. To pass it through unscanned, add "
            f'"{route.method} {(route.prefix + route.path)[:200]}" to `allow_routes` in the policy.'
        )
        raise HttpError(404, "unknown_route", message)
