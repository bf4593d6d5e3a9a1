"""The admin application: its routes, and what every request passes through."""

from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from sluicegate.console.access import CHALLENGE, SECURITY_HEADERS, from_other_origin, has_token
from sluicegate.console.api import Api, json_reply
from sluicegate.core import DetectorError, InputError
from sluicegate.engine import Engine
from sluicegate.events.store import EventStore, StoreError
from sluicegate.policies.reloading import LivePolicies
from sluicegate.sessions import Sessions

STATIC = Path(__file__).parent / "static"


def create_app(
    *,
    store: EventStore,
    token: str,
    engine: Engine,
    sessions: Sessions,
    policies: LivePolicies,
    workers: int = 1,
) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # The static files hold no data, and a browser cannot send a token for them.
        if request.match_info.route.resource not in open_to_all:
            if from_other_origin(request):
                return _refusal(403, "requests from another origin are refused")
            if not has_token(request, token):
                return _refusal(401, "send the admin token as `Authorization: Bearer TOKEN`", CHALLENGE)
        return await handler(request)

    async def page(request: web.Request) -> web.StreamResponse:
        """Without the token it comes as a 401, which a browser still shows, and then asks for the token."""
        status, headers = (200, {}) if has_token(request, token) else (401, CHALLENGE)
        return web.Response(body=shell, content_type="text/html", status=status, headers=headers)

    shell = (STATIC / "index.html").read_bytes()
    api = Api(store, engine, sessions, lambda: policies.current, workers)
    app = web.Application(middlewares=[guard, _errors_as_json])
    open_to_all = [
        app.router.add_get("/", page).resource,
        app.router.add_get("/metrics", api.metrics).resource,
        app.router.add_static("/static", STATIC),
    ]
    app.add_routes(api.routes())
    app.on_response_prepare.append(_secure)
    app.on_cleanup.append(lambda _: api.close())
    return app


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError as error:
        problem = error.errors()[0]
        return _refusal(400, ": ".join([*map(str, problem["loc"]), problem["msg"]]))
    except (StoreError, DetectorError) as error:
        return _refusal(503, str(error), {"Retry-After": "1"})
    except InputError as error:
        return _refusal(400, str(error))
    except web.HTTPError as error:
        return _refusal(error.status, error.text or error.reason)


def _refusal(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    reply = json_reply({"error": {"message": message}}, status)
    reply.headers.update(headers or {})
    return reply


async def _secure(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SECURITY_HEADERS)
