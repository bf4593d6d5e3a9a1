"""The routes that return a model's text: read the request, ask the engine, call upstream, deliver."""

import asyncio
from contextlib import suppress
from functools import partial

from aiohttp import web

from sluicegate.apis import canary, jsonio
from sluicegate.apis.jsonio import TooLarge
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import InputError
from sluicegate.engine import Admission
from sluicegate.proxy import stored
from sluicegate.proxy.bodies import read_body
from sluicegate.proxy.call import Call, choose_upstream
from sluicegate.proxy.delivery import Delivery
from sluicegate.proxy.errors import NO_RETRY, HttpError, unreadable
from sluicegate.proxy.forwarding import ask, ask_aside
from sluicegate.proxy.offload import keep_step, run_by_size
from sluicegate.proxy.replies import as_asked
from sluicegate.proxy.smoothing import Smoothing

_REDACTED_LISTED = 200  # clients refuse very long headers


async def generate(call: Call) -> web.StreamResponse:
    body = await read_body(call)
    prompt = await run_by_size(len(body), partial(_read, call, body))
    request = prompt.body
    call.upstream = choose_upstream(call.policy, prompt.conversation.model)
    if call.shares_key:
        await stored.check_owner(call, *prompt.stored_ids)
    with _delivery(call, prompt) as delivery:
        await keep_step()
        admission = await _admit(delivery)
        await keep_step()
        if admission.refused and (message := call.policy.input.refusal_message):
            reply = call.route.api.compose(message, prompt.conversation.model or "")
            whole = as_asked(call.route.api, reply | delivery.annotation(), request.get("stream") is True)
            return await delivery.hand_over(whole)
        _refuse_if_told(admission)
        if _amend(call, prompt, admission):
            body = await run_by_size(len(body), partial(jsonio.dump, request))
        if (smoothing := call.policy.session.smoothing) and call.policy.mode_of("session") == "block":
            return await Smoothing(delivery, prompt, smoothing, len(body)).answer()
        background = bool(request.get("background"))
        with await ask(call, body, as_json=call.strict) as upstream_reply:
            del body, prompt, request  # a stream may stay open for minutes
            response = await delivery.send(upstream_reply)
        if background:
            await _stop_if_cut(delivery)
        return response


async def retrieve(call: Call) -> web.StreamResponse:
    """A stored response is judged on its way out, in the light of the prompt that the upstream kept."""
    await stored.check_owner(call, call.route.stored_id)
    starting_after = stored.rewind(call)
    with await ask(call, await read_body(call)) as reply:
        whole = None if reply.is_stream else await reply.read_whole()
        with _delivery(call, await stored.recall_prompt(call, whole)) as delivery:
            _refuse_if_told(await _admit(delivery))
            if whole:
                return await delivery.send_whole(whole)
            response = await delivery.send(reply, starting_after)
            await _stop_if_cut(delivery)
            return response


def _read(call: Call, body: bytes) -> ParsedRequest:
    """Raises Refusal. Where no stage blocks, what cannot be read goes on as unscanned."""
    try:
        if call.request.headers.get("content-encoding", "identity").lower() != "identity":
            raise HttpError(415, "unsupported_encoding", "Send the request body uncompressed.")
        prompt = ParsedRequest(jsonio.load_strictly(body), call.policy.limits.messages)
        call.route.api.read(prompt)
        if prompt.bypasses and call.strict:
            raise HttpError(400, "unsupported_parameter", f"Refused in block mode: {prompt.bypasses[0]}.")
    except Exception as error:
        # Unread, a body could name another tenant's stored response.
        if call.strict or isinstance(error, TooLarge) or (call.shares_key and call.route.api.stores):
            raise (unreadable(error) if isinstance(error, InputError) else error) from None
        prompt = ParsedRequest({})
        prompt.note_unscanned("a body that could not be read")
    prompt.conversation.unscanned += prompt.bypasses
    return prompt


def _delivery(call: Call, prompt: ParsedRequest) -> Delivery:
    if (header := call.policy.session.identity_header) and (user := call.request.headers.get(header)):
        prompt.conversation.user = user.encode("utf-8", "backslashreplace").decode()
    return Delivery(call, call.begin(prompt.conversation), prompt.body)


async def _admit(delivery: Delivery) -> Admission:
    admission = await delivery.exchange.admit()
    if admission.retry_after is not None:
        message = "This user is blocked for a while by Sluicegate's session rules."
        headers = NO_RETRY | {"Retry-After": str(admission.retry_after)}
        raise HttpError(429, "session_blocked", message, headers)
    if admission.canary:
        delivery.answer.canaries = canary.canaries_of((*delivery.answer.canaries.names, admission.canary))
    delivery.annotation()
    return admission


def _refuse_if_told(admission: Admission) -> None:
    if admission.refused:
        raise HttpError(400, "content_filter", "Sluicegate's content policy blocked this request.", NO_RETRY)


def _amend(call: Call, prompt: ParsedRequest, admission: Admission) -> bool:
    """Make the changes that the engine asked for. Returns whether there were any."""
    if edited := sorted({edit.message for edit in admission.edits}):
        places = dict.fromkeys(map(prompt.place_of, edited[-_REDACTED_LISTED:]))
        call.headers["x-sluicegate-redacted"] = ", ".join(places)
    prompt.apply(admission.edits)
    plant = call.route.api.plant
    if admission.canary and plant:
        plant(prompt.body, canary.note(admission.canary))
        return True
    return bool(admission.edits)


async def _stop_if_cut(delivery: Delivery) -> None:
    """Hanging up does not stop a background response."""
    response_id = delivery.reader.response_id
    if delivery.answer.cut and delivery.exchange.enforces_output and response_id:
        # Shielded, since a client leaves as soon as it has read the ending.
        await asyncio.shield(_cancel(delivery.call, response_id))


async def _cancel(call: Call, response_id: str) -> None:
    with suppress(HttpError):
        await ask_aside(call, "POST", f"/responses/{response_id}/cancel")
