"""The admin API's handlers. Whatever reads the store runs on threads of its own."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

import orjson
from aiohttp import web

from sluicegate.console import export
from sluicegate.console.queries import Label, Page, Person, Scope, Selection, StageScope, Trial
from sluicegate.console.texts import preview, with_decodings
from sluicegate.engine import Engine
from sluicegate.events import metrics
from sluicegate.events.store import EventStore
from sluicegate.events.store.passages import Passage
from sluicegate.events.store.writer import BATCH_SECONDS
from sluicegate.events.summary import Summary
from sluicegate.policies.decision import Decider
from sluicegate.policies.tenants import PolicySet
from sluicegate.sessions import Sessions

P = ParamSpec("P")
T = TypeVar("T")

CATCH_UP_SECONDS = 1
FLUSH_SECONDS = 3
_REQUEST_ID = r"{request_id:[\w.-]+}"


def json_reply(content: Any, status: int = 200) -> web.Response:
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    return web.Response(body=body, status=status, content_type="application/json")


class Api:
    def __init__(
        self,
        store: EventStore,
        engine: Engine,
        sessions: Sessions,
        policies: Callable[[], PolicySet],
        workers: int,
    ) -> None:
        self._store = store
        self._engine = engine
        self._sessions = sessions
        self._policies = policies
        self._workers = workers
        # Not the loop's own executor, so that a hung database cannot starve the proxy of threads.
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="sluicegate-console")

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/events", self.events),
            web.get("/api/events.csv", self.export),
            web.get(f"/api/events/{_REQUEST_ID}", self.event),
            web.put(f"/api/events/{_REQUEST_ID}/review", self.label),
            web.get("/api/previews", self.previews),
            web.get("/api/status", self.status),
            web.get("/api/traffic", self.traffic),
            web.get("/api/scores", self.scores),
            web.get("/api/identity", self.identity),
            web.delete("/api/identity", self.erase),
            web.delete("/api/identity/block", self.unblock),
            web.post("/api/try", self.trial),
        ]

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def metrics(self, _request: web.Request) -> web.Response:
        await self._just_finished(metrics.PUBLISH_SECONDS)
        body = await asyncio.to_thread(metrics.exposition)
        return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    async def events(self, request: web.Request) -> web.Response:
        page = Page.model_validate(dict(request.query))
        await self._just_finished(BATCH_SECONDS)
        await self._run(self._store.flush, FLUSH_SECONDS)
        return json_reply({"events": await self._run(self._select, page, page.limit, page.offset)})

    async def previews(self, request: web.Request) -> web.Response:
        """Events with a few words of their flagged text."""
        page = Page.model_validate(dict(request.query))
        await self._run(self._store.flush, FLUSH_SECONDS)
        return json_reply({"events": await self._run(self._previewed, page, page.limit, page.offset)})

    async def export(self, request: web.Request) -> web.Response:
        selection = Selection.model_validate({"before": time.time(), **request.query})
        body = await self._run(export.as_csv, partial(self._previewed, selection))
        return web.Response(body=body, headers=export.HEADERS)

    async def event(self, request: web.Request) -> web.Response:
        request_id = request.match_info["request_id"]
        await self._run(self._store.flush, FLUSH_SECONDS)
        found = await self._run(self._store.select, 1, request_id=request_id)
        if not found:
            raise web.HTTPNotFound(text="no event has this request id")
        event, passages = found[0], await self._run(self._store.passages, request_id)
        if passages is not None:
            passages = await self._decoded(passages, event["findings"], event["tenant"])
        return json_reply({"event": event, "passages": passages})

    async def label(self, request: web.Request) -> web.Response:
        review = Label.model_validate_json(await request.read()).review
        if not await self._run(self._store.label, request.match_info["request_id"], review):
            raise web.HTTPNotFound(text="no flagged event has this request id")
        return json_reply({"review": review})

    async def status(self, request: web.Request) -> web.Response:
        scope, policies = Scope.model_validate(dict(request.query)), self._policies()
        defaults = policies.defaults
        reachable = not policies.tenants or defaults.key_env or defaults.key_sha256
        tenants = {
            policy.name: {
                "mode": policy.mode,
                "input": Decider(policy, "input").levels._asdict(),
                "output": Decider(policy, "output").levels._asdict(),
            }
            for policy in (policies.all if reachable else policies.tenants.values())
        }
        reviews = await self._run(self._store.reports.reviews, scope.tenant)
        return json_reply({"tenants": tenants, "reviews": reviews, "lost": await self._run(metrics.losses)})

    async def traffic(self, request: web.Request) -> web.Response:
        scope = Scope.model_validate(dict(request.query))
        return json_reply(await self._run(self._store.reports.traffic, scope.period, scope.tenant))

    async def scores(self, request: web.Request) -> web.Response:
        scope = StageScope.model_validate(dict(request.query))
        return json_reply(
            await self._run(self._store.reports.histogram, scope.period, scope.tenant, scope.stage)
        )

    async def identity(self, request: web.Request) -> web.Response:
        person = Person.model_validate(dict(request.query))
        return json_reply({"blocked_for": await self._sessions.blocked_for(person.tenant, person.identity)})

    async def unblock(self, request: web.Request) -> web.Response:
        person = Person.model_validate(dict(request.query))
        await self._sessions.unblock(person.tenant, person.identity)
        if self._sessions.degraded:
            raise web.HTTPServiceUnavailable(text="the session store is unavailable: do this again later")
        return await self.identity(request)

    async def erase(self, request: web.Request) -> web.Response:
        person = Person.model_validate(dict(request.query))
        await self._just_finished(BATCH_SECONDS)
        try:
            erased = await self._run(self._store.erase, person.tenant, person.identity)
        finally:  # one store being down is no reason to keep what the other has
            await self._sessions.erase(person.tenant, person.identity)
        return json_reply({"erased": erased})

    async def trial(self, request: web.Request) -> web.Response:
        trial = Trial.model_validate_json(await request.read())
        judgement = await self._engine.judge(self._policies().tenant(trial.tenant), trial.row())
        verdict: dict[str, Any] = judgement.as_dict() | {"scores": judgement.events[0].scores}
        passages = [{"stage": "input", "index": 0, "role": trial.role, "text": trial.text}]
        if trial.response:
            answer = {"role": "content", "text": trial.response, "cut_at": verdict.get("cut_at")}
            passages.append({"stage": "output", "index": 0, **answer})
        passages = await self._decoded(passages, verdict["findings"], trial.tenant)
        return json_reply({"verdict": verdict, "passages": passages})

    def _select(self, selection: Selection, limit: int, offset: int) -> list[Summary]:
        return self._store.select(limit, offset, **selection.model_dump(include=set(Selection.model_fields)))

    def _previewed(self, selection: Selection, limit: int, offset: int) -> list[Summary]:
        events = self._select(selection, limit, offset)
        for event in events:
            if event["review"] and (passages := self._store.passages(event["request_id"])):
                event["preview"] = preview(passages, event["findings"])
        return events

    async def _decoded(self, passages: list[Passage], findings: list[Any], tenant: str) -> list[Passage]:
        policies = self._policies()
        canaries = policies.tenants.get(tenant, policies.defaults).output.canaries
        return await self._run(with_decodings, passages, findings, canaries)

    async def _just_finished(self, interval: float) -> None:
        """Wait for the scans that log mode runs after the reply, and for other workers' next write."""
        await self._engine.caught_up(CATCH_UP_SECONDS)
        if self._workers > 1:
            await asyncio.sleep(interval * 1.5)

    async def _run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, partial(work, *args, **kwargs))
