"""One serving process: builds the engine and the apps, follows the policy, and drains on a signal."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

import structlog
import uvloop
from aiohttp import web

from sluicegate import console, proxy
from sluicegate.core import InputError
from sluicegate.engine import Detectors, Engine
from sluicegate.engine.pipeline import Pipeline
from sluicegate.events.recorder import Recorder
from sluicegate.policies.reloading import POLL_SECONDS, LivePolicies
from sluicegate.policies.schema import Policy
from sluicegate.policies.schema.server import LIVE_SERVER_KEYS
from sluicegate.policies.tenants import PolicySet
from sluicegate.service.accepting import SweepingSite
from sluicegate.service.listeners import Listeners
from sluicegate.sessions import Sessions

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# A scanning thread must hand the interpreter back to the event loop promptly.
SWITCH_SECONDS = 0.00025
# Most of a request's objects are freed without the collector, so it seldom need run.
COLLECT_AFTER_OBJECTS = 20_000

log = structlog.get_logger()


@dataclass
class Worker:
    policies: LivePolicies
    listeners: Listeners
    state_dir: Path
    token: str | None  # made up at start, if none was given

    def __post_init__(self) -> None:
        # What is read once is the same in a worker that starts later.
        self._first = self.policies.current
        workers = len(self.listeners.proxy)
        self.tallies = proxy.Tallies(workers, self.state_dir / "tallies.lock" if workers > 1 else None)
        self._detectors: Detectors | None = None

    def preload(self) -> None:
        """Load the models and tables before forking, so that workers share their memory."""
        if set(self._first.server.onnx_providers) == {"CPUExecutionProvider"}:  # a GPU's context cannot fork
            self._detectors = Detectors.load(self._first.server)
            Pipeline(Policy(), self._detectors, WeakValueDictionary())
            gc.freeze()  # or the collector would write to every shared page

    def run(self, number: int, on_ready: Callable[[], None], earlier: Sequence[PolicySet] = ()) -> None:
        """Worker 0 serves the admin port too. `earlier` has policies to fall back on, newest first."""
        own = (self.listeners.proxy[number], *([self.listeners.admin] if number == 0 else []))
        self.listeners.close(keep=(*own, *self.listeners.private[number : number + 1]))
        self.tallies.join(number)
        uvloop.run(self._serve(number, on_ready, earlier))

    async def _serve(self, number: int, on_ready: Callable[[], None], earlier: Sequence[PolicySet]) -> None:
        first, workers = self._first, len(self.listeners.proxy)
        stopping = asyncio.Event()
        for stop_signal in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)

        async with AsyncExitStack() as stack:
            recorder = Recorder(first.events, self.state_dir)
            stack.push_async_callback(recorder.close)
            sessions = Sessions.open(first.state.redis, self.state_dir, workers)
            engine = Engine(self._detectors or Detectors.load(first.server), sessions, recorder.record)
            stack.push_async_callback(engine.close)
            newest = self.policies.current
            self.policies.current = _newest_usable(engine, newest, *earlier).keeping_keys(newest.keys)
            recorder.reconfigure(self.policies.current.events)

            def current() -> PolicySet:
                return self.policies.current

            if number == 0:
                admin = console.create_app(
                    store=recorder.store,
                    token=self.token,
                    engine=engine,
                    sessions=sessions,
                    policies=self.policies,
                    workers=workers,
                )
                runner = web.AppRunner(admin, access_log=None, shutdown_timeout=1)
                await self._listen(stack, runner, self.listeners.admin)
            front = proxy.Proxy(
                engine,
                current,
                loopback=self.listeners.loopback,
                ready=lambda: not stopping.is_set(),
                drain_timeout=first.server.drain_timeout,
                siblings=proxy.Siblings(self.listeners.private_urls, number),
                quotas=proxy.Quotas(self.tallies, first.state.redis),
            )
            await self._listen(stack, front, self.listeners.proxy[number])
            if self.listeners.private:
                await SweepingSite(front, self.listeners.private[number], None).start()
            stack.callback(asyncio.create_task(self._follow_policy(engine, recorder)).cancel)

            sys.setswitchinterval(SWITCH_SECONDS)
            gc.freeze()
            gc.set_threshold(COLLECT_AFTER_OBJECTS)
            on_ready()
            await stopping.wait()
            await asyncio.sleep(first.server.shutdown_delay)

    async def _listen(self, stack: AsyncExitStack, runner: web.BaseRunner, listener: socket.socket) -> None:
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await SweepingSite(runner, listener, self.listeners.tls).start()

    async def _follow_policy(self, engine: Engine, recorder: Recorder) -> None:
        def prepare(policies: PolicySet) -> None:
            self.listeners.check(policies)
            engine.prepare(policies.all)

        while True:
            await asyncio.sleep(POLL_SECONDS)
            self.listeners.follow_certificate()
            if await asyncio.to_thread(self.policies.poll, prepare):
                new = self.policies.current
                recorder.reconfigure(new.events)
                log.info("policy_reloaded", tenants=len(new.tenants))
                if _read_once(new) != _read_once(self._first):
                    log.warning("restart_needed", settings="server, state or the events database")


def _newest_usable(engine: Engine, policies: PolicySet, *earlier: PolicySet) -> PolicySet:
    try:
        engine.prepare(policies.all)
    except InputError as error:
        if not earlier:
            raise
        log.error("policy_rejected", error=str(error))
        return _newest_usable(engine, *earlier)
    return policies


def _read_once(policies: PolicySet) -> tuple[object, ...]:
    database = policies.events.database_url, policies.events.database_url_env
    return policies.server.model_dump(exclude=LIVE_SERVER_KEYS), policies.state, database
