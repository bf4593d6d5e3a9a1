"""Runs LiteLLM or Portkey with `sluicegate serve` and a scripted model, in a namespace with loopback only.

A gateway is slow to start, so one process serves many requests. It takes each as a line of JSON.
"""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import asdict, dataclass
from importlib.metadata import distributions
from pathlib import Path

import aiohttp
import yaml
from packaging.requirements import Requirement
from support.service import running_service
from support.upstream import Upstream

from interop.programs import CHECKOUT, OFFLINE, bare_environment, run
from sluicegate.proxy.guardrails.kept import QUIET_SECONDS

LITELLM = "litellm==1.114.3"
LITELLM_HOME = CHECKOUT / ".venv-litellm"
PORTKEY = CHECKOUT / "interop" / "node_modules" / "@portkey-ai" / "gateway" / "build" / "start-server.js"
KEY = "made-up-key"
START_SECONDS = 300


@dataclass
class GatewayReply:
    status: int
    text: str
    prompts: list  # the bodies that reached the model
    events: list  # Sluicegate's, if they were waited for


def recipe(page, language, containing):
    """A code block of the manual, so that what is run is what users copy."""
    blocks = re.findall(rf"(?s)```{language}\n(.*?)```", (CHECKOUT / "docs" / "guides" / page).read_text())
    [block] = [own for own in blocks if containing in own]
    return yaml.safe_load(block)


def install_litellm():
    """In an environment of its own, without its commercial add-on and its database's migrations."""
    if (LITELLM_HOME / "installed").exists():
        return
    run(sys.executable, "-m", "venv", LITELLM_HOME)
    run(*(pip := [LITELLM_HOME / "bin" / "pip", "install", "--no-compile"]), LITELLM)
    [own] = distributions(name="litellm", path=list(map(str, LITELLM_HOME.glob("lib/*/site-packages"))))
    needed = [
        re.sub(r";.*", "", str(need))
        for need in map(Requirement, own.requires)
        if need.marker and need.marker.evaluate({"extra": "proxy"})
    ]
    run(
        *pip,
        *(name for name in needed if not name.startswith(("litellm-enterprise", "litellm-proxy-extras"))),
    )
    (LITELLM_HOME / "installed").touch()


@contextmanager
def running_gateway(name):
    """Gives `ask(path, body, policy=..., ...)`, whose arguments are those of `_Stack.ask`."""
    with tempfile.TemporaryDirectory() as home:
        env = bare_environment(home)
        command, pipe = [*OFFLINE, sys.executable, "-m", __name__, name], subprocess.PIPE
        with subprocess.Popen(command, cwd=home, env=env, stdin=pipe, stdout=pipe, text=True) as process:

            def ask(path, body, **options):
                print(json.dumps({"path": path, "body": body, **options}), file=process.stdin, flush=True)
                return GatewayReply(**json.loads(process.stdout.readline()))

            yield ask


def _litellm(model_url):
    [streaming] = recipe("gateways.md", "yaml", "incremental_diff")["guardrails"]
    own = streaming["litellm_params"] | {"default_on": False}
    whole = {name: value for name, value in own.items() if "incremental_diff" not in str(value)}
    variants = {
        "streaming": own,
        "buffering": whole | recipe("gateways.md", "yaml", "streaming_buffer_until_moderated"),
        "failing-open": own | {"unreachable_fallback": "fail_open"},
    }
    config = {
        "model_list": [
            {"model_name": "m", "litellm_params": {"model": "openai/m", "api_base": model_url}},
            {"model_name": "claude", "litellm_params": {"model": "anthropic/m", "api_base": model_url[:-3]}},
            *recipe("recipes.md", "yaml", "model_list")["model_list"],
        ],
        "guardrails": [{"guardrail_name": name, "litellm_params": own} for name, own in variants.items()],
        "general_settings": {"master_key": f"sk-{KEY}"},
    }
    Path("litellm.yaml").write_text(yaml.safe_dump(config))
    env = dict.fromkeys(["SLUICEGATE_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"], KEY)
    command = [LITELLM_HOME / "bin" / "litellm", "--config", "litellm.yaml", "--host", "127.0.0.1"]
    return (
        command,
        env | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"},
        4000,
        {"Authorization": f"Bearer sk-{KEY}"},
    )


def _portkey(model_url):
    config = recipe("gateways.md", "json", "webhook") | {"custom_host": model_url, "api_key": KEY}
    headers = {"x-portkey-config": json.dumps(config).replace("SLUICEGATE_KEY", KEY)}
    return ["node", PORTKEY, "--headless"], {}, 8787, headers


@asynccontextmanager
async def _started(command, env, port):
    process = await asyncio.create_subprocess_exec(
        *command, env=os.environ | env, stdin=subprocess.DEVNULL, stdout=sys.stderr, start_new_session=True
    )
    try:
        async with asyncio.timeout(START_SECONDS):
            while not await _listens(port):
                assert process.returncode is None, "the gateway did not start"
                await asyncio.sleep(0.2)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def _listens(port):
    with suppress(OSError):
        (await asyncio.open_connection("127.0.0.1", port))[1].close()
        return True
    return False


class _Stack:
    def __init__(self, model, http, port, headers):
        self.sluicegate = AsyncExitStack()
        self._model, self._http, self._port, self._headers = model, http, port, headers
        self._policy = self._service = None

    async def ask(self, path, body, policy, answer=None, events=False, port=None, headers=None):
        """With no `policy`, Sluicegate is down. The model gives `answer`, or else echoes the prompt."""
        await self._follow(policy)
        self._model.requests.clear()
        self._model.say(**answer or {"content": lambda asked: asked["messages"][-1]["content"]})
        logged, url = len(self._service.log) if policy else 0, f"http://127.0.0.1:{port or self._port}{path}"
        async with self._http.post(url, json=body, headers=self._headers | (headers or {})) as reply:
            text = await reply.text()
        await asyncio.sleep(QUIET_SECONDS + 1 if events else 0)
        lines = map(json.loads, self._service.log[logged:].splitlines()) if events else ()
        prompts = [request.json for request in self._model.requests]
        return GatewayReply(reply.status, text, prompts, [own for own in lines if own["event"] == "decision"])

    async def _follow(self, policy):
        if policy != self._policy:
            await self.sluicegate.aclose()
            self._policy, folder = policy, Path(tempfile.mkdtemp())
            if policy:
                (path := folder / "policy.yaml").write_text(
                    json.dumps(policy).replace("MODEL", self._model.url)
                )
                service = running_service(folder, "--policy", path, "--port", "8080", env={"KEY": KEY})
                self._service = await self.sluicegate.enter_async_context(service)


async def _main(name):
    assert not Path("/proc/net/route").read_text().splitlines()[1:], "run this through `running_gateway`"
    async with Upstream() as model, aiohttp.ClientSession() as http:
        command, env, port, headers = {"litellm": _litellm, "portkey": _portkey}[name](model.url)
        stack = _Stack(model, http, port, headers)
        async with _started(command, env, port), stack.sluicegate:
            while line := await asyncio.to_thread(sys.stdin.readline):
                print(json.dumps(asdict(await stack.ask(**json.loads(line)))), flush=True)


if __name__ == "__main__":
    asyncio.run(_main(sys.argv[1]))
