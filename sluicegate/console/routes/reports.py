"""The state of the service, sums over its traffic, and the audit log."""

import asyncio
import time
from typing import Any

from aiohttp import web

from sluicegate.console.queries import Paged, Scope
from sluicegate.console.visit import Backend, Visit
from sluicegate.events import metrics
from sluicegate.events.store import Search, StoreError
from sluicegate.policies.decision import Decider


async def status(visit: Visit) -> dict[str, Any]:
    """What every page needs. It answers while the store is away, since not every page needs that."""
    operator, backend, live = visit.operator, visit.backend, visit.backend.policies
    search, policies = Search(tenants=operator.reach(visit.query(Scope).tenant)), live.current
    sees_all, defaults, sign_in = operator.tenants is None, policies.defaults, policies.server.sign_in
    reachable = not policies.tenants or defaults.key_env or defaults.key_sha256
    tenants = {
        policy.name: {
            "mode": policy.mode,
            "input": Decider(policy, "input").levels._asdict(),
            "output": Decider(policy, "output").levels._asdict(),
            "topic": {"block": policy.input.topics.threshold},
        }
        for policy in (policies.all if reachable else policies.tenants.values())
        if operator.tenants is None or policy.name in operator.tenants
    }
    try:
        await backend.flush()
        reviews = await backend.run(backend.store.reports.reviews, search)
    except StoreError:
        reviews = None
    refused_at, reason = live.refusal or (None, None)
    return {
        "now": time.time(),
        "operator": {
            "name": operator.name,
            "role": operator.role,
            "sees_all": sees_all,
            "by_proxy": operator.by_proxy,
            "sign_out_url": sign_in.sign_out_url if sign_in and operator.by_proxy else None,
        },
        "tenants": tenants,
        "reviews": reviews,
        # The reason may quote any tenant's settings, and losses are counted for all together.
        "policy": {"loaded": live.loaded_at, "refused": refused_at, "reason": reason if sees_all else None},
        "lost": await backend.run(metrics.losses) if sees_all else {},
    }


async def traffic(visit: Visit) -> dict[str, Any]:
    scope, backend = visit.query(Scope), visit.backend
    tenants = visit.operator.reach(scope.tenant)
    await backend.flush()
    return await backend.run(backend.store.reports.traffic, scope.period, tenants)


async def audit(visit: Visit) -> dict[str, Any]:
    page, backend = visit.query(Paged), visit.backend
    entries = await backend.run(backend.store.audit.newest, visit.operator.tenants, page.limit, page.offset)
    return {"entries": [entry._asdict() for entry in entries]}


async def exposition(backend: Backend) -> web.Response:
    await backend.just_finished(metrics.PUBLISH_SECONDS)
    body = await asyncio.to_thread(metrics.exposition)
    return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})
