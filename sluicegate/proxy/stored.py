"""Answers that the upstream keeps. It keeps the whole of one that we cut."""

import asyncio

from aiohttp import web

from sluicegate.apis.request import ParsedRequest
from sluicegate.proxy import ownership, routing
from sluicegate.proxy.admission import admit, delivery_for, refuse_if_told
from sluicegate.proxy.bodies import Body, read_body
from sluicegate.proxy.call import Call
from sluicegate.proxy.delivery import Delivery
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.forwarding import ask, read_stored
from sluicegate.proxy.recall import fetch, listed_items, object_of, storage_of, stored_request
from sluicegate.proxy.upstream import Whole

_NOT_RUN = "Sluicegate stopped this call under the application's policy. It was not run."


async def retrieve(call: Call) -> web.StreamResponse:
    """A stored answer is judged on its way out, in the light of the prompt that the upstream kept."""
    await ready_without_body(call)
    call.is_kept = call.strict
    starting_after = _rewind(call)
    with await ask(call, b"") as reply:
        whole = None if reply.is_stream else await read_stored(call, reply)
        with delivery_for(call, await _recall_request(call, whole)) as delivery:
            refuse_if_told(call, await admit(delivery))
            try:
                return await (delivery.send_whole(whole) if whole else delivery.send(reply, starting_after))
            finally:
                await follow_up_cut(delivery, unattended=not whole)


async def answer_withheld_calls(call: Call, request: ParsedRequest, body: Body) -> Body:
    """The upstream keeps a call that we withheld, and refuses to go on until it has a result."""
    storage = storage_of(call)
    if not (history := storage.history_of(request.body)):
        return body
    call.history_id, path = history
    was_cut = await call.engine.sessions.owner_of(cut_mark(call.history_id))
    if not (was_cut and storage.answer_open_calls(request.body, await fetch(call, path), _NOT_RUN)):
        return body
    data = await call.compute(len(body.decoded), request.dump)
    return Body(data, data)


async def follow_up_cut(delivery: Delivery, unattended: bool) -> None:
    """Note which stored items were cut, since a list of them may lack the prompt that showed why."""
    call, inspector = delivery.call, delivery.exchange.reply.inspector
    if call.is_kept and inspector and inspector.withheld_something:
        for item_id in {*call.made_ids, *filter(None, [call.history_id])}:
            call.engine.sessions.claim(cut_mark(item_id), call.policy.name)
        if unattended and inspector.is_cut and (answer_id := inspector.decoder.response_id):
            # Shielded, since a client leaves as soon as it has read the ending.
            await asyncio.shield(fetch(call, storage_of(call).cancel_path(answer_id), "POST"))


async def ready_without_body(call: Call) -> None:
    await routing.choose(call, await read_body(call))
    await ownership.check(call)


def _rewind(call: Call) -> int | None:
    """Have a resumed stream sent from its start, or a caller could resume just past what gets it cut.

    Returns the number of the last event that the caller has had. Raises HttpError.
    """
    url, name = call.request.rel_url, storage_of(call).resume_parameter
    # A stream that is restored may be resumed inside a stand-in.
    rewriting = {"output", "tools", "input"} if call.policy.input.masked_kinds else {"output", "tools"}
    if name not in url.query or not call.stages.enforcing & rewriting:
        return None
    call.query = url.without_query_params(name).raw_query_string
    try:
        return int(url.query[name])
    except ValueError:
        raise HttpError(400, "invalid_request", f"`{name}` must be a whole number.") from None


async def _recall_request(call: Call, reply: Whole | None) -> ParsedRequest:
    """Ask the upstream rather than remember, so that any worker can judge any stored answer."""
    if not call.stages.running & {"output", "tools"}:
        return ParsedRequest({})
    storage, answer_id = storage_of(call), call.route.stored_id or ""
    answer = await (object_of(call, reply) if reply else fetch(call, storage.answer_path(answer_id)))
    items = (
        await listed_items(call, storage.input_path(answer_id))
        if not reply or storage.items_in(answer)
        else []
    )
    return await stored_request(call, answer, items)


def cut_mark(item_id: object) -> str:
    return f"cut {item_id}"
