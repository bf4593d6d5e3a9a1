"""Finding, reading, exporting and labelling events."""

import time
from dataclasses import replace
from typing import Any

from aiohttp import web

from sluicegate.console import export
from sluicegate.console.explanations import explain
from sluicegate.console.queries import Label, Page, QueuePage, Selection
from sluicegate.console.texts import preview, with_decodings
from sluicegate.console.visit import Visit
from sluicegate.events.outcomes import new_hits, outcome_of_hit
from sluicegate.events.store import EventStore, Search
from sluicegate.events.summary import Summary, rule_name


async def listed(visit: Visit) -> dict[str, Any]:
    page, backend = visit.query(Page), visit.backend
    await backend.just_finished()
    search = await _search(visit, page)
    return {"events": await backend.run(backend.store.select, page.limit, page.offset, search)}


async def previewed(visit: Visit) -> dict[str, Any]:
    """Events with a few words of their flagged text."""
    page, backend = visit.query(Page), visit.backend
    search = await _search(visit, page)
    events = await backend.run(backend.store.select, page.limit, page.offset, search)
    return {"events": await _for_a_list(visit, events)}


async def queue(visit: Visit) -> dict[str, Any]:
    """An event for each group of hits, and how many groups have each label."""
    page, backend = visit.query(QueuePage), visit.backend
    search = replace(await _search(visit, page), review=page.review or "open")
    events = await backend.run(backend.store.groups, page.limit, page.offset, search)
    reviews = await backend.run(backend.store.reports.reviews, search)
    return {"events": await _for_a_list(visit, events) if page.previews else events, "reviews": reviews}


async def exported(visit: Visit) -> web.Response:
    selection, store = visit.query(Selection), visit.backend.store
    search = replace(await _search(visit, selection), before=selection.before or time.time())
    # Only the filters' names: their values may be a person's name, or words from traffic.
    filters = ", ".join(sorted(selection.model_fields_set - {"tenant"}))
    await _audit_each(
        visit, selection.search(visit.operator), "export", f"events by {filters}" if filters else "all events"
    )

    def page(limit: int, offset: int) -> list[Summary]:
        events = store.select(limit, offset, search)
        return _with_previews(store, events) if visit.reads_text else events

    return web.Response(body=await visit.backend.run(export.as_csv, page), headers=export.HEADERS)


async def one(visit: Visit) -> dict[str, Any]:
    event, backend, passages = await visit.event(), visit.backend, None
    policy = backend.policy_of(event["tenant"])
    if visit.reads_text and (passages := await backend.run(backend.store.passages, event["request_id"])):
        await visit.audit("read", event["tenant"], event["request_id"])
        passages = await backend.run(with_decodings, passages, event["findings"], policy.output.canaries)
    if event["review"]:
        event["alike"] = await backend.run(
            backend.store.count, Search(group=event["group"], review=event["review"])
        )
    return {"event": event, "passages": passages, "explanation": explain(event, policy)}


async def label(visit: Visit) -> dict[str, Any]:
    asked, event, backend = await visit.body(Label), await visit.event(), visit.backend
    if not event["review"]:
        raise web.HTTPNotFound(text="no flagged event has this request id")
    reply: dict[str, Any] = {"review": asked.review}
    if asked.group:
        count, stamp = await backend.run(backend.store.label_group, event, asked.review, asked.stamp)
        reply |= {"events": count, "stamp": stamp}
    else:
        count = await backend.run(backend.store.label, event["request_id"], asked.review)
    others = f" and {count - 1:,} more" if count > 1 else ""
    await visit.audit("label", event["tenant"], f"{event['request_id']}{others} as {asked.review}")
    return reply


async def _search(visit: Visit, selection: Selection) -> Search:
    if selection.words and not visit.reads_text:
        raise web.HTTPForbidden(text="searching text needs the role `review`")
    search, backend = selection.search(visit.operator), visit.backend
    await backend.flush()
    if selection.words:
        await _audit_each(visit, search, "read", "a search of kept text")
    return await backend.run(backend.store.of_user, search, selection.user) if selection.user else search


async def _audit_each(visit: Visit, search: Search, action: str, subject: str) -> None:
    """Once for each tenant, so that each one's admins see it."""
    for tenant in search.tenants or (None,):
        await visit.audit(action, tenant, subject)


async def _for_a_list(visit: Visit, events: list[Summary]) -> list[Summary]:
    if visit.reads_text:
        await visit.backend.run(_with_previews, visit.backend.store, events)
    for tenant in {event["tenant"] for event in events if "preview" in event}:
        await visit.audit("read", tenant, "excerpts in a list")
    for event in events:
        if hits := _headline_first(event):
            event["rule"] = rule_name(hits[0]["filter"], hits[0]["rule"])
    return events


def _with_previews(store: EventStore, events: list[Summary]) -> list[Summary]:
    for event in events:
        if event["review"] and (passages := store.passages(event["request_id"])):
            event["preview"] = preview(passages, _headline_first(event))
    return events


def _headline_first(event: Summary) -> list[dict[str, Any]]:
    return sorted(new_hits(event), key=lambda hit: outcome_of_hit(event, hit) != event["outcome"])
