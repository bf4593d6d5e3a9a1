"""The routes that return a model's text: read the request, ask the engine, call upstream, deliver."""

from functools import partial

from aiohttp import web

from sluicegate.core.pausing import keep_step
from sluicegate.proxy import stored
from sluicegate.proxy.admission import admit, amend, delivery_for, parse, refuse_if_told
from sluicegate.proxy.bodies import read_body
from sluicegate.proxy.call import Call
from sluicegate.proxy.forwarding import forward
from sluicegate.proxy.recall import recall_turns
from sluicegate.proxy.replies import as_asked
from sluicegate.proxy.smoothing import Smoothing


async def generate(call: Call) -> web.StreamResponse:
    api, storage = call.route.api, call.route.api.storage
    body = await read_body(call)
    await call.resources.requests.join()
    request = await parse(call, body, api.read)
    call.makes_ids = api.makes_ids(request.body)
    call.is_kept = storage is not None and storage.keeps(request.body) and call.strict
    unattended = storage is not None and storage.runs_unattended(request.body)
    with delivery_for(call, request) as delivery:
        if storage and (history := storage.history_of(request.body)):
            delivery.exchange.context.stored_turns = partial(recall_turns, call, history)
        admission = await admit(delivery)
        await keep_step()
        if admission.refused and (message := call.policy.input.refusal_message):
            reply = api.compose(message, request.conversation.model or "")
            whole = as_asked(api, reply | delivery.annotation(), request.body.get("stream") is True)
            return await delivery.hand_over(whole)
        refuse_if_told(call, admission)
        body = await amend(call, body, request, admission, plants=True)
        if storage and call.strict:
            body = await stored.answer_withheld_calls(call, request, body)
        try:
            if (smoothing := call.policy.session.smoothing) and "session" in call.stages.enforcing:
                return await Smoothing(delivery, request, smoothing, len(body.decoded)).answer()
            with await forward(call, body, as_json=call.strict) as upstream_reply:
                del body, request  # a stream may stay open for minutes
                return await delivery.send(upstream_reply)
        finally:
            await stored.follow_up_cut(delivery, unattended)
