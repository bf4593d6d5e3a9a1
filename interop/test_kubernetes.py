"""The manifests, and a rolling restart of what they run."""

import asyncio
import random
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import count

import aiohttp
import kubernetes_validate
import psycopg
import pytest
import yaml
from support.postgres import postgres  # noqa: F401
from support.redis_server import RedisServer
from support.service import running_service
from support.traffic import CHAT, CLEAN, INJECTION, body
from support.upstream import Upstream

from interop.programs import CHECKOUT, program, run

KUBERNETES = "1.34"
CLOSING_SECONDS = 20
CALLERS = 16
ENDPOINT_LAG = 1  # from a pod's SIGTERM until no new connection is sent to it


@pytest.fixture(scope="module")
def manifests():
    rendered = run(program("kubectl", "kubernetes-client"), "kustomize", CHECKOUT / "deploy" / "kubernetes")
    return list(yaml.safe_load_all(rendered))


def of_kind(manifests, kind):
    return [manifest for manifest in manifests if manifest["kind"] == kind]


def policy_in(manifests):
    return yaml.safe_load(of_kind(manifests, "ConfigMap")[0]["data"]["policies.yaml"])


def test_the_manifests_pass_the_schema(manifests):
    assert len(manifests) == 5
    for manifest in manifests:
        kubernetes_validate.validate(manifest, KUBERNETES, strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(manifests[-1] | {"spec": {"misspelt": 1}}, KUBERNETES, strict=True)


def test_the_parts_fit_each_other(manifests):
    pod, server = of_kind(manifests, "Deployment")[0]["spec"]["template"], policy_in(manifests)["server"]
    needed = server["shutdown_delay"] + server["drain_timeout"] + CLOSING_SECONDS
    assert pod["spec"]["terminationGracePeriodSeconds"] >= needed
    [budget], ports = of_kind(manifests, "PodDisruptionBudget"), pod["spec"]["containers"][0]["ports"]
    assert budget["spec"]["selector"]["matchLabels"] == pod["metadata"]["labels"]
    for service in of_kind(manifests, "Service"):
        assert service["spec"]["selector"] == pod["metadata"]["labels"]
        assert service["spec"]["ports"][0]["targetPort"] in [port["name"] for port in ports]


@asynccontextmanager
async def cluster_address(endpoints):
    """Like a Service, it picks an endpoint for each connection, which stays there. It never retries."""
    chance = random.Random(0)

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
        writer.close()

    async def connect(reader, writer):
        try:
            port = aiohttp.client.URL(chance.choice(endpoints).origin).port
            pod_reader, pod_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(copy(reader, pod_writer), copy(pod_reader, writer))
        finally:
            writer.close()

    async with await asyncio.start_server(connect, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def keep_calling(address, number, stop, outcomes):
    """One client with no retries. Half keep their connection alive. A few streams outlast the delay."""
    chance = random.Random(number)
    connector = aiohttp.TCPConnector(force_close=number % 2 == 0)
    async with aiohttp.ClientSession(
        connector=connector, headers={"authorization": "Bearer app-key"}
    ) as http:
        while not stop.is_set():
            kind = chance.choices(["whole", "stream", "long", "attack"], [50, 35, 5, 10])[0]
            asked = body(
                prompt=INJECTION if kind == "attack" else None,
                stream=kind in ("stream", "long"),
                model=kind,
                user=str(chance.random()),
            )
            ending = {"whole": '"stop"', "attack": '"content_filter"'}.get(kind, '"stop"}]}\n\ndata: [DONE]')
            try:
                async with http.post(address + CHAT, json=asked) as reply:
                    is_right = ending.replace(" ", "") in (await reply.text()).replace(" ", "")
                    outcomes["right" if is_right else f"{kind}: {reply.status}"] += 1
            except aiohttp.ClientError as error:
                outcomes[type(error).__name__] += 1
            await asyncio.sleep(chance.choice([0, 0, 0.05]))


@pytest.mark.parametrize("workers", ["1", "2"])
async def test_a_rolling_restart_under_load_fails_no_request(manifests, tmp_path, postgres, workers):  # noqa: F811
    database, outcomes, stop, numbers = postgres.new_schema(), Counter(), asyncio.Event(), count()
    async with AsyncExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path))
        upstream = await stack.enter_async_context(Upstream())
        upstream.say(lambda asked: CLEAN * (12 if asked["model"] == "long" else 1), pause=0.02)
        (tmp_path / "secrets").mkdir()
        secrets = {
            "OPENAI_API_KEY": "k",
            "APP_KEY": "app-key",
            "REDIS_URL": redis.url,
            "DATABASE_URL": database,
        }
        for name, value in secrets.items():
            (tmp_path / "secrets" / name).write_text(value)
        policy = policy_in(manifests)
        policy["upstream"]["url"] = upstream.url
        policy["server"]["shutdown_delay"] = 3
        # A place that a restart failed to give back would soon show as a 429.
        policy["defaults"] = {"limits": {"open_requests": CALLERS + 4, "requests_per_minute": 100_000}}
        (tmp_path / "policies.yaml").write_text(yaml.safe_dump(policy))

        async def new_pod():
            (folder := tmp_path / f"pod-{next(numbers)}").mkdir()
            arguments = "--policy", tmp_path / "policies.yaml", "--workers", workers
            env = {"SLUICEGATE_SECRETS_DIR": str(tmp_path / "secrets")}
            return await stack.enter_async_context(running_service(folder, *arguments, env=env))

        endpoints = [await new_pod(), await new_pod()]
        old, address = list(endpoints), await stack.enter_async_context(cluster_address(endpoints))
        started = time.monotonic()
        async with asyncio.TaskGroup() as callers:
            for number in range(CALLERS):
                callers.create_task(keep_calling(address, number, stop, outcomes))
            for pod in old:
                endpoints.append(await new_pod())
                pod.process.terminate()
                await asyncio.sleep(ENDPOINT_LAG)
                endpoints.remove(pod)
                assert await pod.process.wait() == 0
            await asyncio.sleep(2)
            stop.set()
        print(f"{dict(outcomes)} in {time.monotonic() - started:.0f} s")
        for pod in endpoints:
            pod.process.terminate()
        assert [await pod.process.wait() for pod in endpoints] == [0, 0]

    assert list(outcomes) == ["right"]
    logged = [pod.log.count('"decision"') for pod in (*old, *endpoints)]
    assert sum(logged) == outcomes["right"]
    assert all(logged[:3])
    with psycopg.connect(database) as connection:
        assert connection.execute("SELECT count(*) FROM events").fetchone() == (outcomes["right"],)
