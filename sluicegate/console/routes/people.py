"""End users: who is sanctioned, their conversations, and lifting or erasing."""

from typing import Any, TypeVar

from aiohttp import web

from sluicegate.console.explanations import explain
from sluicegate.console.queries import Person, Scope, Thread
from sluicegate.console.visit import Backend, Visit
from sluicegate.events.outcomes import new_hits
from sluicegate.events.store import EventStore, Search
from sluicegate.events.store.audit import about_identity
from sluicegate.events.store.passages import Passage, place_of
from sluicegate.events.summary import Summary

Who = TypeVar("Who", bound=Person)

MAX_PEOPLE = 1000
MAX_EXCHANGES = 1000  # in a timeline
MAX_TRANSCRIPTS = 200
MAX_TIMELINE_CHARS = 2_000_000
LISTED_EXCHANGES = 5000  # from which an identity's conversations are listed


async def sanctioned(visit: Visit) -> dict[str, Any]:
    """Events say who may be, and the session store says who still is."""
    backend, tenants = visit.backend, visit.operator.reach(visit.query(Scope).tenant)
    await backend.flush()
    candidates = await backend.run(backend.store.reports.sanctioned, tenants, MAX_PEOPLE)
    people = [
        {"tenant": tenant, "identity": identity, "sanctions": sanctions}
        for tenant, identity in candidates
        if (sanctions := await _sanctions(backend, tenant, identity))
    ]
    return {"people": people, "limited": len(candidates) == MAX_PEOPLE, "degraded": backend.sessions.degraded}


async def identity(visit: Visit) -> dict[str, Any]:
    person, backend = _person(visit, Person), visit.backend
    return {
        "blocked_for": await backend.sessions.blocked_for(person.tenant, person.identity),
        "sanctions": await _sanctions(backend, person.tenant, person.identity),
    }


async def conversations(visit: Visit) -> dict[str, Any]:
    person, backend = _person(visit, Person), visit.backend
    await backend.flush()
    search = Search(tenants=[person.tenant], identities=[person.identity])
    found = await backend.run(backend.store.reports.conversations, search, LISTED_EXCHANGES)
    return {"conversations": found, "limited": sum(own["total"] for own in found) == LISTED_EXCHANGES}


async def conversation(visit: Visit) -> dict[str, Any]:
    """Its exchanges, oldest first. One with a hit has the messages that no earlier one has shown."""
    thread, backend = _person(visit, Thread), visit.backend
    await backend.flush()
    search = Search(tenants=[thread.tenant], identities=[thread.identity], conversation=thread.conversation)
    events = (await backend.run(backend.store.select, MAX_EXCHANGES, 0, search))[::-1]
    texts = await backend.run(_new_passages, backend.store, events) if visit.reads_text else {}
    if texts:
        await visit.audit("read", thread.tenant, f"the conversation of {next(iter(texts))}")
    policy = backend.policy_of(thread.tenant)
    exchanges = [
        {"event": own, "passages": texts.get(own["request_id"]), "explanation": explain(own, policy)}
        for own in events
    ]
    return {"exchanges": exchanges, "limited": len(events) == MAX_EXCHANGES}


async def unblock(visit: Visit) -> dict[str, Any]:
    person, sessions = _person(visit, Person), visit.backend.sessions
    await sessions.unblock(person.tenant, person.identity)
    await visit.audit("unblock", person.tenant, about_identity(person.identity))
    if sessions.degraded:
        raise web.HTTPServiceUnavailable(text="the session store is unavailable: do this again later")
    return await identity(visit)


async def erase(visit: Visit) -> dict[str, Any]:
    person, backend = _person(visit, Person), visit.backend
    await visit.audit("erase", person.tenant, about_identity(person.identity))
    await backend.just_finished()
    try:
        erased = await backend.run(backend.store.erase, person.tenant, person.identity)
    finally:  # one store being down is no reason to keep what the other has
        await backend.sessions.erase(person.tenant, person.identity)
    return {"erased": erased}


def _person(visit: Visit, model: type[Who]) -> Who:
    person = visit.query(model)
    visit.operator.reach(person.tenant)
    return person


async def _sanctions(backend: Backend, tenant: str, identity: str) -> list[dict[str, Any]]:
    sanctions = await backend.sessions.sanctions(tenant, identity)
    return [{"rule": rule, **own._asdict()} for rule, own in sanctions.items()]


def _new_passages(store: EventStore, events: list[Summary]) -> dict[str, list[Passage]]:
    texts: dict[str, list[Passage]] = {}
    seen: set[object] = set()
    room = MAX_TIMELINE_CHARS
    for event in [own for own in events if own["review"]][:MAX_TRANSCRIPTS]:
        places = {place_of(hit["stage"], hit.get("index")) for hit in new_hits(event)}
        new = []
        for passage in store.passages(event["request_id"]) or ():
            place, text = (passage["stage"], passage["index"]), passage["text"]
            if passage["stage"] != "input":
                seen.add(text)  # the next request has it as the assistant's message
            elif place not in places and (
                (place, text) in seen or (passage["role"] == "assistant" and text in seen)
            ):
                continue
            seen.add((place, text))
            new.append(passage)
        if (room := room - sum(len(passage["text"]) for passage in new)) < 0:
            break
        if new:
            texts[event["request_id"]] = new
    return texts
