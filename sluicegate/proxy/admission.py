"""The steps that every checked request takes before it goes upstream."""

import sys
from collections.abc import Callable
from functools import partial

from sluicegate.apis import canary
from sluicegate.apis.jsonio import MB, TooLarge
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import InputError
from sluicegate.engine import Admission
from sluicegate.proxy import errors, ownership
from sluicegate.proxy.bodies import COPIES, Body
from sluicegate.proxy.call import Call, choose_upstream
from sluicegate.proxy.delivery import Delivery
from sluicegate.proxy.errors import HttpError, unreadable
from sluicegate.proxy.headers import REQUEST_ID

_REDACTED_LISTED = 200  # clients refuse very long headers


async def parse(call: Call, body: Body, read: Callable[[ParsedRequest], None]) -> ParsedRequest:
    """Also chooses the upstream, and checks whose the request's ids are. Raises HttpError."""
    size = len(body.decoded)
    prompt = await call.compute(size, partial(_parse, call, body, read))
    call.upstream = choose_upstream(call.policy, prompt.conversation.model)
    await ownership.check(call, prompt.body, size)
    if size > MB:
        _check_memory(call, prompt, size)
    if "input" in call.stages.running:
        await prompt.read_pdfs()
    return prompt


def delivery_for(call: Call, prompt: ParsedRequest) -> Delivery:
    if (header := call.policy.session.identity_header) and (user := call.request.headers.get(header)):
        prompt.conversation.user = user.encode("utf-8", "backslashreplace").decode()
    return Delivery(call, call.begin(prompt.conversation), prompt.body)


async def admit(delivery: Delivery) -> Admission:
    admission = await delivery.exchange.admit()
    if admission.retry_after is not None:
        raise errors.session_blocked(delivery.call.headers[REQUEST_ID], admission.retry_after)
    delivery.annotation()
    return admission


def refuse_if_told(call: Call, admission: Admission) -> None:
    if admission.refused:
        raise errors.blocked(call.headers[REQUEST_ID])


async def amend(call: Call, body: Body, prompt: ParsedRequest, admission: Admission, plants: bool) -> Body:
    """The body to send upstream, with the changes that the engine asked for."""
    if edited := sorted({edit.message for edit in admission.edits}):
        places = dict.fromkeys(map(prompt.place_of, edited[-_REDACTED_LISTED:]))
        call.headers["x-sluicegate-redacted"] = ", ".join(places)
    plant = call.route.api.plant if plants and admission.canary else None

    def amended() -> bytes:
        prompt.apply(admission.edits)
        if plant and admission.canary:
            plant(prompt.body, canary.note(admission.canary))
        return prompt.dump()

    if edited or plant:
        data = await call.compute(len(body.decoded), amended)
        body = Body(data, data)
    if "input" not in call.stages.deferred:
        call.memory.keep(call.memory.amount // 2)  # the scan's copies are gone
    return body


def _parse(call: Call, body: Body, read: Callable[[ParsedRequest], None]) -> ParsedRequest:
    """Where no stage blocks, what cannot be read goes on as unscanned."""
    try:
        if body.fault:
            raise body.fault
        prompt = ParsedRequest(body.decoded, call.policy.limits.messages)
        read(prompt)
        if prompt.bypasses and call.strict:
            raise HttpError(400, "unsupported_parameter", f"Refused in block mode: {prompt.bypasses[0]}.")
    except Exception as error:
        # Unread, a body could name what another tenant has stored.
        if call.strict or isinstance(error, TooLarge) or call.shares_key:
            raise (unreadable(error) if isinstance(error, InputError) else error) from None
        prompt = ParsedRequest({})
        prompt.note_unscanned("a body that could not be read")
    prompt.conversation.unscanned += prompt.bypasses
    return prompt


def _check_memory(call: Call, prompt: ParsedRequest, size: int) -> None:
    """Only now is it known how much of the body is text."""
    needed = COPIES * (size + sum(sys.getsizeof(message.text) for message in prompt.conversation.messages))
    if needed > call.resources.memory_mb * MB:
        message = f"Checking this request would take {needed // MB:,} MB, which is over `server.memory_mb`."
        raise HttpError(413, "request_too_large", message)
