"""The routes to what the upstream keeps. It keeps the whole of an answer that we cut."""

import asyncio
from contextlib import suppress
from functools import partial

from aiohttp import web

from sluicegate.apis import canary, jsonio
from sluicegate.apis.base import Storage
from sluicegate.apis.jsonio import Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import Action, InputError
from sluicegate.proxy import ownership
from sluicegate.proxy.admission import admit, amend, delivery_for, parse, refuse_if_told
from sluicegate.proxy.bodies import read_body
from sluicegate.proxy.call import Call
from sluicegate.proxy.delivery import Delivery
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.forwarding import ask, ask_aside, forward, read_stored
from sluicegate.proxy.upstream import Whole

_WITHHELD = "[Sluicegate withheld this part of the answer.]"


async def retrieve(call: Call) -> web.StreamResponse:
    """A stored answer is judged on its way out, in the light of the prompt that the upstream kept."""
    await _ready_without_body(call)
    call.is_kept = call.strict
    starting_after = _rewind(call)
    with await ask(call, b"") as reply:
        whole = None if reply.is_stream else await read_stored(call, reply)
        with delivery_for(call, await _recall_prompt(call, whole)) as delivery:
            refuse_if_told(call, await admit(delivery))
            try:
                return await (delivery.send_whole(whole) if whole else delivery.send(reply, starting_after))
            finally:
                await follow_up_cut(delivery, unattended=not whole)


async def submit_items(call: Call) -> web.StreamResponse:
    body = await read_body(call)
    prompt = await parse(call, body if body.sent else body._replace(decoded=b"{}"), _storage(call).read_items)
    with delivery_for(call, prompt) as delivery:
        refuse_if_told(call, admission := await admit(delivery))
        body = await amend(call, body, prompt, admission, plants=False)
        with await forward(call, body, as_json=call.strict) as reply:
            if reply.is_stream:
                return await delivery.send(reply)
            whole = await read_stored(call, reply)
        page = await _object_of(call, whole)
        if claim := ownership.claimer(call):
            claim(page)
            await call.engine.sessions.share_claims()
        return await _send_items(delivery, prompt, whole, page)


async def list_items(call: Call) -> web.StreamResponse:
    await _ready_without_body(call)
    call.makes_ids = False  # callers choose the ids of their own items
    storage = _storage(call)
    with await ask(call, b"") as reply:
        whole = await read_stored(call, reply)
    page, answer = await _object_of(call, whole), {}
    items = storage.items_in(page)
    if any(map(storage.is_generated, items)) and call.route.path == storage.input_path(
        call.route.stored_id or ""
    ):
        answer = await _fetch(call, storage.answer_path(call.route.stored_id or ""))
    given = [item for item in items if not storage.is_generated(item)]
    prompt = await _prompt_of(
        call, answer, given if call.request.query.get("order") == "asc" else given[::-1]
    )
    with delivery_for(call, prompt) as delivery:
        await admit(delivery)  # for what the answers are judged against: none of this goes to a model
        return await _send_items(delivery, prompt, whole, page)


async def follow_up_cut(delivery: Delivery, unattended: bool) -> None:
    """Note which stored items were cut, since a list of them may lack the prompt that showed why."""
    call, inspector = delivery.call, delivery.exchange.inspector
    if call.is_kept and inspector and (inspector.is_cut or _stopped_a_call(delivery)):
        for item_id in call.made_ids:
            call.engine.sessions.claim(_cut_mark(item_id), call.policy.name)
        if unattended and inspector.is_cut and (answer_id := inspector.decoder.response_id):
            # Shielded, since a client leaves as soon as it has read the ending.
            await asyncio.shield(_fetch(call, _storage(call).cancel_path(answer_id), "POST"))


def _stopped_a_call(delivery: Delivery) -> bool:
    exchange = delivery.exchange
    findings = exchange.verdict.findings if exchange.has_hit and "tools" in exchange.stages.enforcing else ()
    return any(found.stage == "tools" and found.action is Action.BLOCK for found in findings)


