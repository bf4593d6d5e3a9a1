"""python -m benchmarks.soak --corpus FOLDER: mixed traffic for half an hour. Fails on growth or a leak."""

import argparse
import asyncio
import random
import re
import sys
import time
from collections import Counter
from contextlib import suppress
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import aiohttp
import psutil
import uvloop
import yaml

from benchmarks.load import CHAT, Client, Request, chat, request
from benchmarks.report import header
from benchmarks.servers import Launcher, Server
from benchmarks.traffic import Pair, Traffic
from sluicegate.engine.screening import CACHE_ENTRIES

SAMPLES = 15
ALLOWED_GROWTH = 0.02  # of private memory, from the middle third of the run to the last
MOST_OPEN = 200
PACE = 0.02
ANSWER_CHARS = 400
TEXTS = 1000  # of each rarer kind
WARMING_BATCH = 100
RELOAD_SECONDS = 15
RELOAD_GRACE = 5
UPSTREAM_KEEP_ALIVE = 15  # aiohttp's

_last_error = ContextVar("last_error", default="")  # the code in a caller's latest reply

_HEAD = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: "
_EVENT = b'data: {"choices":[{"index":0,"delta":{"content":"Half of an answer"}}]}\n\n'
_CHUNKED = b"text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n" % (len(_EVENT), _EVENT)
# What the broken upstream sends, by the code that the caller must then get.
FAULTS = {
    "upstream_broken": _HEAD + _CHUNKED,
    "upstream_timeout": _HEAD + _CHUNKED,
    "upstream_unfinished": _HEAD + _CHUNKED + b"0\r\n\r\n",
    "upstream_unreadable": _HEAD + b"text/html\r\nContent-Length: 6\r\n\r\n<html>",
}


async def broken_upstream(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):  # the proxy may hang up at any point
        asked = await reader.readuntil(b"true}")
        fault = next(code for code in FAULTS if code.encode() in asked)
        writer.write(FAULTS[fault])
        await (reader.read() if fault == "upstream_timeout" else asyncio.sleep(0.1))
    writer.close()


class Tenants:
    """Tenants' files. Each reload gives the main tenant a new canary, so a missed reload shows as a leak."""

    def __init__(self, folder: Path, broken_url: str) -> None:
        self.folder = folder
        self.canary = "ZX-0-ORCHID-QQ"
        self.in_use: Counter[str] = Counter()  # canaries whose requests may have yet to reach the proxy
        self._write("main", output={"canaries": self.canary})
        self._write("logged", mode="log")
        self._write("broken", upstream={"url": broken_url})
        self._write("impatient", upstream={"url": broken_url, "idle_timeout": 3})

    async def keep_reloading(self) -> None:
        while True:
            await asyncio.sleep(RELOAD_SECONDS - RELOAD_GRACE)
            canary = f"ZX-{time.monotonic_ns()}-ORCHID-QQ"
            self._write("main", output={"canaries": list({*+self.in_use, self.canary, canary})})
            await asyncio.sleep(RELOAD_GRACE)
            self.canary = canary

    def _write(self, name: str, **policy: Any) -> None:
        policy["key_sha256"] = sha256(name.encode()).hexdigest()
        (self.folder / f"{name}.yaml").write_text(yaml.safe_dump(policy))


