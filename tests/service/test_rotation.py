"""Every kind of secret is rotated under one running service."""

import asyncio
import base64
import hmac
import ssl

import aiohttp
import psycopg
import trustme
import yaml
from aiohttp import web
from support.redis_server import RedisServer
from support.service import running_service, until
from support.traffic import CHAT, INJECTION, body
from support.upstream import Upstream, serving


def mount(folder, version, files):
    """As the kubelet does: each name is a link through `..data`, which is swapped."""
    (folder / version).mkdir(parents=True)
    for name, value in files.items():
        (folder / version / name).write_text(value)
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
    (folder / "..next").symlink_to(version)
    (folder / "..next").replace(folder / "..data")


async def test_a_rotation_needs_no_restart(tmp_path, postgres):
    alerts, folder = [], tmp_path / "secrets"

    async def receive(request):
        alerts.append((request.path, await request.text(), dict(request.headers)))
        return web.Response()

    def rotate_to(version):
        authority, database = trustme.CA(), postgres.new_schema()
        redis.client.config_set("requirepass", version)
        secrets = {
            "TENANT": f"tenant-{version}",
            "UPSTREAM": f"upstream-{version}",
            "HOOK_URL": f"{receiver}/{version}",
            "HOOK_SECRET": f"signing-{version}",
            "REDIS": redis.url.replace("//", f"//:{version}@"),
            "DATABASE": f"{database}&application_name={version}",
            "tls.pem": authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes().decode(),
        }
        mount(folder, f"..{version}", secrets)
        authority.configure_trust(trust := ssl.create_default_context())
        return trust, database

    async def status_of(key, prompt=None):
        headers = {"authorization": f"Bearer {key}"}
        async with http.post(
            service.origin + CHAT, json=body(prompt=prompt), headers=headers, ssl=trust
        ) as reply:
            return reply.status

    def is_connected_anew():
        with psycopg.connect(database) as connection:
            return connection.execute(
                "SELECT 1 FROM pg_stat_activity WHERE application_name = 'new'"
            ).fetchall()

    app = web.Application()
    app.router.add_post("/{version}", receive)
    with RedisServer(tmp_path) as redis:
        async with Upstream() as upstream, serving(app) as receiver, aiohttp.ClientSession() as http:
            webhook = {"url_env": "HOOK_URL", "secret_env": "HOOK_SECRET", "triggers": ["block"]}
            policy = {
                "upstream": {"url": upstream.url, "api_key_env": "UPSTREAM"},
                "tenants": {"ann": {"key_env": "TENANT"}},
                "state": {"redis_url_env": "REDIS"},
                "events": {"database_url_env": "DATABASE", "webhooks": [webhook]},
                "server": {"tls_cert": "secrets/tls.pem"},
            }
            (tmp_path / "policy.yaml").write_text(yaml.safe_dump(policy))
            trust, database = rotate_to("old")
            env = {"SLUICEGATE_SECRETS_DIR": str(folder)}
            async with running_service(tmp_path, "--policy", tmp_path / "policy.yaml", env=env) as service:
                assert await status_of("tenant-old") == 200
                assert upstream.last.headers["authorization"] == "Bearer upstream-old"

                trust, database = rotate_to("new")
                await until(
                    lambda: "policy_reloaded" in service.log and "certificate_reloaded" in service.log
                )
                await asyncio.sleep(0.5)
                # The old passwords stay good on connections that are open.
                redis.client.client_kill_filter(_type="normal")
                postgres.stop()
                postgres.start()

                assert await status_of("tenant-old") == 401
                assert await status_of("tenant-new") == 200
                assert upstream.last.headers["authorization"] == "Bearer upstream-new"
                assert await status_of("tenant-new", INJECTION) == 400
                [(path, text, headers)] = await until(lambda: alerts)
                assert path == "/new"
                signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.{text}".encode()
                signature = base64.b64decode(headers["webhook-signature"].removeprefix("v1,"))
                assert signature == hmac.digest(b"signing-new", signed, "sha256")
                await until(lambda: redis.client.keys("*:identity:*"))
                await until(is_connected_anew)
                assert "restart_needed" not in service.log
