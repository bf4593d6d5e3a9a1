"""LiteLLM's `generic_guardrail_api`.

It posts a request as chat messages. Later, under the same call id, it posts the answer's texts and tool
calls alone: once for a whole answer, and again and again for a stream. Nothing tells the two apart.
"""

from contextlib import ExitStack

from aiohttp import web

from sluicegate.apis import chat
from sluicegate.apis.jsonio import Json, Slot
from sluicegate.apis.reply import Ending
from sluicegate.engine.growing_answer import GrowingAnswer
from sluicegate.proxy.delivery import Delivery
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.guardrails.checking import GuardrailCall, malformed, member, unknown_request
from sluicegate.proxy.guardrails.kept import KeptRequest
from sluicegate.streaming.inspector import ReplySettings


async def serve(guardrail: GuardrailCall) -> web.Response:
    call, fields = guardrail.call, await guardrail.read()
    if fields.get("input_type") not in ("request", "response"):
        raise malformed("`input_type` must be `request` or `response`.")
    caller, call_id = member(fields, "request_data", dict), member(fields, "litellm_call_id", str)
    key = member(caller, "user_api_key_hash", str)
    # LiteLLM's callers may choose the id, so each of its keys has ids of its own.
    name = call_id and f"{key}:{call_id}"
    if name and (reply := await guardrail.ask_owner(name)):
        return reply
    # Its keys then stand where ours would: for fairness, and as the identity of a request with no user.
    call.key = f"{call.key}:{key}"
    check = _check_request if fields["input_type"] == "request" else _check_answer
    return await guardrail.reply(await check(guardrail, fields, name, member(fields, "texts", list, str)))


async def _check_request(guardrail: GuardrailCall, fields: Json, name: str, texts: list[str]) -> Json:
    call, rows = guardrail.call, member(fields, "structured_messages", list, dict)
    parts = [{"type": "text", "text": text} for text in texts]
    body = {
        "model": member(fields, "model", str),
        "messages": rows or [{"role": "user", "content": parts}],
        "tools": member(fields, "tools", list, dict),
    }
    user = _user_of(guardrail, fields)
    try:
        request = await guardrail.parse(chat.API, body)
        request.conversation.user = user
        if sum(map(len, texts)) > request.conversation.characters():
            request.note_unscanned("text that LiteLLM left out of `structured_messages`")
        slots = _text_slots(request.body.get("messages", ()))
        are_texts = [holder[key] for holder, key in slots] == texts
        changed = await guardrail.check_request(request)
    except HttpError as error:
        if error.status >= 500:
            raise  # for LiteLLM's `unreachable_fallback` to decide
        return _blocked(guardrail.reason_for(call.record_refusal(error)))
    if name and call.stages.running:
        guardrail.kept.put(call.policy.name, name, KeptRequest(request.conversation))
    if not changed:
        return {"action": "NONE"}
    return _rewritten(
        structured_messages=request.body["messages"] if rows else None,
        texts=[holder[key] for holder, key in slots] if are_texts else None,
        tools=request.body["tools"] if request.body["tools"] != body["tools"] else None,
    )


async def _check_answer(guardrail: GuardrailCall, fields: Json, name: str, texts: list[str]) -> Json:
    call, calls = guardrail.call, member(fields, "tool_calls", list, dict)
    if (kept := guardrail.kept.take(call.policy.name, name)) is None:
        kept = KeptRequest(unknown_request())
        kept.conversation.user = _user_of(guardrail, fields)
        kept.conversation.model = member(fields, "model", str) or None
    new_calls = calls
    if calls or texts != kept.texts:
        is_stream = bool(kept.texts) and not calls  # tool calls are shown only at the end
        goes_on = is_stream and kept.stream and kept.stream.is_continued_by(texts)
        if not (goes_on and kept.exchange):
            # An exchange that is open has found nothing that this one will not find again.
            kept.exchange, kept.stream = call.begin(kept.conversation), None
        call.exchange = exchange = kept.exchange
        with ExitStack() as finishing:
            delivery = finishing.enter_context(Delivery(call, exchange, {}))
            if not goes_on:
                await guardrail.readmit(delivery, kept)
            if is_stream:
                await _read_stream(guardrail, delivery, kept, texts)
            else:
                new_calls = await _read_whole(guardrail, delivery, kept, texts, calls)
            if (inspector := exchange.reply.inspector) and inspector.withheld_something:
                exchange.finish()
                # LiteLLM can neither end an answer early nor leave out one call.
                return _blocked(guardrail.reason_for_cut())
            finishing.pop_all()
        kept.texts = texts
        if calls or not name or (exchange.has_hit and not is_stream):
            guardrail.kept.record(kept)
    if name:
        guardrail.kept.put(call.policy.name, name, kept, is_answered=bool(calls))
    reply = _rewritten(
        texts=kept.returned if kept.returned != texts else None,
        tool_calls=new_calls if new_calls != calls else None,
    )
    return reply | ({"stream_holdback_chars": kept.held} if any(kept.held) else {})


async def _read_whole(
    guardrail: GuardrailCall, delivery: Delivery, kept: KeptRequest, texts: list[str], calls: list[Json]
) -> list[Json]:
    """It may be the start of a stream, so all of it is held until more is shown. Returns the calls."""
    messages: list[Json] = [
        *({"content": text} for text in texts),
        *([{"tool_calls": calls}] if calls else []),
    ]
    choices = [{"index": index, "message": message} for index, message in enumerate(messages)]
    if rewritten := await guardrail.check_answer(delivery, {"choices": choices}):
        messages = [choice["message"] for choice in rewritten["choices"]]
    kept.returned = [str(message["content"]) for message in messages[: len(texts)]]
    kept.held = list(map(len, kept.returned)) if delivery.exchange.reply.enforces else []
    return list(messages[-1].get("tool_calls", ())) if calls else []


async def _read_stream(
    guardrail: GuardrailCall, delivery: Delivery, kept: KeptRequest, texts: list[str]
) -> None:
    call, reply = guardrail.call, delivery.exchange.reply
    kept.stream = kept.stream or GrowingAnswer(
        reply,
        ReplySettings(
            chat.API,
            {},
            call.policy.limits,
            holds=reply.enforces,
            enforces_output="output" in call.stages.enforcing,
            ending=Ending(guardrail.reason_for_cut(), filtered=False),
        ),
    )
    shown = await kept.stream.read(texts) or []
    kept.returned, kept.held = [own.released + own.held for own in shown], [len(own.held) for own in shown]


def _user_of(guardrail: GuardrailCall, fields: Json) -> str | None:
    header = (guardrail.call.policy.session.identity_header or "").lower()
    headers = {name.lower(): value for name, value in member(fields, "request_headers", dict).items()}
    # It stands for the value of any header that is not in the guardrail's `extra_headers`.
    named = member(headers, header, str).replace("[present]", "")
    return named or member(member(fields, "request_data", dict), "user_api_key_end_user_id", str) or None


def _text_slots(rows: list[Json]) -> list[Slot]:
    """Where LiteLLM takes `texts` from."""
    slots: list[Slot] = []
    for row in rows:
        if isinstance(content := row.get("content"), str):
            slots.append((row, "content"))
        elif isinstance(content, list):
            slots += [(part, "text") for part in content if isinstance(part, dict) and "text" in part]
    return slots


def _rewritten(**changes: object) -> Json:
    changes = {key: value for key, value in changes.items() if value is not None}
    return {"action": "GUARDRAIL_INTERVENED" if changes else "NONE", **changes}


def _blocked(reason: str) -> Json:
    return {"action": "BLOCKED", "blocked_reason": reason}
