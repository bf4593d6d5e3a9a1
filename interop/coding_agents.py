"""Runs Claude Code, Codex or opencode before `sluicegate serve` and a scripted model.

Each conversation is a process of its own, in a network namespace with loopback only. It has a scratch
home, made-up keys, and none of the caller's environment.
"""

import asyncio
import base64
import json
import os
import re
import signal
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from subprocess import DEVNULL, PIPE
from urllib.parse import urlsplit

import yaml
from support.service import running_service
from support.upstream import serving

from interop.programs import CHECKOUT, OFFLINE, bare_environment, run
from interop.scripted_model import ScriptedAnswer, ScriptedModel

INSTALLED = CHECKOUT / "interop" / "node_modules" / ".bin"
KEY = "made-up-key"
IDLE_SECONDS = 10  # the shortest time-out that Claude Code accepts
TURN_SECONDS = 300
LOG_SECONDS = 0.5  # the proxy writes its log in batches
PLAN = "/plan "  # before a prompt, it asks for the agent's plan mode
DENIED = "mkdir"  # a command that each agent's own settings forbid


@dataclass
class AgentTurn:
    shown: str  # to the user: answers, notices and errors
    succeeded: bool
    requests: list  # to the API's route, each as "METHOD STATUS" and any content encoding
    prompts: list  # the bodies that reached the model, one for each generation
    files: list  # in the working folder afterwards
    events: list  # the proxy's log, one for each request


def converse(agent, *turns, policy, instructions=None):
    """Each turn is a prompt, followed by the model's answers. With no policy there is no proxy either."""
    plan = [agent, policy, instructions, [[prompt, list(map(asdict, answers))] for prompt, *answers in turns]]
    with tempfile.TemporaryDirectory() as home:
        env = bare_environment(home)
        printed = run(*OFFLINE, sys.executable, "-m", __name__, json.dumps(plan), cwd=home, env=env)
    return [AgentTurn(**turn) for turn in json.loads(printed)]


