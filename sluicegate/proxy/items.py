"""The routes that take or return history as a list of items."""

from aiohttp import web

from sluicegate.apis import canary, jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.proxy.admission import admit, amend, delivery_for, parse, refuse_if_told
from sluicegate.proxy.bodies import read_body
from sluicegate.proxy.call import Call
from sluicegate.proxy.delivery import Delivery
from sluicegate.proxy.forwarding import ask, forward, read_stored
from sluicegate.proxy.recall import fetch, object_of, storage_of, stored_request
from sluicegate.proxy.stored import cut_mark, ready_without_body
from sluicegate.proxy.upstream import Whole

_WITHHELD = "[Sluicegate withheld this part of the answer.]"


async def submit_items(call: Call) -> web.StreamResponse:
    body = await read_body(call)
    request = await parse(
        call, body if body.sent else body._replace(decoded=b"{}"), storage_of(call).read_items
    )
    with delivery_for(call, request) as delivery:
        refuse_if_told(call, admission := await admit(delivery))
        body = await amend(call, body, request, admission, plants=False)
        with await forward(call, body, as_json=call.strict) as reply:
            if reply.is_stream:
                return await delivery.send(reply)
            whole = await read_stored(call, reply)
        page = await object_of(call, whole)
        await delivery.note_ids(page)
        return await _send_items(delivery, request, whole, page)


async def list_items(call: Call) -> web.StreamResponse:
    await ready_without_body(call)
    call.makes_ids = False  # callers choose the ids of their own items
    storage, parent = storage_of(call), call.route.stored_id or ""
    with await ask(call, b"") as reply:
        whole = await read_stored(call, reply)
    page, answer = await object_of(call, whole), {}
    items = storage.items_in(page)
    given = [item for item in items if not storage.is_generated(item)]
    if len(given) < len(items) and call.route.path == storage.input_path(parent):
        answer = await fetch(call, storage.answer_path(parent))  # for its instructions
    if call.request.query.get("order") != "asc":
        given.reverse()
    request = await stored_request(call, answer, given)
    with delivery_for(call, request) as delivery:
        refuse_if_told(call, await admit(delivery))
        return await _send_items(delivery, request, whole, page)


async def _send_items(
    delivery: Delivery, request: ParsedRequest, whole: Whole, page: Json
) -> web.StreamResponse:
    call, storage = delivery.call, storage_of(delivery.call)
    if not storage.items_in(page):
        return await delivery.send_whole(whole)

    async def judged(judge: Delivery, items: list[Json]) -> Json | None:
        """The answer that these items make, if the checks change it."""
        answer = storage.answer_of(items)
        checked = await judge.check_whole(whole._replace(body=jsonio.dump(answer)))
        released = await object_of(call, checked)
        return None if storage.items_in(released) == storage.items_in(answer) else released

    generated = [item for item in storage.items_in(page) if storage.is_generated(item)]
    has_hit, changed = await judged(delivery, generated) is not None, False
    if not call.stages.enforcing & {"output", "tools"}:
        return await delivery.hand_over(whole)
    for item in generated:
        released: Json | None = None
        if await call.engine.sessions.owner_of(cut_mark(item.get("id"))):
            released = {}
        elif has_hit:
            # One cut must not take the rest of the history with it. These checks leave no record.
            await admit(trial := delivery_for(call, request))
            released = await judged(trial, [item])
        if released is not None:
            stand_in, changed = storage.stand_in(item, released, _WITHHELD), True
            item.clear()
            item.update(stand_in)
    text = (jsonio.dump(page) if changed else whole.body).decode(errors="surrogateescape")
    erased = canary.erase(text)
    # The application's own stored messages, which no model has disguised. The model's were judged above.
    for name in call.policy.output.canaries if call.route.method == "GET" else ():
        erased = erased.replace(name, "")
    return await delivery.hand_over(whole._replace(body=erased.encode(errors="surrogateescape")))
