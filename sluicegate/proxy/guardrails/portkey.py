"""Portkey's webhook check. It posts the whole request before the model, and again with a whole answer."""

from aiohttp import web

from sluicegate.apis import chat, completions, messages
from sluicegate.apis.base import WireFormat
from sluicegate.apis.jsonio import Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.engine.partial_exchanges import MaskingExchange, ReplyExchange
from sluicegate.proxy.admission import delivery_for
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.guardrails.checking import GuardrailCall, is_cut, malformed, member, unknown_request
from sluicegate.proxy.guardrails.kept import KeptRequest
from sluicegate.proxy.headers import REQUEST_ID
from sluicegate.proxy.masked_passing import is_masked, read_inputs

_APIS = {"chatComplete": chat.API, "complete": completions.API, "messages": messages.API}
# With an answer comes the request as we rewrote it. This field in it names the original, and Portkey
# sends a provider only the fields that it knows.
_ORIGINAL = "sluicegate_original"


async def serve(guardrail: GuardrailCall) -> web.Response:
    call = guardrail.call
    try:
        fields = await guardrail.read()
        body = member(member(fields, "request", dict), "json", dict)
        is_kept = fields.get("eventType") == "afterRequestHook" and _ORIGINAL in body
        if is_kept and (reply := await guardrail.ask_owner(str(body[_ORIGINAL]))):
            return reply
        verdict = await _check(guardrail, fields, body)
    except Exception as error:
        # Portkey takes an error for a pass, and a caller can cause one with a request that we cannot read.
        if not (call.strict or (isinstance(error, HttpError) and error.is_verdict)):
            raise
        verdict = _failed(guardrail, guardrail.reason_for(call.record_refusal(error)))
    return await guardrail.reply(verdict)


async def _check(guardrail: GuardrailCall, fields: Json, body: Json) -> Json:
    event, kind = fields.get("eventType"), member(fields, "requestType", str) or "chatComplete"
    if event not in ("beforeRequestHook", "afterRequestHook"):
        raise malformed("`eventType` must be `beforeRequestHook` or `afterRequestHook`.")
    if kind == "embed":
        return await _mask_inputs(guardrail, body)
    if kind not in _APIS:
        raise malformed(f"`requestType` must be one of {', '.join(_APIS)} and embed.")
    return await (_before if event == "beforeRequestHook" else _after)(guardrail, fields, _APIS[kind], body)


async def _mask_inputs(guardrail: GuardrailCall, body: Json) -> Json:
    """Of an embedding, which needs no other check."""
    if is_masked(guardrail.call):
        request = await guardrail.parse(chat.API, body, read_inputs)
        if await guardrail.check_request(request, kind=MaskingExchange):
            return _rewritten(request)
    return {"verdict": True}


async def _before(guardrail: GuardrailCall, fields: Json, api: WireFormat, body: Json) -> Json:
    call, is_forged = guardrail.call, body.pop(_ORIGINAL, None) is not None
    request = await _parse(guardrail, fields, api, body)
    if body.get("stream") and call.stages.running & {"output", "tools"}:
        request.note_unscanned("a streamed answer, which Portkey does not show")
    name = "" if body.get("stream") else guardrail.siblings.new_name()
    if not (await guardrail.check_request(request, name) or is_forged):
        return {"verdict": True}
    if name:
        request.body[_ORIGINAL] = name
        guardrail.kept.put(call.policy.name, name, KeptRequest(request.conversation))
    return _rewritten(request)


async def _after(guardrail: GuardrailCall, fields: Json, api: WireFormat, body: Json) -> Json:
    call, response = guardrail.call, member(member(fields, "response", dict), "json", dict)
    if not response:
        return {"verdict": True}
    name = str(body.pop(_ORIGINAL, ""))
    request = await _parse(guardrail, fields, api, body)
    if kept := guardrail.kept.take(call.policy.name, name):
        request.conversation = kept.conversation
        guardrail.kept.put(call.policy.name, name, kept, is_answered=True)  # for Portkey's retries
    elif name:
        request.conversation.unscanned += unknown_request().unscanned
    with delivery_for(call, request, ReplyExchange) as delivery:
        await guardrail.readmit(delivery, kept, name)
        rewritten = await guardrail.check_answer(delivery, request.body, response)
        delivery.exchange.finish()
    # Without `deny`, Portkey sends the answer whatever the verdict, so a cut one is rewritten too.
    changes = {"transformedData": {"response": {"json": rewritten}}} if rewritten else {}
    if is_cut(delivery) and not call.policy.output.refusal_message:
        return _failed(guardrail, guardrail.reason_for_cut()) | changes
    return {"verdict": True} | changes


async def _parse(guardrail: GuardrailCall, fields: Json, api: WireFormat, body: Json) -> ParsedRequest:
    request, user = await guardrail.parse(api, body), member(fields, "metadata", dict).get("_user")
    request.conversation.user = request.conversation.user or (user and str(user))
    return request


def _rewritten(request: ParsedRequest) -> Json:
    return {"verdict": True, "transformedData": {"request": {"json": request.body}}}


def _failed(guardrail: GuardrailCall, reason: str) -> Json:
    return {"verdict": False, "data": {"message": reason, "request_id": guardrail.call.headers[REQUEST_ID]}}
