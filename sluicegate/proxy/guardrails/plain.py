"""`POST /v1/check`, for any gateway or program: a request, or a request and its answer."""

from aiohttp import web

from sluicegate.apis import APIS
from sluicegate.apis.jsonio import Json
from sluicegate.core.settings import unknown
from sluicegate.engine import Exchange
from sluicegate.engine.partial_exchanges import ReplyExchange
from sluicegate.proxy.admission import delivery_for
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.guardrails.checking import GuardrailCall, is_cut, malformed, member
from sluicegate.proxy.scanning import as_shown

_APIS = {api.name: api for api in APIS}
_KEYS = ("api", "request", "response", "request_checked")


async def serve(guardrail: GuardrailCall) -> web.Response:
    call, fields = guardrail.call, await guardrail.read()
    if strange := fields.keys() - _KEYS:
        raise malformed(unknown("key", min(strange)[:40], _KEYS))
    if (name := member(fields, "api", str) or "chat") not in _APIS:
        raise malformed(unknown("api", name[:40], _APIS))
    body, response = member(fields, "request", dict), member(fields, "response", dict)
    was_checked = member(fields, "request_checked", bool)
    if not body:
        raise malformed("`request` must hold the body that is meant for the model.")
    if not response and (was_checked or "response" in fields):
        raise malformed("`response` must hold the model's whole reply.")
    # Read as another API's, its tool calls would go unjudged.
    if (fitting := [api.name for api in APIS if api.is_reply(response)]) and name not in fitting:
        raise malformed(f"`response` is a reply of the `{fitting[0]}` API, but `api` is `{name}`.")

    request = await guardrail.parse(_APIS[name], body)
    delivery = delivery_for(call, request, ReplyExchange if was_checked else Exchange)
    reply: Json = {"action": "allow"}
    try:
        with delivery:
            if was_checked:
                await guardrail.readmit(delivery)
            elif await guardrail.admit(delivery, request):
                reply |= {"action": "rewrite", "request": request.body}
            if response and (rewritten := await guardrail.check_answer(delivery, request.body, response)):
                reply |= {"action": "rewrite", "response": rewritten}
            if is_cut(delivery):
                reply |= {"action": "block", "message": guardrail.reason_for_cut()}
            delivery.exchange.finish()
    except HttpError as refusal:
        if not refusal.is_verdict:
            raise
        reply = {"action": "block", "message": guardrail.reason_for(refusal)}
        if seconds := refusal.headers.get("Retry-After"):
            reply["retry_after"] = int(seconds)
    verdict = as_shown(call, delivery.exchange.verdict.as_dict(), guardrail.on_loopback)
    return await guardrail.reply(verdict | reply)