class ClaudeCode:
    instruction_file = "CLAUDE.md"

    def __init__(self, origin, _model_origin):
        self.env = {
            "ANTHROPIC_BASE_URL": origin,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS": str(IDLE_SECONDS * 1000),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def command(self, prompt, resume):
        output = ["--output-format", "stream-json", "--verbose"]
        tools = ["--allowedTools", "Bash", "--disallowedTools", f"Bash({DENIED} *)"]
        tools += ["--permission-mode", "plan" if prompt.startswith(PLAN) else "default"]
        prompt = prompt.removeprefix(PLAN)
        return [INSTALLED / "claude", "--print", prompt, *output, *tools, *(["--continue"] if resume else [])]

    def shown(self, event):
        if event["type"] == "assistant":
            return "".join(block.get("text", "") for block in event["message"]["content"])
        return event.get("content")


class Codex:
    """With an API key, and the proxy as a provider of its own."""

    instruction_file = "AGENTS.md"

    def __init__(self, origin, model_origin):
        self.home = Path.home() / ".codex"
        (self.home / "rules").mkdir(parents=True)
        (self.home / "rules/default.rules").write_text(
            f'prefix_rule(pattern=["{DENIED}"], decision="forbidden")'
        )
        self.env = {"PROXY_KEY": KEY}
        self.settings = {
            "analytics.enabled": False,
            "approval_policy": "never",
            "check_for_update_on_startup": False,
            "features.plugins": False,
            "feedback.enabled": False,
            # Its own sandbox cannot start in every container, and the commands are ours.
            "sandbox_mode": "danger-full-access",
        } | self.provider(origin, model_origin)

    def provider(self, origin, _model_origin):
        return {
            "model_provider": "proxy",
            "model_providers.proxy.name": "proxy",
            "model_providers.proxy.base_url": f"{origin}/v1",
            "model_providers.proxy.env_key": "PROXY_KEY",
            "model_providers.proxy.stream_idle_timeout_ms": IDLE_SECONDS * 1000,
        }

    def command(self, prompt, resume):
        settings = [f"--config={key}={json.dumps(value)}" for key, value in self.settings.items()]
        if prompt.startswith(PLAN):
            server = [INSTALLED / "codex", "app-server", *settings]
            return [
                sys.executable,
                Path(__file__).with_name("codex_plan.py"),
                prompt.removeprefix(PLAN),
                *server,
            ]
        task = ["resume", "--last", prompt] if resume else [prompt]
        return [INSTALLED / "codex", "exec", "--json", "--skip-git-repo-check", *settings, *task]

    def shown(self, event):
        item = event.get("item", event)
        return item.get("text") or item.get("message")


class SignedInCodex(Codex):
    """With an account and the built-in provider, where it tries a WebSocket first and compresses bodies."""

    def provider(self, origin, model_origin):
        empty = base64.urlsafe_b64encode(b"{ }").decode()
        tokens = dict.fromkeys(["access_token", "refresh_token", "account_id"], KEY)
        tokens["id_token"] = f"{empty}.{empty}.{empty}"
        account = {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        (self.home / "auth.json").write_text(json.dumps(account))
        return {"openai_base_url": f"{origin}/v1", "chatgpt_base_url": f"{model_origin}/account"}


class OpenCode:
    instruction_file = "AGENTS.md"

    def __init__(self, origin, _model_origin):
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{origin}/v1", "apiKey": KEY},
            "models": {"claude-scripted": {"limit": {"context": 200_000, "output": 8000}}},
        }
        settings = {
            "provider": {"proxy": provider},
            "model": "proxy/claude-scripted",
            "permission": {"bash": {"*": "allow", f"{DENIED} *": "deny"}, "external_directory": "allow"},
            "share": "disabled",
            "snapshot": False,
        }
        switches = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH")
        self.env = {f"OPENCODE_DISABLE_{name}": "true" for name in switches}
        self.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
        self.env["npm_config_offline"] = "true"  # or each start waits for its plugin package

    def command(self, prompt, resume):
        # With a title given, it does not ask the model for one.
        options = ["--continue"] if resume else ["--title", "Work"]
        options += ["--agent", "plan" if prompt.startswith(PLAN) else "build"]
        return [INSTALLED / "opencode", "run", "--format", "json", *options, prompt.removeprefix(PLAN)]

    def shown(self, event):
        return event.get("part", {}).get("text") or str(event.get("error", ""))


AGENTS = {"claude-code": ClaudeCode, "opencode": OpenCode, "codex": Codex, "codex-signed-in": SignedInCodex}


class Wiretap:
    """Relays TCP unchanged and keeps a copy, since a refused request never reaches the model."""

    def __init__(self, origin):
        self._port = urlsplit(origin).port
        self._connections = []

    @asynccontextmanager
    async def listening(self):
        async with await asyncio.start_server(self._relay, "127.0.0.1", 0) as server:
            yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def _relay(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        sent, received = bytearray(), bytearray()
        self._connections.append((sent, received))
        await asyncio.gather(_copy(from_client, to_server, sent), _copy(from_server, to_client, received))

    def take_requests(self):
        requests = []
        for sent, received in self._connections:
            heads = re.findall(r"(?s)(GET|HEAD|POST) (\S+) HTTP/1\.1\r(.*?)\r\n\r\n", sent.decode("latin-1"))
            statuses = re.findall(r"HTTP/1\.1 (\d{3}) ", received.decode("latin-1"))
            for (method, target, headers), status in zip(heads, [*statuses, "unanswered"], strict=False):
                if urlsplit(target).path in ("/v1/messages", "/v1/responses"):
                    encoding = re.findall(r"(?i)\ncontent-encoding: (\w+)", headers)
                    requests.append(" ".join([method, status, *encoding]))
        self._connections.clear()
        return requests


async def _copy(reader, writer, record):
    with suppress(ConnectionError):
        while data := await reader.read(1 << 16):
            record += data
            writer.write(data)
    writer.close()


async def _run_turn(agent, prompt, resume, folder):
    process = await asyncio.create_subprocess_exec(
        *agent.command(prompt, resume),
        cwd=folder,
        env={name: os.environ[name] for name in ("HOME", "TMPDIR", "PATH")} | agent.env,
        stdin=DEVNULL,
        stdout=PIPE,
        start_new_session=True,
    )
    try:
        printed, _ = await asyncio.wait_for(process.communicate(), TURN_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert printed, "the agent did not start"
    texts = (agent.shown(json.loads(line)) for line in printed.splitlines())
    return "\n".join(filter(None, texts)), process.returncode == 0


async def _main(name, policy, instructions, turns):
    # Some kernels put idle tunnel devices in every namespace, so look at routes and not at devices.
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "run this through `converse`, which leaves only loopback"
    home, model, done = Path.home(), ScriptedModel(), []
    folder = home / "project"
    folder.mkdir()
    if instructions:
        (folder / AGENTS[name].instruction_file).write_text(instructions)
    async with AsyncExitStack() as stack:
        origin = model_origin = await stack.enter_async_context(serving(model.app))
        service, logged = None, 0
        if policy is not None:
            path = home / "policy.yaml"
            path.write_text(yaml.safe_dump({"upstream": {"url": f"{origin}/v1"}, "defaults": policy}))
            service = await stack.enter_async_context(running_service(home, "--policy", path))
            origin = service.origin
        tap = Wiretap(origin)
        agent = AGENTS[name](await stack.enter_async_context(tap.listening()), model_origin)
        for prompt, answers in turns:
            model.answers, model.prompts = [ScriptedAnswer(**answer) for answer in answers], []
            shown, succeeded = await _run_turn(agent, prompt, bool(done), folder)
            files = sorted(path.name for path in folder.iterdir())
            await asyncio.sleep(LOG_SECONDS)
            events = [json.loads(line) for line in service.log.splitlines()[logged:]] if service else []
            logged += len(events)
            done.append(AgentTurn(shown, succeeded, tap.take_requests(), model.prompts, files, events))
    print(json.dumps(list(map(asdict, done))))


if __name__ == "__main__":
    asyncio.run(_main(*json.loads(sys.argv[1])))
