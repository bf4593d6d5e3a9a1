"""The route that judges text without a model."""

from functools import partial

from aiohttp import web

from sluicegate.apis import jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.core import InputError
from sluicegate.proxy.bodies import read_body
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import unreadable
from sluicegate.proxy.replies import json_response

_FINDING_NAMES = ("filter", "rule", "action", "stage", "category")


async def scan(call: Call, on_loopback: bool) -> web.Response:
    _, row = await read_object(call)
    try:
        verdict = (await call.engine.judge(call.policy, row, call.key)).as_dict()
    except InputError as error:
        raise unreadable(error) from None
    return json_response(200, as_shown(call, verdict, on_loopback), call.headers)


async def read_object(call: Call) -> tuple[bytes, Json]:
    """The body, and the JSON object that it must be. Raises HttpError."""
    body = await read_body(call)
    if body.fault:
        raise body.fault
    try:
        work = jsonio.parsing_work(body.decoded)
        fields = await call.compute(work, partial(jsonio.load_strictly, body.decoded))
        if not isinstance(fields, dict):
            raise InputError("The request body must be a JSON object.")
    except InputError as error:
        raise unreadable(error) from None
    return body.decoded, fields


def as_shown(call: Call, verdict: Json, on_loopback: bool) -> Json:
    """Scores would let a caller tune an attack until it passed, so few get them."""
    if call.policy.annotate or (call.keyless and on_loopback):
        return verdict
    names = [{key: found[key] for key in _FINDING_NAMES if key in found} for found in verdict["findings"]]
    return {key: verdict[key] for key in verdict if key != "score"} | {"findings": names}
