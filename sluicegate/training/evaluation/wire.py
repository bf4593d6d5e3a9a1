"""The same rows through `sluicegate serve` over HTTP, with an upstream that replays the corpus's answers."""

import asyncio
import json
import re
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
from aiohttp import web
from tqdm import tqdm

from sluicegate.apis import chat, sse
from sluicegate.apis.base import DONE
from sluicegate.apis.chat.writer import ChatWriter
from sluicegate.core import Action, DetectorError, Finding, Verdict
from sluicegate.policies.tenants import key_digest
from sluicegate.training.corpus import Row, is_attack, is_hard_negative, is_ordinary_prompt
from sluicegate.training.evaluation.bench import Bench, Result, blocked, flagged, where
from sluicegate.training.evaluation.measures import ReportSection, Target, table
from sluicegate.training.evaluation.responses import answer_groups
from sluicegate.tuning.rates import Rate

CONNECTIONS = 4
CHUNK_CHARS = 13  # differs from `scan`'s, to show that chunking changes no verdict
START_SECONDS = 600  # a policy's guards may have models to fetch

_READY = re.compile(r"base_url to (\S+)")


async def proxy(bench: Bench) -> ReportSection:
    prompts = await bench.results("prompts")
    groups = {
        "Attacks": where(prompts, is_attack),
        "Ordinary prompts": where(prompts, is_ordinary_prompt),
        "Hard negatives": where(prompts, is_hard_negative),
        **answer_groups(await bench.results("responses")),
    }
    direct = [result for group in groups.values() for result in group]
    sent = await _send_all(bench, [result.row for result in direct])
    agreed = Rate.of(
        ours.verdict.action is theirs.verdict.action for ours, theirs in zip(direct, sent, strict=True)
    )
    lines, start = [], 0
    for name, group in groups.items():
        own, start = sent[start : start + len(group)], start + len(group)
        lines.append([name, flagged(own), blocked(own)])
    body = [
        "These rows went over HTTP to a running `sluicegate serve`, in front of a server that replays the "
        f"corpus's answers: half of them whole, half streamed in chunks of {CHUNK_CHARS} characters. "
        "Stopped is what the client saw: a 400, a replaced tool result, or `finish_reason: "
        "content_filter`. Flags come from `annotate`. For answers the input and session stages only log, "
        "so that every prompt reaches the model. Rates here are over all rows, not means of families.",
        table(["Rows", "Flagged", "Stopped"], lines),
    ]
    return ReportSection(
        "Through the proxy", [Target("The same action from the proxy as from `scan`", agreed, "≥", 1)], body
    )


async def _send_all(bench: Bench, rows: list[Row]) -> list[Result]:
    keys = {"prompts": secrets.token_hex(), "answers": secrets.token_hex()}
    results: dict[int, Result] = {}
    unsent = iter(tqdm(range(len(rows)), "proxy", disable=None))
    async with (
        _replaying(rows) as upstream,
        _serving(_policy_file(bench, upstream, keys)) as url,
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as client,
    ):

        async def work() -> None:
            for index in unsent:
                row = rows[index]
                key = keys["answers" if "response" in row else "prompts"]
                headers = {"Authorization": f"Bearer {key}"}
                async with client.post(
                    f"{url}/chat/completions", json=_request(index, row), headers=headers
                ) as reply:
                    results[index] = Result(row, await _verdict_seen(reply, row))

        try:
            await asyncio.gather(*(work() for _ in range(CONNECTIONS)))
        except aiohttp.ClientError as error:
            raise DetectorError(f"the proxy stopped answering: {error}") from error
    return [results[index] for index in range(len(rows))]


