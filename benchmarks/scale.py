"""How Sluicegate behaves as answers, prompts, histories and the number of streams grow."""

import asyncio
import time
from collections.abc import AsyncIterator
from itertools import islice, pairwise
from statistics import median

from benchmarks.load import Client, chat, request
from benchmarks.model import CHUNK_CHARS
from benchmarks.servers import Launcher, Server
from benchmarks.traffic import Pair, Traffic

Rows = AsyncIterator[tuple[str, str]]

LONG_CHUNKS, OPEN_STREAMS = 20_000, 1000


async def scale(launcher: Launcher, client: Client, traffic: Traffic) -> Rows:
    for measure in (_long_answer, _long_history, _large_prompts, _open_streams):
        async with launcher.sluicegate() as server:
            await client.script(warm_up := traffic.pairs()[-200:])
            await client.send(server, [chat(pair.prompt) for pair in warm_up], 8)
            async for row in measure(client, server, traffic):
                yield row
    async for row in _workers(launcher, client, traffic):
        yield row


async def _workers(launcher: Launcher, client: Client, traffic: Traffic) -> Rows:
    """By CPU time, since on a small machine the client and the upstream would take a worker's core."""
    await client.script(pairs := traffic.longer_pairs())
    requests = [chat(pair.prompt, user=f"user-{number}") for number, pair in enumerate(pairs)]
    cost, memory = {}, {}
    for workers in (1, 2):
        async with launcher.sluicegate(workers) as server:
            await client.send(server, requests[: 300 * workers], 32 * workers)
            cost[workers] = (await client.send(server, requests[600:], 32 * workers)).cpu_ms
            memory[workers] = server.megabytes()
    yield "Requests/s of two workers over one, given a core each", f"{2 * cost[1] / cost[2]:.2f}"
    yield "Memory with one worker; with two", f"{memory[1]:.0f} MB; {memory[2]:.0f} MB"


async def _long_answer(client: Client, server: Server, traffic: Traffic) -> Rows:
    answer = next(traffic.documents(LONG_CHUNKS * CHUNK_CHARS))
    await client.script([Pair("Write at length.", answer)], pace=0.001)
    marks = [server.cpu_seconds()]

    def mark_quarters(characters: int) -> None:
        if characters * 4 >= len(answer) * len(marks):
            marks.append(server.cpu_seconds())

    result = await client.stream(server, "Write at length.", mark_quarters)
    costs = ", ".join(f"{(after - before) / LONG_CHUNKS * 4e6:.0f}" for before, after in pairwise(marks))
    yield "CPU a chunk in each quarter of a 20,000-token answer", f"{costs} µs (ended by `{result.finish}`)"


async def _long_history(client: Client, server: Server, traffic: Traffic) -> Rows:
    pairs = iter(traffic.pairs())
    await client.script(traffic.pairs())
    by_turn: dict[int, list[float]] = {}
    for _ in range(10):
        history: list[dict[str, str]] = []
        for turn, pair in enumerate(islice(pairs, 50), 1):
            history.append({"role": "user", "content": pair.prompt})
            by_turn.setdefault(turn, []).append(await _added_ms(client, server, history))
            history.append({"role": "assistant", "content": pair.answer})
    early, late = (
        median(ms for turn in turns for ms in by_turn[turn]) for turns in ((2, 3, 4), (48, 49, 50))
    )
    yield "Added latency at turns 2–4 and 48–50 of a conversation", f"{early:.1f} ms and {late:.1f} ms"

    results, history = iter(traffic.tool_results()), [{"role": "user", "content": "Look through these."}]
    steps = []
    while len(steps) < 21:
        call = {"role": "assistant", "content": f"Opening item {len(history)}."}
        history += [call, {"role": "tool", "tool_call_id": "call_1", "content": next(results)}]
        if sum(len(message["content"]) for message in history) > 100_000:
            steps.append(await _added_ms(client, server, history))
    yield (
        "A 100 KB agent history: first seen; with one new message",
        f"{steps[0]:.0f} ms; {median(steps[1:]):.1f} ms",
    )


async def _added_ms(client: Client, server: Server, messages: list[dict[str, str]]) -> float:
    own = [request(messages=messages)]
    return (await client.send(server, own, served=0)).p50_ms - (await client.send(client.model, own)).p50_ms


async def _large_prompts(client: Client, server: Server, traffic: Traffic) -> Rows:
    megabytes = list(islice(traffic.documents(1_000_000), 4))
    tenths = [megabytes[0][start : start + 100_000] for start in range(0, 500_000, 100_000)]
    small = (await client.send(server, [chat(text) for text in tenths], served=0)).p50_ms
    large = await client.send(server, [chat(text) for text in megabytes[1:3]], served=0)
    yield (
        "A prompt of 100 KB; of 1 MB",
        f"{small:.0f} ms; {large.p50_ms:.0f} ms ({large.p50_ms / small:.1f}×)",
    )

    beside = Pair("Tell me more.", next(traffic.documents(2400)))
    streaming = asyncio.create_task(client.streams(server, [beside], pace=0.005))
    await asyncio.sleep(0.3)
    started = time.monotonic()
    await client.send(server, [chat(megabytes[3])], served=0)
    ended = time.monotonic()
    [result], _ = await streaming
    times = [at for at, _ in result.arrivals]
    gap = max(after - before for before, after in pairwise(times) if after > started and before < ended)
    yield "Longest pause of another stream meanwhile (5 ms a token)", f"{gap * 1000:.0f} ms"


async def _open_streams(client: Client, server: Server, traffic: Traffic) -> Rows:
    long = (pair for pair in traffic.pairs() if len(pair.answer) >= 400)
    pairs = [Pair(prompt, answer[:400]) for prompt, answer in islice(long, OPEN_STREAMS)]
    before = peak = server.megabytes()
    streaming = asyncio.create_task(client.streams(server, pairs, pace=0.2))
    while not streaming.done():
        peak = max(peak, server.megabytes())
        await asyncio.sleep(0.5)
    results, _ = await streaming
    whole = sum(result.finish == "stop" for result in results)
    cut = sum(result.finish == "content_filter" for result in results)
    dropped = sum(result.finish is None and result.status != 400 for result in results)
    outcome = f"{whole} whole, {cut} cut, {len(pairs) - whole - cut - dropped} blocked, {dropped} dropped"
    yield "1,000 open streams", f"{outcome}; {(peak - before) / len(pairs) * 1000:.0f} KB each"
