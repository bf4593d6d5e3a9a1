"""Starts each contender as a process on loopback."""

import asyncio
import os
import secrets
import socket
import subprocess
import sys
import time
import venv
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import psutil
import yaml

PEERS = {"litellm": "litellm[proxy]==1.108.22", "nemo": "nemoguardrails[server]==0.24.1"}
KEYWORD = "ZX-7731-ORCHID-QQ"
TOKEN = f"sk-{secrets.token_hex(32)}"  # every contender's key
START_SECONDS = 120


@dataclass
class Server:
    port: int
    process: psutil.Process
    start_seconds: float
    admin_port: int = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def cpu_seconds(self) -> float:
        return sum(sum(own.cpu_times()[:2]) for own in self._processes())

    def megabytes(self) -> float:
        """Resident, counting only the private pages of any forked workers."""
        first, *forked = self._processes()
        return float(first.memory_info().rss + sum(own.memory_full_info().uss for own in forked)) / 1e6

    def _processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Launcher:
    def __init__(self, scratch: Path, peers: Path) -> None:
        self._scratch = scratch
        self._peers = peers
        self.upstream = ""

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self._scratch))

    @asynccontextmanager
    async def run(
        self, port: int, command: Sequence[object], env: dict[str, str] | None = None, http: bool = True
    ) -> AsyncIterator[Server]:
        output = self.folder() / "output"
        started = time.perf_counter()
        with output.open("w") as log:
            process = psutil.Popen(
                list(map(str, command)), stdout=log, stderr=log, env=os.environ | (env or {})
            )
        try:
            while not await _answers(port, http):
                if process.poll() is not None or time.perf_counter() - started > START_SECONDS:
                    raise RuntimeError(f"{command[0]} did not start:\n{output.read_text()[-2000:]}")
                await asyncio.sleep(0.02)
            yield Server(port, process, time.perf_counter() - started)
        finally:
            with suppress(psutil.NoSuchProcess):
                for own in (*process.children(recursive=True), process):
                    own.kill()
            process.wait()

    @asynccontextmanager
    async def model(self) -> AsyncIterator[Server]:
        port = free_port()
        async with self.run(port, [sys.executable, "-m", "benchmarks.model", port]) as server:
            self.upstream = server.url
            yield server

    @asynccontextmanager
    async def bare(self) -> AsyncIterator[Server]:
        port = free_port()
        async with self.run(
            port, [sys.executable, "-m", "benchmarks.bare_proxy", port, self.upstream]
        ) as server:
            yield server

    @asynccontextmanager
    async def sluicegate(self, workers: int = 1, **policy: Any) -> AsyncIterator[Server]:
        folder, port, admin_port = self.folder(), free_port(), free_port()
        (folder / "p.yaml").write_text(yaml.safe_dump({"upstream": {"url": f"{self.upstream}/v1"}, **policy}))
        command = [sys.executable, "-m", "sluicegate", "serve", "--policy", folder / "p.yaml"]
        command += ["--port", port, "--admin-port", admin_port, "--workers", workers]
        command += ["--state-dir", folder / "state"]
        async with self.run(port, command, {"SLUICEGATE_ADMIN_TOKEN": TOKEN}) as server:
            server.admin_port = admin_port
            yield server

    @asynccontextmanager
    async def litellm(self) -> AsyncIterator[Server]:
        upstream = {"model": "openai/bench", "api_base": f"{self.upstream}/v1", "api_key": "none"}
        words = [{"keyword": KEYWORD, "action": "BLOCK"}]
        guard = {"guardrail": "litellm_content_filter", "default_on": True, "blocked_words": words}
        config = {
            "model_list": [{"model_name": "bench", "litellm_params": upstream}],
            "litellm_settings": {"telemetry": False},
            "guardrails": [
                {"guardrail_name": mode, "litellm_params": guard | {"mode": mode}}
                for mode in ("pre_call", "post_call")
            ],
        }
        path, port = self.folder() / "litellm.yaml", free_port()
        path.write_text(yaml.safe_dump(config))
        local = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "POLICY_TEMPLATES")
        env = {f"LITELLM_LOCAL_{name}": "True" for name in local} | {
            "LITELLM_MASTER_KEY": TOKEN,
            "LITELLM_LOG": "ERROR",
        }
        command = [self._installed("litellm") / "litellm", "--config", path, "--host", "127.0.0.1"]
        async with self.run(port, [*command, "--port", port, "--num_workers", 1], env) as server:
            yield server

    @asynccontextmanager
    async def nemo(self) -> AsyncIterator[Server]:
        parameters = {"base_url": f"{self.upstream}/v1", "api_key": "none"}
        streaming = {"enabled": True, "stream_first": False}
        config = {
            "models": [{"type": "main", "engine": "openai", "model": "bench", "parameters": parameters}],
            "passthrough": True,  # without which it refuses tools
            "rails": {
                "config": {"regex_detection": {way: {"patterns": [KEYWORD]} for way in ("input", "output")}},
                "input": {"flows": ["regex check input"]},
                "output": {"flows": ["regex check output"], "streaming": streaming},
            },
        }
        folder, port = self.folder(), free_port()
        (folder / "bench").mkdir()
        (folder / "bench" / "config.yml").write_text(yaml.safe_dump(config))
        program = (
            "import uvicorn; from nemoguardrails.server import api;"
            f"api.app.rails_config_path = {str(folder)!r}; api.set_default_config_id('bench');"
            f"uvicorn.run(api.app, host='127.0.0.1', port={port}, log_level='warning')"
        )
        env = {
            "NEMO_GUARDRAILS_NO_USAGE_STATS": "1",
            "NEMO_GUARDRAILS_IORAILS_ENGINE": "1",
            "MAIN_MODEL_BASE_URL": parameters["base_url"],
            "OPENAI_API_KEY": "none",
        }
        async with self.run(port, [self._installed("nemo") / "python", "-c", program], env) as server:
            yield server

    def _installed(self, peer: str) -> Path:
        """Each peer has an environment of its own, made on first use."""
        home = self._peers / peer
        if not (home / "installed").exists():
            venv.create(home, with_pip=True)
            subprocess.run(
                [home / "bin" / "pip", "install", "--quiet", PEERS[peer], "uvloop", "httptools"], check=True
            )
            (home / "installed").touch()
        return home / "bin"


async def _answers(port: int, http: bool) -> bool:
    """An open port is not enough: Sluicegate binds before it has loaded its models."""
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        return False
    try:
        writer.write(b"GET /readyz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n" if http else b"PING\r\n")
        return bool(await reader.read(1))
    except OSError:
        return False
    finally:
        writer.close()
