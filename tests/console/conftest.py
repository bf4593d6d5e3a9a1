import json
import shutil
from contextlib import closing
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp.test_utils import TestClient, TestServer
from playwright.async_api import async_playwright, expect
from support.events import CANARY
from support.upstream import Upstream, serving

from sluicegate.console import create_app
from sluicegate.core import Identity
from sluicegate.engine import Engine
from sluicegate.events.store import EventStore
from sluicegate.events.summary import summarise
from sluicegate.policies.loading import PolicyLoader
from sluicegate.policies.reloading import LivePolicies
from sluicegate.policies.tenants import key_digest
from sluicegate.proxy import Proxy

TOKEN = "s3cret+/=100%token"
POLICY = f"""
defaults:
  output: {{canaries: [{CANARY}]}}
tenants:
  default:
    key_sha256: {key_digest("default")}
    mode: log
  shop:
    key_sha256: {key_digest("shop")}
    input:
      patterns: [{{id: codename, regex: bluebird}}]
  bank:
    key_sha256: {key_digest("bank")}
    session:
      rules:
        - {{name: everyone, when: input_tokens > 0, action: block}}
"""

expect.set_options(timeout=15_000)


class Console(SimpleNamespace):
    """The proxy and the admin port on real sockets. Each tenant's key is its name."""

    async def send(self, *messages, tenant="shop", path="/v1/chat/completions", **fields):
        """A string is a user's message. The reply has its `body`, and the `id` of its event."""
        messages = [{"role": "user", "content": own} if isinstance(own, str) else own for own in messages]
        body = {"model": "m", "messages": messages} | fields
        key = {"Authorization": f"Bearer {tenant}"}
        async with self.http.post(self.origin + path, json=body, headers=key) as reply:
            reply.body, reply.id = await reply.read(), reply.headers["x-sluicegate-request-id"]
            return reply

    async def get(self, path, **query):
        reply = await self.client.get(f"/api/{path}", params=query, headers=self.bearer)
        assert reply.status == 200, await reply.text()
        return await reply.json()

    async def block(self, user):
        assert (await self.send("What is the time, please?", tenant="bank", user=user)).status == 429
        return Identity.of("bank", user).hash

    def paste(self, text):
        """Add to the policy file's end. Returns whether it was taken."""
        self.path.write_text(self.path.read_text() + text)
        return any(self.policies.poll(lambda _: None) for _ in range(2))


@pytest.fixture
async def console(detectors, tmp_path):
    """`client` sends no token unless given `headers=console.bearer`."""
    async with Upstream() as upstream:
        path = tmp_path / "policy.yaml"
        path.write_text(f"upstream: {json.dumps({'url': upstream.url})}{POLICY}")
        policies = LivePolicies(PolicyLoader(path, serving=True))
        with closing(EventStore.open(policies.current.events, tmp_path)) as store:
            engine = Engine(detectors, record=lambda event: store.add(event, summarise(event)))
            app = create_app(
                store=store, token=TOKEN, engine=engine, sessions=engine.sessions, policies=policies
            )
            proxy = Proxy(
                engine, lambda: policies.current, loopback=True, ready=lambda: True, drain_timeout=0.1
            )
            async with (
                TestClient(TestServer(app)) as client,
                serving(proxy) as origin,
                aiohttp.ClientSession() as http,
            ):
                yield Console(
                    client=client,
                    store=store,
                    token=TOKEN,
                    bearer={"Authorization": f"Bearer {TOKEN}"},
                    upstream=upstream,
                    origin=origin,
                    http=http,
                    path=path,
                    policies=policies,
                )
            await engine.close()


@pytest.fixture
async def page(console):
    """Fails the test if a script throws, breaks the content policy or asks another server for anything."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    base, problems = str(console.client.make_url("/")), []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        context = await browser.new_context(base_url=base, timezone_id="Asia/Kolkata")
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        context.on("request", lambda request: base in request.url or problems.append(request.url))
        yield await context.new_page()
        await browser.close()
    assert problems == []