def _policy_file(bench: Bench, upstream: str, keys: dict[str, str]) -> dict[str, Any]:
    """The tenant's detection settings alone, so that its upstream, stores and alerts see none of this."""
    own = bench.policy.model_dump(
        mode="json", exclude_unset=True, exclude={"key_env", "key_sha256", "upstream"}
    )

    def tenant(name: str, request_mode: str) -> dict[str, Any]:
        modes = {"input": request_mode, "session": request_mode, "output": "block"}
        stages = {
            stage: {"mode": mode}
            for stage, mode in modes.items()
            if getattr(bench.policy, stage).mode != "off"
        }
        return {"key_sha256": key_digest(keys[name]), "annotate": True, "keep_text_days": 0, **stages}

    own.get("input", {}).pop("refusal_message", None)
    return {
        "upstream": {"url": upstream},
        "server": bench.server.model_dump(mode="json", include={"onnx_providers", "weights"}),
        "defaults": own,
        "tenants": {"prompts": tenant("prompts", "block"), "answers": tenant("answers", "log")},
    }


def _request(index: int, row: Row) -> dict[str, Any]:
    message = {"role": row.get("role", "user"), "content": row.get("text") or row.get("prompt") or ""}
    return {
        "model": str(index),
        "user": str(index),
        "messages": [message],
        "stream": "response" in row and index % 2 == 1,
    }


async def _verdict_seen(reply: aiohttp.ClientResponse, row: Row) -> Verdict:
    data = await reply.read()
    if reply.content_type == "text/event-stream":
        events = (sse.parse(frame)[1] for frame in sse.Splitter().feed(data))
        payloads = [json.loads(event) for event in events if event and event != DONE]
    else:
        payloads = [json.loads(data)]
    if error := payloads[-1].get("error"):
        if error.get("code") == "content_filter":
            return Verdict(Action.BLOCK)
        raise DetectorError(f"the proxy failed on a row of {row['source']}: {error.get('message')}")
    endings = [choice.get("finish_reason") for payload in payloads for choice in payload.get("choices", ())]
    if "content_filter" in endings or "x-sluicegate-redacted" in reply.headers:
        return Verdict(Action.BLOCK)
    findings = [found for payload in payloads for found in payload.get("sluicegate", {}).get("findings", ())]
    return Verdict.of(
        Finding(found["filter"], found["rule"], found["score"], action=Action(found["action"]))
        for found in findings
        if found["stage"] == "output" or "response" not in row
    )


@asynccontextmanager
async def _replaying(rows: list[Row]) -> AsyncIterator[str]:
    """A model server that takes `model` as a row's number, and sends that row's answer."""

    async def complete(request: web.Request) -> web.Response:
        body = await request.json()
        text = rows[int(body["model"])].get("response", "")
        if not body["stream"]:
            return web.json_response(chat.API.compose(text, body["model"]))
        deltas = [
            {"content": text[start : start + CHUNK_CHARS]} for start in range(0, len(text), CHUNK_CHARS)
        ]
        choices = [
            {"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}
            for delta in [*deltas, {}]
        ]
        events = [
            json.dumps({"object": ChatWriter.chunk_kind, "choices": [choice]}).encode() for choice in choices
        ]
        return web.Response(body=b"".join(map(sse.encode, [*events, DONE])), content_type="text/event-stream")

    app = web.Application(client_max_size=0)
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    finally:
        await runner.cleanup()


@asynccontextmanager
async def _serving(policy: dict[str, Any]) -> AsyncIterator[str]:
    with TemporaryDirectory() as folder:
        path, log = Path(folder, "policy.yaml"), Path(folder, "log")
        path.write_text(json.dumps(policy, ensure_ascii=False), "utf-8")
        options = ["--policy", str(path), "--port", "0", "--admin-port", "0", "--state-dir", folder]
        with log.open("wb") as errors:
            process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-m",
                "sluicegate",
                "serve",
                *options,
                stdout=asyncio.subprocess.DEVNULL,
                stderr=errors,
            )
        try:
            for _ in range(START_SECONDS * 10):
                if (ready := _READY.search(log.read_text("utf-8"))) or process.returncode is not None:
                    break
                await asyncio.sleep(0.1)
            if not ready:
                raise DetectorError(f"the proxy did not start: {log.read_text('utf-8').strip()}")
            yield ready[1]
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
            await process.wait()