async def _send_items(
    delivery: Delivery, prompt: ParsedRequest, whole: Whole, page: Json
) -> web.StreamResponse:
    call, storage = delivery.call, _storage(delivery.call)
    if not page:
        return await delivery.send_whole(whole)  # an error, or nothing that we can read

    async def judged(judge: Delivery, items: list[Json]) -> Json | None:
        """The answer that these items make, if the checks change it."""
        answer = storage.answer_of(items)
        checked = await judge.check_whole(whole._replace(body=jsonio.dump(answer)))
        released = await _object_of(call, checked)
        return None if storage.items_in(released) == storage.items_in(answer) else released

    generated = [item for item in storage.items_in(page) if storage.is_generated(item)]
    has_hit, changed = await judged(delivery, generated) is not None, False
    if not call.stages.enforcing & {"output", "tools"}:
        return await delivery.hand_over(whole)
    for item in generated:
        released: Json | None = None
        if await call.engine.sessions.owner_of(_cut_mark(item.get("id"))):
            released = {}
        elif has_hit:
            # One cut must not take the rest of the history with it. These checks leave no record.
            await admit(trial := delivery_for(call, prompt))
            released = await judged(trial, [item])
        if released is not None:
            stand_in, changed = storage.stand_in(item, released, _WITHHELD), True
            item.clear()
            item.update(stand_in)
    text = (jsonio.dump(page) if changed else whole.body).decode(errors="surrogateescape")
    erased = canary.erase(text)
    for name in call.policy.output.canaries if call.route.method == "GET" else ():
        erased = erased.replace(name, "")
    return await delivery.hand_over(whole._replace(body=erased.encode(errors="surrogateescape")))


async def _ready_without_body(call: Call) -> None:
    await read_body(call)
    await ownership.check(call)


def _rewind(call: Call) -> int | None:
    """Have a resumed stream sent from its start, or a caller could resume just past what gets it cut.

    Returns the number of the last event that the caller has had. Raises HttpError.
    """
    url, name = call.request.rel_url, _storage(call).resume_parameter
    if name not in url.query or not call.stages.enforcing & {"output", "tools"}:
        return None
    call.query = url.without_query_params(name).raw_query_string
    try:
        return int(url.query[name])
    except ValueError:
        raise HttpError(400, "invalid_request", f"`{name}` must be a whole number.") from None


async def _recall_prompt(call: Call, reply: Whole | None) -> ParsedRequest:
    """Ask the upstream rather than remember, so that any worker can judge any stored answer."""
    if not call.stages.running & {"output", "tools"}:
        return ParsedRequest({})
    storage, answer_id = _storage(call), call.route.stored_id or ""
    answer = await (_object_of(call, reply) if reply else _fetch(call, storage.answer_path(answer_id)))
    page = await _fetch(call, storage.input_path(answer_id)) if not reply or storage.items_in(answer) else {}
    return await _prompt_of(call, answer, storage.items_in(page)[::-1])


async def _prompt_of(call: Call, answer: Json, items: list[Json]) -> ParsedRequest:
    # With the planted note left in, the prompt would give another canary than it did.
    raw = jsonio.dump(_storage(call).request_of(answer, items))

    def parsed() -> ParsedRequest:
        with suppress(InputError):
            call.route.api.read(prompt := ParsedRequest(jsonio.load(canary.erase(raw.decode()))))
            return prompt
        return ParsedRequest({})

    return await call.compute(len(raw), parsed)


async def _fetch(call: Call, path: str, method: str = "GET") -> Json:
    try:
        return await _object_of(call, await ask_aside(call, method, path))
    except HttpError:
        return {}


async def _object_of(call: Call, reply: Whole) -> Json:
    load = partial(jsonio.load_object, reply.body)
    return (await call.compute(len(reply.body), load) if reply.status < 300 else None) or {}


def _storage(call: Call) -> Storage:
    assert call.route.api.storage is not None
    return call.route.api.storage


def _cut_mark(item_id: object) -> str:
    return f"cut {item_id}"
