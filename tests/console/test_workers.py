"""The console in front of two workers, Redis and PostgreSQL."""

import aiohttp
import psycopg
import yaml
from support.service import ADMIN, running_service
from support.traffic import CHAT, INJECTION
from support.upstream import Upstream

from sluicegate.core import Identity

ANN, BOB = ({"tenant": "default", "identity": Identity.of("default", name).hash} for name in ("ann", "bob"))
RULES = [{"name": "prober", "when": "input_classifier_hits >= 1", "action": "block"}]
TURNS = 16  # each on a new connection, so that both workers get some


async def test_counts_unblocking_and_erasing(tmp_path, postgres, redis_server):
    url, fresh = postgres.new_schema(), aiohttp.TCPConnector(force_close=True)
    async with Upstream() as upstream, aiohttp.ClientSession(connector=fresh) as http:
        policy = {
            "upstream": {"url": upstream.url},
            "state": {"redis_url": redis_server.url},
            "events": {"database_url": url},
            "defaults": {"session": {"rules": RULES}},
        }
        (tmp_path / "policy.yaml").write_text(yaml.safe_dump(policy))
        async with running_service(
            tmp_path, "--policy", tmp_path / "policy.yaml", "--workers", "2"
        ) as service:

            async def statuses(user, *texts, times=TURNS):
                messages = [
                    {"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)
                ]
                body = {"model": "m", "user": user, "messages": messages}
                return {(await http.post(service.origin + CHAT, json=body)).status for _ in range(times)}

            async def admin(method, path, **query):
                async with http.request(
                    method, f"{service.admin}/api/{path}", params=query, headers=ADMIN
                ) as reply:
                    assert reply.status == 200, await reply.text()
                    return await reply.json()

            async def settled(count):
                """Each worker writes in its own time."""
                for _ in range(100):
                    if len((await admin("GET", "events"))["events"]) == count:
                        return
                raise AssertionError("the events never came")

            assert await statuses("bob", INJECTION, "No.", "And canals?") == {200}
            assert await statuses("ann", INJECTION, times=1) == {429}
            await settled(TURNS + 1)
            assert await statuses("ann", "Hello there") == {429}
            [person] = (await admin("GET", "people"))["people"]
            assert (person["identity"], person["sanctions"][0]["rule"]) == (ANN["identity"], "prober")

            await admin("DELETE", "identity/block", **ANN)
            assert await statuses("ann", "Hello there") == {200}
            assert (await admin("GET", "people"))["people"] == []
            await settled(3 * TURNS + 1)
            [counts] = (await admin("GET", "traffic"))["tenants"]
            for outcome, count in {
                "removed": 1,
                "repeat": TURNS - 1,
                "blocked": TURNS + 1,
                "clean": TURNS,
            }.items():
                assert (
                    counts[outcome] == count == len((await admin("GET", "events", outcome=outcome))["events"])
                )

            assert await admin("DELETE", "identity", **ANN) == {"erased": 2 * TURNS + 1}
            assert {own["identity"] for own in (await admin("GET", "events"))["events"]} == {BOB["identity"]}
            assert await admin("DELETE", "identity", **BOB) == {"erased": TURNS}
            assert not redis_server.client.keys("*:identity:*") + redis_server.client.keys("*:conversation:*")
            with psycopg.connect(url) as database:
                for table in ("events", "transcripts", "texts", "text_words"):
                    assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
            assert (await admin("GET", "traffic"))["tenants"] == [counts]
