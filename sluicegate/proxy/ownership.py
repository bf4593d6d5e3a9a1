"""Keeps tenants apart where the upstream cannot, because they reach it under one key."""

import asyncio
from collections import Counter
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from sluicegate.apis import jsonio, references
from sluicegate.apis.base import RouteKind
from sluicegate.apis.jsonio import Json
from sluicegate.core import InputError
from sluicegate.core.secrets import latest_secret
from sluicegate.policies.schema.proxy import UpstreamServer
from sluicegate.policies.tenants import PolicySet
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError, unreadable


def shared_variables(policies: PolicySet) -> frozenset[str]:
    """Those whose upstream key serves more than one tenant, under whatever name."""
    upstreams = {policy.name: policy.upstream for policy in policies.keys.values()}.values()
    keys = [
        {name: latest_secret(name) for name in upstream.key_variables} for upstream in upstreams if upstream
    ]
    tenants = Counter(key for own in keys for key in set(own.values()))
    return frozenset(name for own in keys for name, key in own.items() if tenants[key] > 1)


async def check_unread(call: Call, body: bytes) -> None:
    """As `check`, for a body that nothing else parses."""
    if call.shares_key:
        work = jsonio.parsing_work(body)
        await check(call, await call.compute(work, partial(_fields, call, body)), work)


async def check(call: Call, fields: Any = None, size: int = 0) -> None:
    """Refuse a request that names anything not known to be its tenant's. Raises HttpError."""
    if not call.shares_key:
        return
    route, request, sessions = call.route, call.request, call.engine.sessions
    if route.method in ("GET", "HEAD") and references.is_collection(route.path):
        message = "Tenants share this upstream key, so this list would show what the others have stored."
        raise HttpError(403, "shared_upstream_key", message)
    found = call.references
    found.used.update(filter(None, [route.stored_id]))
    found.used.update(value for name in references.HEADERS for value in request.headers.getall(name, ()))
    query = [references.form_field(name, value) for name, value in request.query.items()]
    names = references.ALL_FIELDS if route.kind is RouteKind.UNLISTED else references.MODEL_FIELDS
    await call.compute(size, partial(found.read, [query, fields], names))
    for stored_id in found.used | found.doubtful:
        if any(fnmatchcase(stored_id, pattern) for pattern in call.upstream.allow_ids):
            continue
        owner = await sessions.owner_of(stored_id)
        if owner != call.policy.name and (owner or stored_id in found.used):
            raise _not_ours(owner is None and sessions.degraded)
        await asyncio.sleep(0)  # a request may name thousands


def claimer(call: Call) -> Callable[[Json], None] | None:
    """To be called with each whole reply, and each event but deltas, before it goes out."""
    # A tenant that is alone on its key today may not be tomorrow.
    claims = not call.keyless and call.upstream.api_key_env is not None
    is_routed = bool(call.servers.routes)
    if not (call.makes_ids and (claims or is_routed or call.is_kept)):
        return None

    def claim(payload: Json) -> None:
        # An id that the caller wrote is not the caller's for having been repeated.
        for stored_id in set(references.made_in(payload)) - call.made_ids - call.references.carried:
            call.made_ids.add(stored_id)
            if claims:
                call.engine.sessions.claim(stored_id, call.policy.name)
            if is_routed:
                call.engine.sessions.claim(made_mark(call.upstream, stored_id), call.policy.name)

    return claim


def made_mark(server: UpstreamServer, stored_id: str) -> str:
    """Claimed to note that this server, under this key, has the id."""
    return f"made {server.url} {server.api_key_env} {stored_id}"


def _fields(call: Call, body: bytes) -> Any:
    try:
        if call.request.content_type == "multipart/form-data":
            return references.multipart_fields(call.request.headers["content-type"], body)
        return jsonio.load_strictly(body) if body else None
    except InputError as error:
        raise unreadable(error) from None


def _not_ours(degraded: bool) -> HttpError:
    if degraded:
        message = "Sluicegate cannot tell just now which tenant an id in this request belongs to. Try again."
        return HttpError(503, "state_unavailable", message, {"Retry-After": "1"})
    message = (
        "This request names something stored that Sluicegate does not know to be this tenant's. "
        "If it was made elsewhere, add its id to the tenant's `upstream.allow_ids`."
    )
    return HttpError(404, "not_found", message)