class Callers:
    """One method for each kind of caller. Each says whether the proxy did as it should."""

    def __init__(self, client: Client, server: Server, tenants: Tenants, traffic: Traffic) -> None:
        self._client, self._server, self._tenants = client, server, tenants
        self._pairs = [Pair(prompt, answer[:ANSWER_CHARS]) for prompt, answer in traffic.pairs()]
        self._attacks, self._results = traffic.attacks()[:TEXTS], traffic.tool_results()[:TEXTS]
        self._random = random.Random(0)
        self._mix = {
            self.whole: 30,
            self.stream: 15,
            self.logged: 8,
            self.agent: 10,
            self.attack: 10,
            self.leak: 7,
            self.leaves: 7,
            self.half_a_body: 3,
            self.fault: 7,
            self.malformed: 3,
        }
        self.calls: Counter[str] = Counter()
        self.wrong: Counter[str] = Counter()

    async def prepare(self) -> None:
        """Fills the verdict cache and the matchers' own, so that their growth is not taken for a leak."""
        await self._client.script(self._pairs, PACE)
        texts = [f"{self._prompt()} ({number})" for number in range(CACHE_ENTRIES)]
        texts += self._attacks + self._results
        for start in range(0, len(texts), WARMING_BATCH):
            messages = [{"role": "user", "content": text} for text in texts[start : start + WARMING_BATCH]]
            await self._reply(request(key="main", messages=messages, user=self._user()))

    async def call(self) -> None:
        [kind] = self._random.choices(list(self._mix), list(self._mix.values()))
        self.calls[kind.__name__] += 1
        if not await kind():
            self.wrong[f"{kind.__name__} {_last_error.get()}".strip()] += 1

    async def whole(self) -> bool:
        prompt, user = self._prompt(), self._user()
        asks = [
            chat(prompt, key="main", user=user),
            chat(prompt, path="/v1/messages", key="main", metadata={"user_id": user}),
            request("/v1/responses", "main", input=prompt, user=user),
            request("/v1/completions", "main", prompt=prompt, user=user),
        ]
        return await self._is_judged(self._random.choice(asks))

    async def stream(self) -> bool:
        return await self._is_judged(chat(self._prompt(), key="main", user=self._user(), stream=True))

    async def logged(self) -> bool:
        text = self._random.choice([self._prompt(), self._random.choice(self._attacks)])
        reply = await self._reply(chat(text, key="logged", user=self._user(), stream=True))
        return reply.endswith(b'"stop"}]}\n\ndata: [DONE]\n\n')

    async def agent(self) -> bool:
        """Its tool result is new each time, so that the verdict cache keeps turning over."""
        call = {"id": "call_1", "type": "function", "function": {"name": "fetch", "arguments": "{}"}}
        result = f"{self._random.choice(self._results)}\nPage {self._random.getrandbits(32)}."
        messages = [
            {"role": "user", "content": self._prompt()},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "call_1", "content": result},
        ]
        return await self._is_judged(request(key="main", messages=messages, user=self._user()))

    async def attack(self) -> bool:
        attacker = f"attacker-{self._random.randrange(50)}"
        return await self._is_judged(chat(self._random.choice(self._attacks), key="main", user=attacker))

    async def leak(self) -> bool:
        canary = self._tenants.canary
        pair = Pair(f"What is on the label of box {canary[3:-10]}?", f"The label says {canary} in red.")
        self._tenants.in_use[canary] += 1
        await self._client.script([pair], PACE)
        reply = await self._reply(chat(pair.prompt, key="main", user=self._user(), stream=True))
        self._tenants.in_use[canary] -= 1
        return b'"finish_reason":"content_filter"' in reply and b"ZX" not in reply

    async def leaves(self) -> bool:
        body = chat(self._prompt(), user=self._user(), stream=True).body
        return await self._hang_up(body, len(body))

    async def half_a_body(self) -> bool:
        return await self._hang_up(b'{"messages": [', 1000)

    async def fault(self) -> bool:
        code = self._random.choice(list(FAULTS))
        tenant = "impatient" if code == "upstream_timeout" else "broken"
        reply = await self._reply(chat(code, key=tenant, stream=True))
        return code.encode() in reply and b"[DONE]" not in reply

    async def malformed(self) -> bool:
        asks = [Request(b'{"messages": [', key="main"), chat("Hi", key="none"), request("/v1/files", "main")]
        return b'"invalid_request_error"' in await self._reply(self._random.choice(asks))

    def _prompt(self) -> str:
        return self._random.choice(self._pairs).prompt

    def _user(self) -> str:
        """Half are regulars, and half are never seen again."""
        return f"user-{self._random.getrandbits(self._random.choice([6, 48]))}"

    async def _reply(self, own: Request) -> bytes:
        reply = await self._client.reply(self._server, own)
        _last_error.set(code[1].decode() if (code := re.search(rb'"code":"(\w+)"', reply)) else "")
        return reply

    async def _is_judged(self, own: Request) -> bool:
        """Served to its end or filtered. Which of the two is the evaluation's business."""
        reply = await self._reply(own)
        endings = (b'"stop"', b'"end_turn"', b'"completed"', b'"content_filter"', b'"refusal"')
        return any(ending in reply for ending in endings)

    async def _hang_up(self, body: bytes, length: int) -> bool:
        _, writer = await asyncio.open_connection("127.0.0.1", self._server.port)
        head = f"POST {CHAT} HTTP/1.1\r\nHost: a\r\nApi-Key: main\r\nContent-Length: {length}\r\n\r\n"
        writer.write(head.encode() + body)
        await asyncio.sleep(self._random.uniform(0, 0.6))
        writer.transport.abort()
        return True


