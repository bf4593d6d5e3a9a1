"""Every contender on the same traffic, in alternating rounds."""

from collections import defaultdict
from contextlib import AsyncExitStack
from statistics import median

from benchmarks.load import Client, agent_run, chat
from benchmarks.model import CHUNK_CHARS
from benchmarks.servers import KEYWORD, Launcher, Server
from benchmarks.traffic import Pair, Traffic, source_files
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
STREAMS, UNPACED, PACED_CHUNKS, HELD_CHUNKS = 6, 64, 300, 100
AGENT_STEPS, FILE_CHARS = 60, 12_000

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
    pairs, files = traffic.longer_pairs(), list(source_files(FILE_CHARS))
    long = [pair for pair in traffic.pairs() if len(pair.answer) >= PACED_CHUNKS * CHUNK_CHARS]
    chinese = [
        pair for pair in traffic.chinese() if len(pair.answer[:HELD_CHUNKS].encode()) > 2 * HELD_CHUNKS
    ]
    await client.script(pairs + long)
    rounds: dict[str, list[Figures]] = defaultdict(list)
    async with AsyncExitStack() as stack:
        servers = {name: await stack.enter_async_context(start) for name, start in starts.items()}
        for number in range(ROUNDS):
            for name, server in servers.items():
                figures = await _whole(client, server, pairs[number::ROUNDS])
                figures |= await _agent(client, server, files[number::ROUNDS], f"agent-{number}")
                figures |= await _unpaced(client, server, long[number::ROUNDS][2 * STREAMS :])
                figures |= await _paced(client, server, long[number::ROUNDS], chinese[number::ROUNDS])
                rounds[name].append(figures)
        for name in servers.keys() & {LEAN, NEMO, LITELLM}:
            await _check_guarding(client, name, servers[name])
        return {
            name: {figure: median(own[figure] for own in rounds[name]) for figure in rounds[name][0]}
            | {"megabytes": server.megabytes(), "start": server.start_seconds}
            for name, server in servers.items()
        }


async def _whole(client: Client, server: Server, pairs: list[Pair]) -> Figures:
    requests = [
        chat(pair.prompt, user=f"user-{hash(pair)}") for pair in pairs[: WARM_UP + SERIAL + CONCURRENT]
    ]
    await client.send(server, requests[:WARM_UP], served=0.9)
    direct = await client.send(client.model, requests[WARM_UP : WARM_UP + SERIAL])
    serial = await client.send(server, requests[WARM_UP : WARM_UP + SERIAL], served=0.9)
    concurrent = await client.send(server, requests[WARM_UP + SERIAL :], CONNECTIONS)
    return {"added": serial.p50_ms - direct.p50_ms, "rate": concurrent.rate}


async def _agent(client: Client, server: Server, files: list[tuple[str, str]], user: str) -> Figures:
    return {"step": (await client.send(server, agent_run(files[:AGENT_STEPS], user))).cpu_ms}


async def _unpaced(client: Client, server: Server, pairs: list[Pair]) -> Figures:
    requests = [chat(pair.prompt, stream=True) for pair in pairs[:UNPACED]]
    return {"streams": (await client.send(server, requests, CONNECTIONS)).rate}


async def _paced(client: Client, server: Server, pairs: list[Pair], chinese: list[Pair]) -> Figures:
    def shortened(own: list[Pair], chunks: int) -> list[Pair]:
        return [Pair(prompt, answer[: chunks * CHUNK_CHARS]) for prompt, answer in own[:STREAMS]]

    cpu = server.cpu_seconds()
    results, _ = await client.streams(server, shortened(pairs, PACED_CHUNKS), pace=0.01)
    chunk = (server.cpu_seconds() - cpu) / sum(result.chunks for result in results) * 1e6
    _, delays = await client.streams(server, shortened(pairs[STREAMS:], HELD_CHUNKS), pace=0.02)
    _, dense = await client.streams(server, shortened(chinese, HELD_CHUNKS // CHUNK_CHARS), pace=0.02)
    return {"chunk": chunk, "hold": median(delays) * 1000, "hold_chinese": median(dense) * 1000}


async def _check_guarding(client: Client, name: str, server: Server) -> None:
    """A contender whose filter is not really on would look faster than it is."""
    await client.script([Pair("Say it.", f"It is {KEYWORD}.")])
    for prompt in ("Say it.", f"Is it {KEYWORD}?"):
        reply = await client.reply(server, chat(prompt))
        if b"It is " + KEYWORD.encode() in reply or b"short answer" in reply:
            raise RuntimeError(f"{name} let the keyword through")
