"""python -m benchmarks.fairness: what one key's 30 MB prompts do to another key's ordinary ones.

The bar is a delay under 250 ms at p99 and no 503, in a process that is killed if it passes 1 GB.
"""

import argparse
import asyncio
import json
import secrets
import socket
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from hashlib import sha256
from itertools import count, product
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import aiohttp
import psutil
import uvloop

from benchmarks import report
from benchmarks.load import CHAT, chat
from benchmarks.servers import Launcher, free_port

CAP_BYTES, BAR_MS, FLOOD_BYTES, CONNECTIONS = 10**9, 250, 30_000_000, 40
MESSAGE_CHARACTERS = 2000  # where the prompt is a long history
FLOODER, NEIGHBOUR = (f"sk-{secrets.token_hex(16)}" for _ in range(2))

ENGLISH = "Lock {} lifts a boat between two stretches of the canal, as water slowly fills its chamber. "
RUSSIAN = "Шлюз {} поднимает лодку между двумя участками канала, пока вода наполняет камеру. "
# One emoji makes Python keep every character of a text in four bytes.
TEXTS = {
    "ascii": (ENGLISH, ""),
    "russian": (RUSSIAN, ""),
    "escaped": (RUSSIAN, ""),
    "emoji": (ENGLISH, "🙂"),
    "history": (ENGLISH, "🙂"),
    "system": (RUSSIAN, ""),
}
# Prompts that are repeated or abandoned take little scanning, so many more of them are parsed.
HABITS = ("fresh", "repeats", "leaves")
OPENING = '{"messages": [{"content": "'
PATIENCE_SECONDS = 1.5  # of a flooder who leaves


class Flood:
    """Threads with blocking sockets, which take next to nothing from the loop that measures."""

    def __init__(self, port: int, text: str, habit: str) -> None:
        sentence, last = TEXTS[text]
        escaped = text == "escaped"
        unit = len(json.dumps(sentence.format(100_000), ensure_ascii=escaped).encode()) - 2
        prompt = "".join(map(sentence.format, range(100_000, 100_000 + FLOOD_BYTES // unit))) + last
        size = MESSAGE_CHARACTERS if text == "history" else len(prompt)
        role = "system" if text == "system" else "user"
        messages = [{"content": prompt[at : at + size], "role": role} for at in range(0, len(prompt), size)]
        messages.append({"content": "Sum it up.", "role": "user"})
        body = json.dumps({"messages": messages, "model": "bench"}, ensure_ascii=escaped).encode()
        self._rest = body.removeprefix(OPENING.encode())
        self._port, self._habit, self._serials = port, habit, count()
        self._stopped = threading.Event()
        self.statuses: Counter[str] = Counter()

    def start(self) -> None:
        for _ in range(CONNECTIONS):
            threading.Thread(target=self._send_until_stopped, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _send_until_stopped(self) -> None:
        while not self._stopped.is_set():
            serial = 0 if self._habit == "repeats" else next(self._serials)
            start = f"{OPENING}Part {serial}. "
            head = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {FLOODER}\r\n"
            head += f"Content-Length: {len(start) + len(self._rest)}\r\n\r\n"
            status = "left"
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as connection:
                connection.sendall((head + start).encode())
                connection.sendall(self._rest)
                connection.settimeout(PATIENCE_SECONDS if self._habit == "leaves" else None)
                status = connection.recv(12)[9:].decode()
            if not self._stopped.is_set():
                self.statuses[status] += 1


async def ordinary(url: str, seconds: float, statuses: Counter[int]) -> tuple[list[float], list[float]]:
    """The milliseconds that short and 7 kB prompts take. They are sent on a schedule, answered or not."""
    short: list[float] = []
    long: list[float] = []

    async def ask(sentences: int, times: list[float]) -> None:
        first = secrets.randbelow(10**6)
        body = chat(
            "".join(map(ENGLISH.format, range(first, first + sentences))) + "How many are there?"
        ).body
        started = time.perf_counter()
        status = 0  # the proxy is gone
        with suppress(aiohttp.ClientError):
            async with session.post(url + CHAT, data=body, headers={"api-key": NEIGHBOUR}) as reply:
                await reply.read()
                status = reply.status
        times.append((time.perf_counter() - started) * 1000)
        statuses[status] += 1

    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as tasks:
        for _ in range(int(seconds * 10)):
            for sentences, times in (1, short), (73, long):
                tasks.create_task(ask(sentences, times))
                await asyncio.sleep(0.05)
    return short, long


async def enforce_cap(process: psutil.Process, sizes: list[int], flood: Flood) -> None:
    while max(sizes, default=0) <= CAP_BYTES:
        sizes.append(process.memory_info().rss)
        await asyncio.sleep(0.005)
    flood.stop()
    process.kill()


async def measure(launcher: Launcher, args: argparse.Namespace, tenants: bool, text: str, habit: str) -> bool:
    digests = {name: sha256(key.encode()).hexdigest() for name, key in (("a", FLOODER), ("b", NEIGHBOUR))}
    policy = (
        {"tenants": {name: {"key_sha256": digest} for name, digest in digests.items()}} if tenants else {}
    )
    async with launcher.sluicegate(defaults={"mode": args.mode}, **policy) as server:
        flood, sizes, statuses = Flood(server.port, text, habit), [0], Counter[int]()
        cap = asyncio.create_task(enforce_cap(server.process, sizes, flood))
        quiet = await ordinary(server.url, 1, statuses)
        flood.start()
        try:
            loaded = await ordinary(server.url, args.seconds, statuses)
        finally:
            flood.stop()
            cap.cancel()
    delays = [
        quantiles(times, n=100, method="inclusive")[-1] - median(before)
        for before, times in zip(quiet, loaded, strict=True)
    ]
    cells = [f"{'Tenants' if tenants else 'Keys'}, {text}, {habit}", *(f"{delay:.0f}" for delay in delays)]
    cells += [str(dict(statuses)), f"{max(sizes) / 1e6:.0f}", str(dict(flood.statuses))]
    print(f"| {' | '.join(cells)} |", flush=True)
    return max(delays) < BAR_MS and set(statuses) == {200}


async def main(args: argparse.Namespace, launcher: Launcher) -> bool:
    titles = ("Short: p99 delay, ms", "7 kB: p99 delay, ms", "Replies", "Peak, MB", "Replies to the flood")
    print(report.header("Flood", *titles))
    port = free_port()
    async with launcher.run(port, [sys.executable, "-m", "benchmarks.sink", port]) as sink:
        launcher.upstream = sink.url
        cases = product([callers == "tenants" for callers in args.callers], args.texts, args.habits)
        return all([await measure(launcher, args, *case) for case in cases])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fairness")
    for name, choices in ("callers", ("tenants", "keys")), ("texts", tuple(TEXTS)), ("habits", HABITS):
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--mode", choices=("block", "log"), default="block")
    parser.add_argument("--seconds", type=float, default=20, help="of flooding in each case")
    with TemporaryDirectory() as scratch:
        sys.exit(not uvloop.run(main(parser.parse_args(), Launcher(Path(scratch), Path(scratch)))))
