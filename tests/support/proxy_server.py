"""The real proxy on a free port, in the test's own event loop."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import yaml
from support.upstream import serving

from sluicegate.policies.loading import PolicyLoader
from sluicegate.proxy import Proxy, Quotas


class RunningProxy:
    def __init__(self, path, events):
        self._path = path
        self._events = events
        self.ready = True

    def load(self, document):
        """Put a policy file in force, as a reload does."""
        self._path.write_text(yaml.safe_dump(document))
        self.policies = PolicyLoader(self._path, serving=True).load()

    async def request(self, method, path, **options):
        """A reply with its `body` read. The path is sent exactly as written."""
        url = aiohttp.client.URL(self.origin + path, encoded=True)
        async with self.http.request(method, url, allow_redirects=False, **options) as reply:
            reply.body = await reply.read()
            return reply

    async def event(self, reply=None):
        """The record of a reply, or the newest one. Log mode writes it after the reply has gone."""
        wanted = reply and reply.headers["x-sluicegate-request-id"]
        async with asyncio.timeout(20):
            while not (found := [event for event in self._events if wanted in (None, event.request_id)]):
                await asyncio.sleep(0.002)
        return found[-1]


@asynccontextmanager
async def running_proxy(engine, events, path, document, loopback=True):
    proxy = RunningProxy(path, events)
    proxy.load(document)
    app = Proxy(
        engine,
        lambda: proxy.policies,
        loopback=loopback,
        ready=lambda: proxy.ready,
        drain_timeout=0.1,
        quotas=Quotas(redis_url=proxy.policies.state.redis),
    )
    connector = aiohttp.TCPConnector(limit=0)
    async with serving(app) as proxy.origin, aiohttp.ClientSession(connector=connector) as proxy.http:
        proxy.url = proxy.origin + "/v1"
        yield proxy
