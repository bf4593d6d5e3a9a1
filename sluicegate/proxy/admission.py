"""The steps that every checked request takes before it goes upstream."""

import sys
from collections.abc import Callable
from functools import partial

from sluicegate.apis import canary
from sluicegate.apis.jsonio import MB, TooLarge, parsing_work
from sluicegate.apis.request import ParsedRequest
from sluicegate.apis.request_masks import mask_side_texts, side_texts
from sluicegate.core import InputError
from sluicegate.core.secrets import latest_secret
from sluicegate.engine import Admission, Exchange
from sluicegate.filters.leaks.upstream_key import key_finder
from sluicegate.proxy import errors, ownership, routing
from sluicegate.proxy.bodies import Body
from sluicegate.proxy.call import Call
from sluicegate.proxy.delivery import Delivery
from sluicegate.proxy.errors import HttpError, unreadable
from sluicegate.proxy.headers import REQUEST_ID, is_codex
from sluicegate.proxy.memory import COPIES, REQUEST_BYTES
from sluicegate.proxy.stored_prompts import StoredPrompts

_REDACTED_LISTED = 200  # clients refuse very long headers
_WORK_PER_MASK = 1000  # in bytes of parsing


async def parse(call: Call, body: Body, read: Callable[[ParsedRequest], None]) -> ParsedRequest:
    """Also chooses the upstream, and checks whose the request's ids are. Raises HttpError."""
    size = len(body.decoded)
    work = parsing_work(body.decoded)
    request = await call.compute(work, partial(_parse, call, body, read))
    if call.route.is_forwarded:
        await routing.choose(call, body, request.body)
        await ownership.check(call, request.body, work)
    if size > MB and (needed := _scanning_bytes(body, request)) > call.resources.memory_mb * MB:
        message = f"Checking this request would take {needed // MB:,} MB, which is over `server.memory_mb`."
        raise HttpError(413, "request_too_large", message)
    if "input" in call.stages.running:
        await call.resources.pdfs.fill(request.conversation, call.caller)
    return request


def begin(
    call: Call, request: ParsedRequest, api: str | None = None, kind: type[Exchange] = Exchange
) -> Exchange:
    if (header := call.policy.session.identity_header) and (user := call.request.headers.get(header)):
        request.conversation.user = user.encode("utf-8", "backslashreplace").decode()
    exchange = call.begin(request.conversation, api, kind)
    if call.route.is_forwarded and (variable := call.upstream.api_key_env):
        exchange.context.upstream_key = key_finder(latest_secret(variable))
    if masking := exchange.context.masking:
        masking.side_texts = side_texts(request.body)
        if storage := call.route.api.storage:
            masking.handles = [*storage.handles_used(request.body), *filter(None, [call.route.stored_id])]
    return exchange


def delivery_for(call: Call, request: ParsedRequest, kind: type[Exchange] = Exchange) -> Delivery:
    is_stored = call.route.api.storage and call.route.is_forwarded and "output" in call.stages.running
    prompts = StoredPrompts(call, request) if is_stored else None
    return Delivery(call, begin(call, request, kind=kind), request.body, prompts)


async def admit(delivery: Delivery) -> Admission:
    if delivery.prompts:
        await delivery.prompts.recall(delivery.exchange.context)
    admission = await delivery.exchange.admit()
    if admission.retry_after is not None:
        call = delivery.call
        refusal = errors.session_blocked(call.headers[REQUEST_ID], admission.retry_after)
        if is_codex(call.request.headers):
            refusal.status = 400  # on a 429 it shows no message, and waits to try again
        raise refusal
    delivery.annotation()
    return admission


def refuse_if_told(call: Call, admission: Admission) -> None:
    if admission.refused:
        raise errors.blocked(call.headers[REQUEST_ID])


async def amend(call: Call, body: Body, request: ParsedRequest, admission: Admission, plants: bool) -> Body:
    """The body to send upstream, with the changes that the engine asked for."""
    if edited := sorted({edit.message for edit in admission.edits}):
        places = dict.fromkeys(map(request.place_of, edited[-_REDACTED_LISTED:]))
        call.headers["x-sluicegate-redacted"] = ", ".join(places)
    plant = call.route.api.plant if plants and admission.canary else None

    def amended() -> bytes:
        request.apply(admission.edits, admission.masks)
        if admission.hide:
            mask_side_texts(request.body, admission.hide)
        if plant and admission.canary:
            plant(request.body, canary.note(admission.canary))
        return request.dump()

    if edited or plant or admission.hide:
        data = await call.compute(len(body.decoded) + _WORK_PER_MASK * len(admission.masks), amended)
        body = Body(data, data)
    if "input" in call.stages.deferred:
        call.memory.keep(REQUEST_BYTES + _scanning_bytes(body, request))
    else:
        call.memory.keep(call.memory.amount // 2)  # the scan's copies are gone
    return body


def _parse(call: Call, body: Body, read: Callable[[ParsedRequest], None]) -> ParsedRequest:
    """Where no stage blocks, what cannot be read goes on as unscanned."""
    try:
        if body.fault:
            raise body.fault
        request = ParsedRequest(body.request or body.decoded, call.policy.limits.messages)
        read(request)
        if request.bypasses and call.strict:
            raise HttpError(400, "unsupported_parameter", f"Refused in block mode: {request.bypasses[0]}.")
    except Exception as error:
        # Unread, a body could name what another tenant has stored.
        if call.strict or isinstance(error, TooLarge) or call.shares_key:
            raise (unreadable(error) if isinstance(error, InputError) else error) from None
        request = ParsedRequest({})
        request.note_unscanned("a body that could not be read")
    request.conversation.unscanned += request.bypasses
    return request


def _scanning_bytes(body: Body, request: ParsedRequest) -> int:
    """Until a body is parsed, its lease is for the worst case."""
    texts = sum([sys.getsizeof(message.text) for message in request.conversation.messages])
    return COPIES * (len(body.decoded) + texts)
