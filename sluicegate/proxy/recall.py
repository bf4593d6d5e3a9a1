"""Asks the upstream for what it keeps of earlier turns."""

from contextlib import suppress
from functools import partial
from urllib.parse import quote

from sluicegate.apis import canary, jsonio
from sluicegate.apis.base import Storage
from sluicegate.apis.jsonio import Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import InputError, Message
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.forwarding import ask_aside
from sluicegate.proxy.upstream import Whole

_MOST_RECALLED = 10  # stored answers in a chain


async def recall_turns(call: Call, history: tuple[str, str]) -> list[Message]:
    """The latest turns of a stored history, oldest first. `history` is what `Storage.history_of` gave."""
    storage, items = storage_of(call), list[Json]()
    for _ in range(_MOST_RECALLED):
        stored_id, path = history
        if path != storage.answer_path(quote(stored_id, safe="")):
            items[:0] = await listed_items(call, path)  # a conversation lists all its items
            break
        answer = await fetch(call, path)
        given = await listed_items(call, storage.input_path(quote(stored_id, safe="")))
        items[:0] = [*given, *storage.items_in(answer)]
        if not (earlier := storage.history_of(answer)):
            break
        history = earlier
    return (await stored_request(call, {}, items)).conversation.messages


async def listed_items(call: Call, path: str) -> list[Json]:
    """Oldest first. Of a long list, a page from each end, since the system prompt is at its start."""
    storage = storage_of(call)
    page = await fetch(call, path, query=storage.page_query(oldest=False))
    newest = storage.items_in(page)[::-1]
    if not storage.has_more(page):
        return newest
    oldest = storage.items_in(await fetch(call, path, query=storage.page_query(oldest=True)))
    return [item for item in oldest if item not in newest] + newest


async def stored_request(call: Call, answer: Json, items: list[Json]) -> ParsedRequest:
    # With the planted note left in, the prompt would give another canary than it did.
    raw = jsonio.dump(storage_of(call).request_of(answer, items))

    def parsed() -> ParsedRequest:
        with suppress(InputError):
            call.route.api.read(request := ParsedRequest(jsonio.load(canary.erase(raw.decode()))))
            return request
        return ParsedRequest({})

    return await call.compute(len(raw), parsed)


async def fetch(call: Call, path: str, method: str = "GET", query: str = "") -> Json:
    try:
        return await object_of(call, await ask_aside(call, method, path, query))
    except HttpError:
        return {}


async def object_of(call: Call, reply: Whole) -> Json:
    load = partial(jsonio.load_object, reply.body)
    return (await call.compute(len(reply.body), load) if reply.status < 300 else None) or {}


def storage_of(call: Call) -> Storage:
    assert call.route.api.storage is not None
    return call.route.api.storage
