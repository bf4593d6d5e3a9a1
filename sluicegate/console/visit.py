"""What a handler of the admin API works with."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import ParamSpec, TypeVar

import structlog
from aiohttp import web
from pydantic import BaseModel

from sluicegate.console.access import Operator
from sluicegate.engine import Engine
from sluicegate.events.store import EventStore, StoreError
from sluicegate.events.store.audit import AuditEntry
from sluicegate.events.store.writer import BATCH_SECONDS
from sluicegate.events.summary import Summary
from sluicegate.policies.reloading import LivePolicies
from sluicegate.policies.schema import Policy
from sluicegate.sessions import Sessions

P = ParamSpec("P")
T = TypeVar("T")
Query = TypeVar("Query", bound=BaseModel)

CATCH_UP_SECONDS = 1
FLUSH_SECONDS = 3
# A page that refreshes, or a script with a bad token, makes one entry in this time.
AUDIT_QUIET_SECONDS = 300
REMEMBERED_ENTRIES = 10_000


@dataclass
class Backend:
    store: EventStore
    engine: Engine
    sessions: Sessions
    policies: LivePolicies
    workers: int
    # Not the loop's own executor, so that a hung database cannot starve the proxy of threads.
    _threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4, "sluicegate-console"))
    _audited: OrderedDict[tuple[object, ...], float] = field(default_factory=OrderedDict)

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, partial(work, *args, **kwargs))

    async def just_finished(self, interval: float = BATCH_SECONDS) -> None:
        """Wait for the scans that log mode runs after the reply, and for other workers' next write."""
        await self.engine.caught_up(CATCH_UP_SECONDS)
        if self.workers > 1:
            await asyncio.sleep(interval * 1.5)

    async def flush(self) -> None:
        """Wait until this worker's finished exchanges are in the store."""
        await self.engine.caught_up(CATCH_UP_SECONDS)
        await self.run(self.store.flush, FLUSH_SECONDS)

    def policy_of(self, tenant: str) -> Policy:
        """A tenant that has left the policy may still have records."""
        return self.policies.current.tenants.get(tenant, self.policies.current.defaults)

    async def audit(
        self,
        request: web.Request,
        operator: str | None,
        action: str,
        tenant: str | None,
        subject: str,
        *,
        may_repeat: bool,
    ) -> None:
        entry = AuditEntry(time.time(), operator, request.remote, action, tenant, subject)
        if not may_repeat:
            if entry.time < self._audited.get(entry[1:], 0):
                return
            self._audited[entry[1:]] = entry.time + AUDIT_QUIET_SECONDS
            if len(self._audited) > REMEMBERED_ENTRIES:
                self._audited.popitem(last=False)
        structlog.get_logger().info("audit", **entry._asdict())
        with suppress(StoreError):  # the log has it, and an unblock must not wait for the store
            await self.run(self.store.audit.add, entry)

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


@dataclass(frozen=True)
class Visit:
    request: web.Request
    operator: Operator
    backend: Backend

    @property
    def reads_text(self) -> bool:
        return self.operator.may("review")

    def query(self, model: type[Query]) -> Query:
        return model.model_validate(dict(self.request.query))

    async def body(self, model: type[Query]) -> Query:
        return model.model_validate_json(await self.request.read())

    async def event(self) -> Summary:
        """The one that the path names. Another tenant's is not found."""
        backend = self.backend
        await backend.flush()
        found = await backend.run(
            backend.store.find, self.request.match_info["request_id"], self.operator.tenants
        )
        if found is None:
            raise web.HTTPNotFound(text="no event has this request id")
        return found

    async def audit(self, action: str, tenant: str | None, subject: str) -> None:
        name = self.operator.name
        await self.backend.audit(self.request, name, action, tenant, subject, may_repeat=action != "read")
