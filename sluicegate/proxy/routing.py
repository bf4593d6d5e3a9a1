"""Chooses a request's server, where the policy has `upstream.routes`."""

from contextlib import suppress
from functools import partial

from sluicegate.apis import jsonio, paths, references
from sluicegate.apis.jsonio import Json
from sluicegate.apis.references import References
from sluicegate.core import InputError
from sluicegate.policies.schema.proxy import UpstreamServer
from sluicegate.proxy import ownership
from sluicegate.proxy.bodies import Body
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError

MODEL_HEADER = "x-sluicegate-model"  # for a request that has nowhere else to name one

_MOST_IDS = 4  # that are looked up for one request


async def choose(call: Call, body: Body, request: Json | None = None) -> None:
    """`request` is the body, if it has been parsed. Raises HttpError."""
    if not call.servers.routes:
        return
    if request:
        await _choose(call, request, len(body.decoded))
    else:
        await choose_unread(call, body)


async def choose_unread(call: Call, body: Body) -> None:
    """For a body that nothing else parses. Also checks whose its ids are. Raises HttpError."""
    if call.servers.routes:
        work = jsonio.parsing_work(body.decoded)
        await _choose(call, await call.compute(work, partial(_fields, call, body.decoded)), work)
    if body.fault and call.shares_key:
        raise body.fault
    await ownership.check_unread(call, body.decoded)


async def _choose(call: Call, fields: Json, size: int) -> None:
    servers, model = call.servers, _model_of(call, fields)
    by_model = servers.server_for(model)
    ids = await call.compute(0 if model else size, partial(_stored_ids, call, fields, model is None))
    maker = await _maker_of(call, ids, by_model)
    if maker is None or maker is by_model:
        if not (model or maker) and call.passes_key and call.is_key_in_doubt:
            message = (
                "Several servers take callers' own keys, and this request does not say which one it is for. "
                f"Name one of that server's models in the header `{MODEL_HEADER}`."
            )
            raise HttpError(400, "ambiguous_upstream", message)
        call.upstream = by_model
    elif by_model is not servers or (model and call.is_key_in_doubt):
        message = "This request continues something that is stored on another server than its model's."
        raise HttpError(400, "stored_elsewhere", message)
    else:
        call.upstream = maker


def _model_of(call: Call, fields: Json) -> str | None:
    in_path = paths.named_model(call.route.prefix, call.route.path)
    model = in_path or fields.get("model") or call.request.headers.get(MODEL_HEADER)
    return model if isinstance(model, str) else None


def _stored_ids(call: Call, fields: Json, everywhere: bool) -> list[str]:
    if call.route.stored_id:
        return [call.route.stored_id]
    if (storage := call.route.api.storage) and (history := storage.history_of(fields)):
        return [history[0]]
    found = References()
    if everywhere:
        found.read(fields, references.ALL_FIELDS)
    return sorted(found.used)[:_MOST_IDS]


async def _maker_of(call: Call, ids: list[str], likeliest: UpstreamServer) -> UpstreamServer | None:
    """Two servers may both have made an id, so each has its own note of it."""
    servers = [likeliest, *(server for server in call.servers.all if server is not likeliest)]
    for stored_id in ids:
        for server in servers:
            if await call.engine.sessions.owner_of(ownership.made_mark(server, stored_id)):
                return server
    return None


def _fields(call: Call, body: bytes) -> Json:
    fields: Json = {}
    with suppress(InputError):
        if call.request.content_type != "multipart/form-data":
            return jsonio.load_object(body) or {}
        for field in references.multipart_fields(call.request.headers["content-type"], body):
            fields |= field if isinstance(field, dict) else {}
    return fields
