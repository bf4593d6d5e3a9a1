"""LiteLLM's `generic_guardrail_api`.

It posts a request as chat messages. Later, under the same call id, it posts the answer's texts and tool
calls alone: once for a whole answer, and again and again for a stream. Nothing tells the two apart.
"""

from aiohttp import web

from sluicegate.apis import chat, jsonio
from sluicegate.apis.jsonio import Json, Slot
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.guardrails.checking import GuardrailCall, malformed, member, unknown_request
from sluicegate.proxy.guardrails.kept import KeptRequest
from sluicegate.proxy.guardrails.showings import read_showing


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
    tools = jsonio.dump(body["tools"])  # as they are before any edit
    user = _user_of(guardrail, fields)
    try:
        request = await guardrail.parse(chat.API, body)
        request.conversation.user = user
        if sum(map(len, texts)) > request.conversation.characters():
            request.note_unscanned("text that LiteLLM left out of `structured_messages`")
        slots = _text_slots(request.body.get("messages", ()))
        are_texts = [holder[key] for holder, key in slots] == texts
        await guardrail.kept.note_history(call.policy.name, request.conversation)
        changed = await guardrail.check_request(request, name)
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
        tools=body["tools"] if jsonio.dump(body["tools"]) != tools else None,
    )


async def _check_answer(guardrail: GuardrailCall, fields: Json, name: str, texts: list[str]) -> Json:
    tenant, calls = guardrail.call.policy.name, member(fields, "tool_calls", list, dict)
    settings = member(fields, "additional_provider_specific_params", dict)
    if (kept := guardrail.kept.take(tenant, name)) is None:
        kept = KeptRequest(unknown_request(), stand_ins_name=name)
        kept.conversation.user = _user_of(guardrail, fields)
        kept.conversation.model = member(fields, "model", str) or None
    sends_rewrites = settings.get("streaming_transform_mode") == "incremental_diff"
    shown = await read_showing(guardrail, kept, texts, calls, sends_rewrites=bool(name) and sends_rewrites)
    if shown is None:
        # LiteLLM can neither end an answer early nor leave out one call.
        return _blocked(guardrail.reason_for_cut())
    if name:
        guardrail.kept.put(tenant, name, kept, is_answered=bool(calls))
    else:
        guardrail.kept.record(kept)
    reply = _rewritten(
        texts=shown.texts if shown.texts != texts else None,
        tool_calls=shown.calls if shown.calls != calls else None,
    )
    return reply | ({"stream_holdback_chars": shown.held} if any(shown.held) else {})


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
