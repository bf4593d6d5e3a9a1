"""`GET /models` where the policy has routes: one list of what all its servers offer."""

import asyncio
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlencode

import structlog
from aiohttp import web
from yarl import URL

from sluicegate.apis.jsonio import Json
from sluicegate.policies.schema.proxy import ModelRoute, UpstreamServer
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.forwarding import ask_for_models
from sluicegate.proxy.recall import object_of
from sluicegate.proxy.relay import relay_whole
from sluicegate.proxy.replies import json_response
from sluicegate.proxy.routing import MODEL_HEADER
from sluicegate.proxy.upstream import Whole

WAIT_SECONDS = 10
MOST_PAGES = 50

_EPOCH = datetime.fromtimestamp(0, UTC).isoformat()


async def list_models(call: Call) -> web.StreamResponse:
    servers = call.servers.all
    answers = await asyncio.gather(*(_ask(call, server) for server in servers))
    models: dict[str, Json] = {}
    for server, answer in zip(servers, answers, strict=True):
        for model in answer if isinstance(answer, list) else _named_in(server):
            # A model that another route takes cannot be reached on this server.
            if isinstance(name := model.get("id"), str) and call.servers.server_for(name) is server:
                models.setdefault(name, _for_every_client(model))
    if missing := [number for number, answer in enumerate(answers) if not isinstance(answer, list)]:
        places = [f"routes[{number - 1}]" if number else "url" for number in missing]
        call.headers["x-sluicegate-unlisted"] = ", ".join(places)
    for answer in () if models else answers:
        if isinstance(answer, HttpError):
            raise answer
        if isinstance(answer, Whole):
            return (await relay_whole(call, answer))[0]
    ends = {"first_id": next(iter(models), None), "last_id": next(reversed(models), None)}
    page = {"object": "list", "data": list(models.values()), "has_more": False, **ends}
    return json_response(200, page, call.headers)


async def _ask(call: Call, server: UpstreamServer) -> list[Json] | Whole | HttpError | None:
    """The server's models, or how it failed. None if the caller's key may be meant for another server."""
    own = copy(call)
    own.upstream = server
    if own.passes_key and call.is_key_in_doubt:
        named = call.request.headers.get(MODEL_HEADER)
        if not named or call.servers.server_for(named).url != server.url:
            return None
    if server is not call.servers:  # the caller's prefix and API need not be this server's
        own.route = replace(call.route, prefix="", adds_version=URL(server.url).path == "/")
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            answer: list[Json] | Whole | HttpError = await _pages(own)
    except HttpError as error:
        answer = error
    except TimeoutError:
        answer = HttpError(504, "upstream_timeout", f"The upstream listed no models in {WAIT_SECONDS} s.")
    if not isinstance(answer, list):
        structlog.get_logger().warning("models_unlisted", host=URL(server.url).host, status=answer.status)
    return answer


async def _pages(call: Call) -> list[Json] | Whole:
    models: list[Json] = []
    query = ""
    for _ in range(MOST_PAGES):
        whole = await ask_for_models(call, query)
        if whole.status >= 400:
            return whole
        page = await object_of(call, whole)
        if not isinstance(listed := page.get("data"), list):
            raise HttpError(502, "upstream_unreadable", "The upstream's list of models cannot be read.")
        models += [model for model in listed if isinstance(model, dict)]
        before, query = query, urlencode({"after_id": page.get("last_id")})
        if not (page.get("has_more") and page.get("last_id")) or query == before:
            break
    return models


def _named_in(server: UpstreamServer) -> list[Json]:
    names = server.models if isinstance(server, ModelRoute) else ()
    return [{"id": name} for name in names if not set(name) & set("*?[")]


def _for_every_client(model: Json) -> Json:
    """With the fields that OpenAI's and Anthropic's clients need."""
    openai = {"object": "model", "created": 0, "owned_by": "unknown"}
    return openai | {"type": "model", "created_at": _EPOCH, "display_name": model["id"]} | model
