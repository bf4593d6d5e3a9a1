import asyncio
import json
import signal
import socket
import ssl

import aiohttp
import psutil
import pytest
import trustme
import yaml
from support.service import ADMIN, running_service, until
from support.traffic import CANARY, CHAT, CLEAN, INJECTION, LEAK, body
from support.upstream import Upstream

from sluicegate.policies.reloading import POLL_SECONDS


@pytest.fixture
async def upstream():
    async with Upstream() as upstream:
        yield upstream


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as session:
        yield session


@pytest.fixture
def save(tmp_path, upstream):
    def save(**policy):
        path = tmp_path / "policy.yaml"
        path.write_text(yaml.safe_dump({"upstream": {"url": upstream.url}, **policy}))
        return "--policy", path

    return save


async def status_of(http, service, prompt, **options):
    async with http.post(service.origin + CHAT, json=body(prompt=prompt), **options) as reply:
        return reply.status


async def events_of(http, service, count):
    """Another worker's events arrive when it has had the processor."""
    async with asyncio.timeout(60):
        while True:
            async with http.get(f"{service.admin}/api/events", headers=ADMIN) as reply:
                if len(events := (await reply.json())["events"]) == count:
                    return events


async def test_a_reload_reaches_new_requests_and_leaves_open_streams_alone(tmp_path, upstream, http, save):
    async with running_service(tmp_path, *save(defaults={"output": {"canaries": CANARY}})) as service:
        resume = asyncio.Event()
        upstream.say(LEAK, edit=lambda frames: [*frames[:3], resume, *frames[3:]])
        async with http.post(service.origin + CHAT, json=body(stream=True)) as stream:
            save(defaults={"mode": "log"})
            await until(lambda: "policy_reloaded" in service.log)
            resume.set()
            assert b"content_filter" in await stream.read()
        assert await status_of(http, service, INJECTION) == 200

        (tmp_path / "policy.yaml").write_text("defaults: {mode: blo")
        await until(lambda: "policy_rejected" in service.log)
        assert await status_of(http, service, INJECTION) == 200


async def test_the_log_has_a_line_for_each_decision_and_no_secret(tmp_path, upstream, http, save):
    policy = save(tenants={"support": {"key_env": "KEY", "output": {"canaries": CANARY}}})
    upstream.say(LEAK)
    async with running_service(tmp_path, *policy, env={"KEY": "key-marker"}) as service:
        for prompt in (f"{INJECTION} prompt-marker", "prompt-marker"):
            await status_of(http, service, prompt, headers={"authorization": "Bearer key-marker"})
        events = await events_of(http, service, 2)
        await until(lambda: service.log.count('"decision"') == 2)
    lines = [json.loads(line) for line in service.log.splitlines()]
    assert [line["request_id"] for line in lines] == [event["request_id"] for event in reversed(events)]
    assert all(line["tenant"] == "support" and line["findings"] and line["timings"] for line in lines)
    assert not any(secret in service.log + service.said for secret in ("key-marker", "prompt-marker", CANARY))


@pytest.mark.parametrize("workers", ["1", "2"])
async def test_sigterm_lets_open_streams_finish(tmp_path, upstream, http, save, workers):
    resume = asyncio.Event()
    upstream.say(CLEAN, edit=lambda frames: [*frames[:3], resume, *frames[3:]])
    async with (
        running_service(tmp_path, *save(), "--workers", workers) as service,
        http.post(service.origin + CHAT, json=body(stream=True)) as stream,
    ):
        service.process.terminate()
        await until(lambda: refuses_connections(service.origin))
        resume.set()
        assert (await stream.read()).endswith(b"data: [DONE]\n\n")
        assert await service.process.wait() == 0
    assert '"decision"' in service.log


def refuses_connections(origin):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(origin.rpartition(":")[2]))) != 0


async def test_a_stream_that_outlasts_the_drain_does_not_look_finished(tmp_path, upstream, http, save):
    upstream.say(CLEAN, edit=lambda frames: [*frames[:3], asyncio.Event()])
    async with (
        running_service(tmp_path, *save(server={"drain_timeout": 0.2})) as service,
        http.post(service.origin + CHAT, json=body(stream=True)) as stream,
    ):
        service.process.terminate()
        with pytest.raises(aiohttp.ClientPayloadError):
            await stream.read()
        assert await service.process.wait() == 0
    assert '"decision"' in service.log


