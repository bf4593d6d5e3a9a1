from contextlib import closing
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import TestClient, TestServer
from support.events import CANARY

from sluicegate.console import create_app
from sluicegate.core import Conversation, Identity, Message, Role
from sluicegate.events.store import EventStore
from sluicegate.policies.loading import PolicyLoader
from sluicegate.policies.reloading import LivePolicies

POLICY = f"""
tenants:
  default:
    mode: log
    output: {{canaries: [{CANARY}]}}
  shop:
    input:
      patterns: [{{id: codename, regex: bluebird}}]
    session:
      rules: [{{name: everyone, when: input_tokens > 0, action: block}}]
"""


@pytest.fixture
async def console(engine, tmp_path):
    """The admin port on a real socket. `client` sends no token unless given `headers=console.bearer`."""
    (tmp_path / "policy.yaml").write_text(POLICY)
    live, token = LivePolicies(PolicyLoader(tmp_path / "policy.yaml")), "s3cret+/=token"
    policies = live.current

    async def block(user):
        conversation = Conversation([Message(Role.USER, "What is the time, please?")], user=user)
        exchange = engine.begin(policies.tenant("shop"), conversation, request_id="blocked", api="chat")
        assert (await exchange.admit()).retry_after
        exchange.finish(429)
        return Identity.of("shop", user).hash

    with closing(EventStore.open(policies.events, tmp_path)) as store:
        app = create_app(store=store, token=token, engine=engine, sessions=engine.sessions, policies=live)
        async with TestClient(TestServer(app)) as client:
            bearer = {"Authorization": f"Bearer {token}"}
            yield SimpleNamespace(client=client, store=store, token=token, bearer=bearer, block=block)