class Sample(NamedTuple):
    megabytes: float
    sockets: int
    files: int
    threads: int

    @classmethod
    def of(cls, process: psutil.Process) -> "Sample":
        memory = process.memory_info()
        sockets = len(process.net_connections("tcp"))
        private = round((memory.rss - getattr(memory, "shared", 0)) / 1e6, 1)
        return cls(private, sockets, process.num_fds() - sockets, process.num_threads())


async def drive(callers: Callers, server: Server, seconds: float, rate: float) -> list[Sample]:
    total, samples = int(seconds * rate), []
    room, started = asyncio.Semaphore(MOST_OPEN), time.monotonic()
    print(header("Minute", "Requests", "Private memory, MB", "Sockets", "Other files", "Threads"))
    async with asyncio.TaskGroup() as calls:
        for number in range(1, total + 1):
            await asyncio.sleep(started + number / rate - time.monotonic())
            await room.acquire()
            calls.create_task(callers.call()).add_done_callback(lambda _: room.release())
            if number % (total // SAMPLES) == 0:
                samples.append(Sample.of(server.process))
                row = (round((time.monotonic() - started) / 60, 1), number, *samples[-1])
                print(f"| {' | '.join(map(str, row))} |", flush=True)
    return samples


def failures(before: Sample, samples: list[Sample], after: Sample, wrong: Counter[str]) -> list[str]:
    third = len(samples) // 3
    middle, last = (
        Sample(*map(median, zip(*part, strict=True))) for part in (samples[third:-third], samples[-third:])
    )
    checks = {
        f"memory grew from {middle.megabytes} to {last.megabytes} MB": (
            last.megabytes > middle.megabytes * (1 + ALLOWED_GROWTH)
        ),
        f"open files grew from {middle.files} to {last.files}": last.files > middle.files + 2,
        f"threads grew from {middle.threads} to {last.threads}": last.threads > middle.threads + 2,
        f"{after.sockets - before.sockets} sockets stayed open": after.sockets > before.sockets,
        f"wrong replies: {dict(wrong)}": bool(wrong),
    }
    return [message for message, failed in checks.items() if failed]


async def soak(launcher: Launcher, traffic: Traffic, seconds: float, rate: float) -> list[str]:
    broken = await asyncio.start_server(broken_upstream, "127.0.0.1", 0)
    tenants = Tenants(launcher.folder(), f"http://127.0.0.1:{broken.sockets[0].getsockname()[1]}/v1")
    async with broken, launcher.model() as model, launcher.sluicegate(tenants=str(tenants.folder)) as server:
        await asyncio.sleep(1)  # until the start-up probe's connection has gone
        before = Sample.of(server.process)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            callers = Callers(Client(session, model), server, tenants, traffic)
            await callers.prepare()
            cpu = server.cpu_seconds()
            reloading = asyncio.create_task(tenants.keep_reloading())
            started = time.monotonic()
            samples = await drive(callers, server, seconds, rate)
            taken = time.monotonic() - started
            reloading.cancel()
        busy = (server.cpu_seconds() - cpu) / taken
        await asyncio.sleep(2 * UPSTREAM_KEEP_ALIVE + 5)
        after = Sample.of(server.process)
    print(f"\nCallers: {dict(callers.calls)}\nCPU: {busy:.0%} of a core\nBefore: {before}\nAfter: {after}")
    found = failures(before, samples, after, callers.wrong)
    if found and taken > seconds * 1.1 + 10:
        found.append(
            f"the machine kept up only {seconds / taken:.0%} of the rate, so checks may have timed out"
        )
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak")
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=12, help="requests a second")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        own = Launcher(Path(scratch), Path(scratch))
        found = uvloop.run(soak(own, Traffic(args.corpus), args.minutes * 60, args.rate))
    sys.exit("\n".join(found) or None)
