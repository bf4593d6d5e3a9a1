"""Masks the routes that take text and generate none: embeddings, moderations and token counts."""

from aiohttp import web

from sluicegate.apis.request import ParsedRequest
from sluicegate.core import Role
from sluicegate.engine.partial_exchanges import MaskingExchange
from sluicegate.proxy.admission import amend, begin, parse, refuse_if_told
from sluicegate.proxy.bodies import read_body
from sluicegate.proxy.call import Call
from sluicegate.proxy.forwarding import forward
from sluicegate.proxy.relay import relay

_SHARED = ("embeddings", "moderations")


def is_masked(call: Call) -> bool:
    return (
        call.route.method == "POST"
        and bool(call.policy.input.masked_kinds)
        and "input" in call.stages.running
    )


async def pass_masked(call: Call) -> web.StreamResponse:
    body, name = await read_body(call), call.route.path.rpartition("/")[2]
    request = await parse(call, body, read_inputs if name in _SHARED else call.route.api.read)
    exchange = begin(call, request, name if name in _SHARED else None, MaskingExchange)
    status, error = 499, None
    try:
        refuse_if_told(call, admission := await exchange.admit())
        body = await amend(call, body, request, admission, plants=False)
        with await forward(call, body, as_json=call.strict) as reply:
            del body, request
            response, error = await relay(call, reply)
        status = response.status
        return response
    except Exception as failure:
        refusal = call.refusal_for(failure)
        status, error = refusal.status, None if refusal.is_verdict else refusal.code
        raise refusal from None
    finally:
        exchange.finish(status, error)


def read_inputs(request: ParsedRequest) -> None:
    for holder, key in request.entries("input"):
        if isinstance(holder[key], str | dict):
            request.add(Role.USER, (holder, key), standalone=True)
        elif not request.bypasses:
            request.bypasses.append(
                "`input` holds token ids, which cannot be masked. Send text; in LangChain, "
                "set `check_embedding_ctx_length=False`"
            )
