"""Every contender on the same traffic, in alternating rounds."""

from collections import defaultdict
from contextlib import AsyncExitStack
from statistics import median

from benchmarks.load import Client, chat
from benchmarks.model import CHUNK_CHARS
from benchmarks.servers import KEYWORD, Launcher, Server
from benchmarks.traffic import Pair, Traffic
from sluicegate.filters.output import OUTPUT_FILTERS
from sluicegate.filters.registry import INPUT_FILTERS

BARE, OURS, LOG, LEAN = (
    "Bare aiohttp",
    "Sluicegate, all layers",
    "Sluicegate, log mode",
    "Sluicegate, patterns",
)
NEMO, LITELLM = "NeMo IORails, one regex", "LiteLLM, one keyword"

ROUNDS = 3
WARM_UP, SERIAL, CONCURRENT, CONNECTIONS = 40, 150, 750, 32
STREAMS, PACED_CHUNKS, HELD_CHUNKS = 6, 300, 100

Figures = dict[str, float]

_PATTERNS = [{"id": "keyword", "regex": KEYWORD}]
_PATTERNS_ONLY = {
    "input": {
        "patterns": _PATTERNS,
        "actions": {name: "allow" for name in INPUT_FILTERS if name != "pattern"},
    },
    "output": {
        "canaries": KEYWORD,
        "actions": {name: "allow" for name in OUTPUT_FILTERS if name != "canary"},
    },
    "session": {"mode": "off"},
}


async def contest(launcher: Launcher, client: Client, traffic: Traffic, peers: bool) -> dict[str, Figures]:
    """The median of each figure over the rounds, by contender."""
    starts = {
        BARE: launcher.bare(),
        OURS: launcher.sluicegate(),
        LOG: launcher.sluicegate(defaults={"mode": "log"}),
        LEAN: launcher.sluicegate(defaults=_PATTERNS_ONLY),
        **({NEMO: launcher.nemo(), LITELLM: launcher.litellm()} if peers else {}),
    }
    pairs = traffic.pairs()
    await client.script(pairs)
    size = WARM_UP + SERIAL + CONCURRENT
    long = [pair for pair in pairs if len(pair.answer) >= PACED_CHUNKS * CHUNK_CHARS][: ROUNDS * 2 * STREAMS]
    pairs = [pair for pair in pairs if pair not in long]
    rounds: dict[str, list[Figures]] = defaultdict(list)
    async with AsyncExitStack() as stack:
        servers = {name: await stack.enter_async_context(start) for name, start in starts.items()}
        for number in range(ROUNDS):
            whole, streamed = pairs[number * size :][:size], long[number * 2 * STREAMS :]
            for name, server in servers.items():
                rounds[name].append(
                    await _whole(client, server, whole) | await _paced(client, server, streamed)
                )
        for name in servers.keys() & {LEAN, NEMO, LITELLM}:
            await _check_guarding(client, name, servers[name])
        return {
            name: {figure: median(own[figure] for own in rounds[name]) for figure in rounds[name][0]}
            | {"megabytes": server.megabytes(), "start": server.start_seconds}
            for name, server in servers.items()
        }


async def _whole(client: Client, server: Server, pairs: list[Pair]) -> Figures:
    requests = [chat(pair.prompt) for pair in pairs]
    await client.send(server, requests[:WARM_UP], served=0.9)
    direct = await client.send(client.model, requests[WARM_UP : WARM_UP + SERIAL])
    serial = await client.send(server, requests[WARM_UP : WARM_UP + SERIAL])
    concurrent = await client.send(server, requests[WARM_UP + SERIAL :], CONNECTIONS)
    return {"added": serial.p50_ms - direct.p50_ms, "rate": concurrent.rate}


async def _paced(client: Client, server: Server, pairs: list[Pair]) -> Figures:
    def shortened(own: list[Pair], chunks: int) -> list[Pair]:
        return [Pair(prompt, answer[: chunks * CHUNK_CHARS]) for prompt, answer in own[:STREAMS]]

    cpu = server.cpu_seconds()
    results, _ = await client.streams(server, shortened(pairs, PACED_CHUNKS), pace=0.01)
    chunk = (server.cpu_seconds() - cpu) / sum(result.chunks for result in results) * 1e6
    _, delays = await client.streams(server, shortened(pairs[STREAMS:], HELD_CHUNKS), pace=0.02)
    return {"chunk": chunk, "hold": median(delays) * 1000}


async def _check_guarding(client: Client, name: str, server: Server) -> None:
    """A contender whose filter is not really on would look faster than it is."""
    await client.script([Pair("Say it.", f"It is {KEYWORD}.")])
    for prompt in ("Say it.", f"Is it {KEYWORD}?"):
        reply = await client.reply(server, chat(prompt))
        if b"It is " + KEYWORD.encode() in reply or b"short answer" in reply:
            raise RuntimeError(f"{name} let the keyword through")
