"""What the upstream keeps: whose it is, and what prompted a stored response."""

from contextlib import suppress

from sluicegate.apis import canary, jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import InputError
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.forwarding import ask_aside
from sluicegate.proxy.upstream import Whole


async def check_owner(call: Call, *stored_ids: str | None) -> None:
    """Where tenants share an upstream key, only the proxy can keep them apart. Raises Refusal."""
    if call.shares_key:
        for stored_id in set(filter(None, stored_ids)):
            if await call.engine.sessions.owner_of(stored_id) not in (None, call.policy.name):
                raise HttpError(404, "not_found", "Nothing stored has this id.")


def rewind(call: Call) -> int | None:
    """Have a resumed stream sent from its start, or a caller could resume just past what gets it cut.

    Returns the number of the last event that the caller has had. Raises Refusal.
    """
    url = call.request.rel_url
    if "starting_after" not in url.query or call.policy.mode_of("output") != "block":
        return None
    call.query = url.without_query_params("starting_after").raw_query_string
    try:
        return int(url.query["starting_after"])
    except ValueError:
        raise HttpError(400, "invalid_request", "`starting_after` must be a whole number.") from None


async def recall_prompt(call: Call, reply: Whole | None) -> ParsedRequest:
    """Ask the upstream rather than remember, so that any worker can judge any stored response."""
    path = f"/responses/{call.route.stored_id}"
    if call.policy.mode_of("output") != "off":
        with suppress(HttpError, InputError):
            response = _object_of(reply or await ask_aside(call, "GET", path))
            body = {key: response.get(key) for key in ("model", "user", "safety_identifier")}
            if isinstance(instructions := response.get("instructions"), str):
                body["instructions"] = canary.erase(instructions)
            if response.get("output") or reply is None:
                with suppress(HttpError):
                    # The newest items come first.
                    items = _object_of(await ask_aside(call, "GET", f"{path}/input_items")).get("data")
                    body["input"] = items[::-1] if isinstance(items, list) else None
            prompt = ParsedRequest(body)
            call.route.api.read(prompt)
            return prompt
    return ParsedRequest({})


def _object_of(reply: Whole) -> Json:
    return (jsonio.load_object(reply.body) if reply.status == 200 else None) or {}
