import aiohttp
import yaml
from support.gateway_calls import LiteLlmCall, portkey_hook, said
from support.proxy_server import RunningProxy
from support.service import running_service
from support.traffic import CLEAN, body
from support.wire_formats import Script, whole

from sluicegate.core import Conversation, Message, Role
from sluicegate.proxy.guardrails.kept import KeptRequest, KeptRequests


def request_of(size):
    return KeptRequest(Conversation([Message(Role.USER, "a" * size)]))


async def test_a_busy_tenant_loses_its_own_requests_and_the_answered_first():
    kept = KeptRequests(100_000)
    kept.put("quiet", "old", request_of(20_000))
    kept.put("busy", "waiting", request_of(20_000))
    for name in "abcdefgh":
        kept.put("busy", name, request_of(20_000), is_answered=True)
    kept.put("quiet", "huge", request_of(60_000))
    assert kept.take("quiet", "old") and kept.take("busy", "waiting") and not kept.take("quiet", "huge")
    assert sum(bool(kept.take("busy", name)) for name in "abcdefgh") == 2


async def test_an_answer_finds_its_request_whichever_worker_gets_it(tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text(yaml.safe_dump({"defaults": {"output": {"inject_canary": True}}}))
    proxy = RunningProxy(path, [])
    async with (
        running_service(tmp_path, "--policy", path, "--workers", "2") as service,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as proxy.http,
    ):
        proxy.origin = service.origin
        assert "guardrail service only" in service.said
        for _ in range(12):
            call = LiteLlmCall(proxy)
            note = (await call.request(said("Hello")))["structured_messages"][0]["content"]
            history, reply = await call.stream(f"{CLEAN}{note}", step=60)
            assert reply["action"] == "BLOCKED" and note[-17:-14] not in history[-1]
            sent = (await portkey_hook(proxy, body()))["transformedData"]["request"]["json"]
            planted = sent["messages"][0]["content"].split()[-1]
            assert not (await portkey_hook(proxy, sent, whole("chat", Script(planted), {})))["verdict"]
    assert "not kept" not in service.log
