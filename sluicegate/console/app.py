"""The admin application: its routes, and what every request passes through."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import orjson
import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from sluicegate.console.access import (
    CHALLENGE,
    SECURITY_HEADERS,
    Operator,
    SignInFailed,
    from_other_origin,
    identify,
    unset_tokens,
)
from sluicegate.console.routes import events, people, reports, tuning
from sluicegate.console.visit import Backend, Visit
from sluicegate.core import DetectorError, InputError
from sluicegate.engine import Engine
from sluicegate.events.store import EventStore, StoreError
from sluicegate.policies.reloading import LivePolicies
from sluicegate.policies.schema.server import OperatorRole
from sluicegate.sessions import Sessions

STATIC = Path(__file__).parent / "static"

_EVENT = r"/api/events/{request_id:[\w.-]+}"
# Returns a response, or what is to be sent as JSON.
_Action = Callable[[Visit], Awaitable[Any]]

# Each with the least role that may use it.
ROUTES: list[tuple[str, str, OperatorRole, _Action]] = [
    ("GET", "/api/status", "view", reports.status),
    ("GET", "/api/traffic", "view", reports.traffic),
    ("GET", "/api/audit", "admin", reports.audit),
    ("GET", "/api/events", "view", events.listed),
    ("GET", "/api/events.csv", "view", events.exported),
    ("GET", "/api/previews", "view", events.previewed),
    ("GET", "/api/queue", "view", events.queue),
    ("GET", _EVENT, "view", events.one),
    ("PUT", f"{_EVENT}/review", "review", events.label),
    ("GET", f"{_EVENT}/exceptions", "review", tuning.exceptions),
    ("GET", "/api/scores", "view", tuning.scores),
    ("POST", "/api/try", "review", tuning.trial),
    ("GET", "/api/people", "view", people.sanctioned),
    ("GET", "/api/identity", "view", people.identity),
    ("GET", "/api/conversations", "view", people.conversations),
    ("GET", "/api/conversation", "view", people.conversation),
    ("DELETE", "/api/identity", "admin", people.erase),
    ("DELETE", "/api/identity/block", "admin", people.unblock),
]


def create_app(
    *,
    store: EventStore,
    token: str | None,
    engine: Engine,
    sessions: Sessions,
    policies: LivePolicies,
    workers: int = 1,
) -> web.Application:
    """Without `token`, the admin token is the secret that `TOKEN_VARIABLE` names."""
    backend, shell = Backend(store, engine, sessions, policies, workers), (STATIC / "index.html").read_bytes()
    for variable in unset_tokens(policies.current.server):
        structlog.get_logger().warning("operator_token_unset", variable=variable)

    async def admitted(request: web.Request, role: OperatorRole) -> Operator:
        if from_other_origin(request):
            raise web.HTTPForbidden(text="requests from another origin are refused")
        try:
            operator = identify(request, policies.current.server, token)
        except SignInFailed as failure:
            await backend.audit(request, None, "sign_in_failed", None, str(failure), may_repeat=False)
            raise web.HTTPUnauthorized(text=str(failure)) from None
        if operator is None:
            raise web.HTTPUnauthorized(text="send a token as `Authorization: Bearer TOKEN`")
        if not operator.may(role):
            raise web.HTTPForbidden(text=f"this needs the role `{role}`, and yours is `{operator.role}`")
        return operator

    def handler(role: OperatorRole, action: _Action) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            content = await action(Visit(request, await admitted(request, role), backend))
            return content if isinstance(content, web.Response) else _json_reply(content)

        return handle

    async def page(request: web.Request) -> web.StreamResponse:
        """To a stranger it comes as a 401, which a browser still shows, and then asks for a token."""
        try:
            await admitted(request, "view")
        except web.HTTPError:
            return web.Response(body=shell, content_type="text/html", status=401, headers=CHALLENGE)
        return web.Response(body=shell, content_type="text/html")

    async def metrics(request: web.Request) -> web.StreamResponse:
        """They name every tenant, so they are open only while whoever has this port may see them all."""
        if policies.current.server.operators and (await admitted(request, "view")).tenants is not None:
            raise web.HTTPForbidden(text="metrics need an operator for all tenants")
        return await reports.exposition(backend)

    app = web.Application(middlewares=[_errors_as_json])
    app.router.add_get("/", page)
    app.router.add_get("/metrics", metrics)
    app.router.add_static("/static", STATIC)  # these hold no data, and a browser cannot send a token for them
    app.add_routes(web.route(method, path, handler(role, action)) for method, path, role, action in ROUTES)
    app.on_response_prepare.append(_secure)
    app.on_cleanup.append(lambda _: backend.close())
    return app


def _json_reply(content: Any, status: int = 200) -> web.Response:
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    return web.Response(body=body, status=status, content_type="application/json")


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
        return _refusal(error.status, error.text or error.reason, CHALLENGE if error.status == 401 else None)


def _refusal(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    reply = _json_reply({"error": {"message": message}}, status)
    reply.headers.update(headers or {})
    return reply


async def _secure(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SECURITY_HEADERS)
