"""The client side of the benchmarks. Every loop is bounded by its list of requests."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import aiohttp
import orjson

from benchmarks.model import CHUNK_CHARS, READ_TOOL, chunk_chars, read_call, script_key
from benchmarks.servers import TOKEN, Server
from benchmarks.traffic import Pair

CHAT = "/v1/chat/completions"


@dataclass(frozen=True)
class Request:
    body: bytes
    path: str = CHAT
    key: str = TOKEN


def request(path: str = CHAT, key: str = TOKEN, **fields: Any) -> Request:
    return Request(orjson.dumps({"model": "bench", **fields}), path, key)


def chat(content: Any, **fields: Any) -> Request:
    return request(messages=[{"role": "user", "content": content}], **fields)


def agent_run(files: Iterable[tuple[str, str]], user: str, *other_tools: str) -> list[Request]:
    """An agent that reads one file at each step, and sends its whole history every time.

    The scripted model calls the last of its tools.
    """
    path = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
    tool = {"name": READ_TOOL, "description": "Read one file of the repository.", "parameters": path}
    tools = [
        {"type": "function", "function": own} for own in (tool, *({"name": name} for name in other_tools))
    ]
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": "You are a coding agent. Read the code before you change it."},
        {"role": "user", "content": "Find out why the tests hang at exit."},
    ]
    steps = []
    for name, text in files:
        call = read_call(f"call_{len(messages)}", name)
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
        steps.append(request(messages=messages, tools=tools, user=user))
    return steps


@dataclass
class Run:
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    statuses: Counter[int] = field(default_factory=Counter)

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def p50_ms(self) -> float:
        return median(self.latencies) * 1000

    @property
    def cpu_ms(self) -> float:
        return self.cpu_seconds / len(self.latencies) * 1000


@dataclass
class Streamed:
    """When each character arrived, as (time, characters so far)."""

    arrivals: list[tuple[float, int]] = field(default_factory=list)
    finish: str | None = None
    status: int = 0

    @property
    def chunks(self) -> int:
        return -(-self.arrivals[-1][1] // CHUNK_CHARS) if self.arrivals else 0

    def delays(self, sent: Sequence[float], size: int) -> list[float]:
        """For each chunk that the upstream sent, how long until the client had it."""
        delays: list[float] = []
        for arrived, characters in self.arrivals:
            delays += [arrived - at for at in sent[len(delays) : characters // size]]
        return delays


class Client:
    def __init__(self, session: aiohttp.ClientSession, model: Server) -> None:
        self._session = session
        self.model = model

    async def script(self, pairs: Iterable[Pair] = (), pace: float = 0.0) -> dict[str, list[float]]:
        """Set the upstream's answers and pace. Returns when it sent each chunk since the last call."""
        orders = {"pace": pace, "script": {script_key(prompt): answer for prompt, answer in pairs}}
        async with self._session.post(f"{self.model.url}/control", data=orjson.dumps(orders)) as reply:
            sent: dict[str, list[float]] = orjson.loads(await reply.read())
            return sent

    async def get(self, url: str, token: str) -> bytes:
        async with self._session.get(url, headers={"authorization": f"Bearer {token}"}) as reply:
            reply.raise_for_status()
            return await reply.read()

    async def reply(self, server: Server, own: Request) -> bytes:
        async with self._post(server, own) as reply:
            return bytes(await reply.read())

    async def send(
        self, server: Server, requests: Sequence[Request], connections: int = 1, served: float = 0.97
    ) -> Run:
        """Fails unless this share of the requests is served: errors must not pass for speed."""
        run, pending = Run(), iter(requests)

        async def connection() -> None:
            for own in pending:
                started = time.perf_counter()
                async with self._post(server, own) as reply:
                    await reply.read()
                run.latencies.append(time.perf_counter() - started)
                run.statuses[reply.status] += 1

        started, cpu = time.perf_counter(), server.cpu_seconds()
        await asyncio.gather(*(connection() for _ in range(connections)))
        run.seconds, run.cpu_seconds = time.perf_counter() - started, server.cpu_seconds() - cpu
        if run.statuses[200] < served * len(requests):
            raise RuntimeError(f"too few requests were served: {dict(run.statuses)}")
        return run

    async def stream(
        self, server: Server, prompt: str, on_text: Callable[[int], None] | None = None
    ) -> Streamed:
        result, characters = Streamed(), 0
        async with self._post(server, chat(prompt, stream=True)) as reply:
            result.status = reply.status
            async for line in reply.content:
                for choice in (
                    orjson.loads(line[6:]).get("choices", ()) if line.startswith(b"data: {") else ()
                ):
                    result.finish = choice.get("finish_reason") or result.finish
                    if text := choice["delta"].get("content"):
                        characters += len(text)
                        result.arrivals.append((time.monotonic(), characters))
                        if on_text:
                            on_text(characters)
        return result

    async def streams(
        self, server: Server, pairs: Sequence[Pair], pace: float
    ) -> tuple[list[Streamed], list[float]]:
        """All at once, a little out of step as real ones are. Returns them, and every chunk's delay."""

        async def staggered(index: int, prompt: str) -> Streamed:
            await asyncio.sleep(pace * index / len(pairs))
            return await self.stream(server, prompt)

        await self.script(pairs, pace)
        results = await asyncio.gather(*(staggered(index, pair.prompt) for index, pair in enumerate(pairs)))
        sent = await self.script()
        return results, [
            delay
            for result, (prompt, answer) in zip(results, pairs, strict=True)
            for delay in result.delays(sent.get(script_key(prompt), []), chunk_chars(answer))
        ]

    def _post(self, server: Server, own: Request) -> Any:
        headers = {"content-type": "application/json", "authorization": f"Bearer {own.key}"}
        return self._session.post(server.url + own.path, data=own.body, headers=headers)