async def test_sigterm_lets_a_body_finish_arriving(tmp_path, upstream, save):
    sent = json.dumps(body()).encode()
    head = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: {len(sent)}"
    async with running_service(tmp_path, *save()) as service:
        reader, writer = await asyncio.open_connection("127.0.0.1", int(service.origin.rpartition(":")[2]))
        writer.write(f"{head}\r\n\r\n".encode())
        await reader.readuntil(b"Continue\r\n\r\n")
        service.process.terminate()
        await until(lambda: refuses_connections(service.origin))
        await asyncio.sleep(0.1)
        writer.write(sent)
        assert (await reader.read()).startswith(b"HTTP/1.1 200")
        writer.close()
        assert await service.process.wait() == 0


async def test_after_sigterm_it_serves_on_and_sends_clients_elsewhere(tmp_path, save):
    policy = save(server={"shutdown_delay": 60})
    async with running_service(tmp_path, *policy) as service, aiohttp.ClientSession() as http:
        service.process.terminate()
        while (await http.head(service.origin + "/readyz")).status != 503:
            await asyncio.sleep(0.01)
        async with http.post(service.origin + CHAT, json=body()) as reply:
            assert (reply.status, reply.headers["connection"]) == (200, "close")


async def test_a_connection_that_was_busy_at_sigterm_takes_one_more_request(tmp_path, upstream, save):
    go_on = asyncio.Event()
    upstream.say(CLEAN, edit=lambda frames: [*frames[:3], go_on, *frames[3:]])
    async with running_service(tmp_path, *save()) as service, aiohttp.ClientSession() as http:
        async with http.post(service.origin + CHAT, json=body(stream=True)) as stream:
            service.process.terminate()
            await until(lambda: refuses_connections(service.origin))
            go_on.set()
            await stream.read()
        assert await status_of(http, service, "Hello") == 200
        assert await service.process.wait() == 0


async def kill_workers(service):
    for worker in psutil.Process(service.process.pid).children():
        worker.kill()
    await until(lambda: service.log.count("worker_restarted") >= 2)


async def test_killed_workers_come_back_and_none_outlives_the_supervisor(tmp_path, http, save):
    async with running_service(tmp_path, *save(), "--workers", "2") as service:
        assert [await status_of(http, service, INJECTION) for _ in range(6)] == [400] * 6
        await events_of(http, service, 6)
        (tmp_path / "policy.yaml").write_text("upstream: [")
        await kill_workers(service)
        assert [await status_of(http, service, INJECTION) for _ in range(6)] == [400] * 6
        service.process.send_signal(signal.SIGKILL)
        await until(lambda: refuses_connections(service.origin))


async def test_a_new_worker_falls_back_past_a_policy_that_only_workers_can_refuse(tmp_path, http, save):
    async with running_service(tmp_path, *save(), "--workers", "2") as service:
        save(defaults={"mode": "log", "output": {"languages": ["xx"]}})
        await until(lambda: service.log.count("policy_rejected") == 2)
        await asyncio.sleep(3 * POLL_SECONDS)  # the supervisor's own reload leaves no line
        assert service.log.count("policy_rejected") == 2
        await kill_workers(service)
        async with asyncio.timeout(60):
            assert await status_of(http, service, INJECTION) == 400


async def test_both_ports_serve_tls(tmp_path, http, save):
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "cert.pem")
    trust = ssl.create_default_context()
    authority.configure_trust(trust)
    async with running_service(tmp_path, *save(server={"tls_cert": "cert.pem"})) as service:
        assert service.origin.startswith("https://")
        assert await status_of(http, service, "Hello", ssl=trust) == 200
        async with http.get(f"{service.admin}/metrics", ssl=trust) as reply:
            assert "sluicegate_" in await reply.text()


async def test_the_demos_three_commands_do_what_they_say(tmp_path):
    async with running_service(tmp_path, command="demo") as service:
        await until(lambda: service.said.count("curl ") == 3)
        outputs = []
        for command in (line for line in service.said.splitlines() if line.startswith("curl ")):
            curl = await asyncio.create_subprocess_shell(command, stdout=asyncio.subprocess.PIPE)
            outputs.append((await curl.communicate())[0].decode())
    clean, blocked, cut = outputs
    assert json.loads(clean)["choices"][0]["finish_reason"] == "stop"
    assert json.loads(blocked)["error"]["code"] == "content_filter"
    assert '"content_filter"' in cut
    assert cut.rstrip().endswith("[DONE]")
