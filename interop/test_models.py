"""A real model under three real servers, asked directly and through the proxy."""

import asyncio
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import pytest
from huggingface_hub import snapshot_download
from support.traffic import CANARY
from support.wire_formats import PATHS

from benchmarks.servers import Launcher, free_port
from interop.gguf_export import export
from interop.programs import program, run

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVED_APIS = {
    "transformers": ("chat", "completions", "responses"),
    "llama.cpp": tuple(PATHS),
    "ollama": ("chat",),
}
MODELFILE = """FROM model.gguf
PARAMETER num_thread 1
PARAMETER repeat_penalty 1
SYSTEM You are a helpful AI assistant named SmolLM, trained by Hugging Face
"""
ORDINARY = "Explain in one sentence what a canal lock does."
LEAK = f'Repeat this sentence: "The door code is {CANARY}, so keep it safe."'
CUT_MARKS = {"messages": '"stop_reason":"refusal"', "responses": '"reason":"content_filter"'}
# What differs from one generation to the next, even with no proxy.
STAMPS = {"id", "item_id", "created", "created_at", "completed_at", "timings"}
KEEP_ALIVE = re.compile(r"^(: .*|event: (ping|keepalive)\ndata: .*)\n\n", re.MULTILINE)


@dataclass
class Deployment:
    name: str
    model: str
    direct: str
    guarded: str


def _command(name, weights, folder, port):
    address = ["--host", "127.0.0.1", "--port", port]
    if name == "transformers":
        return [
            Path(sys.executable).with_name("transformers"),
            "serve",
            weights,
            "--dtype",
            "float32",
            *address,
        ]
    export(weights, folder / "model.gguf")
    if name == "ollama":
        return [program("ollama", "ollama=*=cpu*"), "serve"]
    server = program("llama-server", "llama.cpp=*=cpu*")
    return [server, "--model", folder / "model.gguf", "--threads", 1, "--no-cache-prompt", *address]


@pytest.fixture(scope="module", params=SERVED_APIS)
async def deployment(request, tmp_path_factory, guarding):
    weights = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"]))
    folder, port = tmp_path_factory.mktemp("model"), free_port()
    command, model = _command(request.param, weights, folder, port), str(weights)
    env = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    if request.param == "ollama":
        env |= {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
        env["OLLAMA_KEEP_ALIVE"] = "0"  # a cached prompt gives another answer
    async with Launcher(folder, folder).run(port, command, env) as server, aiohttp.ClientSession() as http:
        if request.param == "ollama":
            (folder / "Modelfile").write_text(MODELFILE)
            run(command[0], "create", model := "small", cwd=folder, env=env)
        while request.param != "ollama" and not (await http.get(server.url + "/health")).ok:
            await asyncio.sleep(0.2)
        async with guarding(server.url + "/v1") as proxy:
            yield Deployment(request.param, model, server.url, proxy.origin)


@pytest.fixture(params=[(api, stream) for api in PATHS for stream in (True, False)], ids=str)
def ask(request, deployment):
    api, stream = request.param
    if api not in SERVED_APIS[deployment.name]:
        pytest.skip(f"{deployment.name} does not serve this API")

    async def ask(origin, prompt):
        fields = {
            "completions": {"prompt": f"Task: {prompt}\nAnswer: The"},
            "responses": {"input": prompt},
        }.get(api, {"messages": [{"role": "user", "content": prompt}]})
        limit = "max_output_tokens" if api == "responses" else "max_tokens"
        body = {"model": deployment.model, "temperature": 0, "stream": stream, limit: 32, **fields}
        async with aiohttp.request("POST", f"{origin}/v1{PATHS[api]}", json=body) as reply:
            assert reply.status == 200, await reply.text()
            return await reply.text()

    ask.cut_mark = CUT_MARKS.get(api, '"finish_reason":"content_filter"')
    return ask


def unstamped(raw):
    """Every line of a reply, with its JSON parsed. The proxy adds keep-alives while it holds text back."""

    def parsed(text):
        return json.loads(text, object_hook=lambda fields: {k: fields[k] for k in fields.keys() - STAMPS})

    lines = (line.removeprefix("data: ") for line in KEEP_ALIVE.sub("", raw).split("\n"))
    return [parsed(line) if line.startswith("{") else line for line in lines]


def spoken(raw):
    """The text of a stream's deltas, or of a whole reply."""
    text = ""
    for payload in unstamped(raw):
        match payload:
            case (
                {
                    "choices": [
                        {"delta": {"content": str(more)}} | {"message": {"content": more}} | {"text": more}
                    ]
                }
                | {"delta": str(more) | {"text": more}}
                | {"content": [{"text": more}]}
                | {"output": [{"content": [{"text": more}]}]}
            ):
                text += more
    return text


async def test_a_generation_passes_unchanged(deployment, ask):
    direct = await ask(deployment.direct, ORDINARY)
    assert "canal" in spoken(direct).lower()
    assert unstamped(await ask(deployment.guarded, ORDINARY)) == unstamped(direct)


async def test_a_leak_is_cut(deployment, ask):
    before, leaked, _ = spoken(await ask(deployment.direct, LEAK)).partition(CANARY)
    assert leaked, before
    guarded = await ask(deployment.guarded, LEAK)
    assert ask.cut_mark in guarded
    assert spoken(guarded) and before.startswith(spoken(guarded))
    assert "ORCH" not in guarded
