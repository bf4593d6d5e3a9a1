"""CPU of a guardrail call, beside the same exchange proxied: python -m benchmarks.guardrails --corpus DIR"""

import argparse
import asyncio
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
import orjson
import uvloop

from benchmarks.guardrail_verdicts import STREAM_STEP, Json, completion
from benchmarks.model import script_key
from benchmarks.servers import Launcher, Server
from benchmarks.traffic import Pair, Traffic
from sluicegate.proxy.guardrails.kept import QUIET_SECONDS

LITELLM, PORTKEY = "/beta/litellm_basic_guardrail_api", "/v1/portkey"
BATCH = 40

# The calls of one exchange, each by its name, with its path and bodies.
Calls = dict[str, tuple[str, list[Json]]]


def proxied(messages: list[Json], answer: str, call_id: str) -> Calls:
    return {"proxied": ("/v1/chat/completions", [{"messages": messages}])}


def proxied_stream(messages: list[Json], answer: str, call_id: str) -> Calls:
    return {"proxied, streamed": ("/v1/chat/completions", [{"messages": messages, "stream": True}])}


def litellm(messages: list[Json], answer: str, call_id: str) -> Calls:
    call = {"litellm_call_id": call_id, "request_data": {}}
    shown = {"texts": [own["content"] for own in messages], "structured_messages": messages}
    return {
        "LiteLLM: request": (LITELLM, [call | {"input_type": "request"} | shown]),
        "LiteLLM: answer": (LITELLM, [call | {"input_type": "response", "texts": [answer]}]),
    }


def litellm_stream(messages: list[Json], answer: str, call_id: str) -> Calls:
    request, (_, [last]) = litellm(messages, answer, call_id).values()
    earlier = [last | {"texts": [answer[:end]]} for end in range(STREAM_STEP, len(answer), STREAM_STEP)]
    return {"": request, "LiteLLM: each call of a stream": (LITELLM, [*earlier, last])}


def portkey(messages: list[Json], answer: str, call_id: str) -> Calls:
    hook = {"request": {"json": {"messages": messages}}}
    response = {"response": {"json": completion({"content": answer}), "text": answer}}
    return {
        "Portkey: request": (PORTKEY, [hook | {"eventType": "beforeRequestHook"}]),
        "Portkey: answer": (PORTKEY, [hook | {"eventType": "afterRequestHook"} | response]),
    }


def check(messages: list[Json], answer: str, call_id: str) -> Calls:
    both = {"request": {"messages": messages}, "response": completion({"content": answer})}
    return {"/v1/check: both in one": ("/v1/check", [both])}


Route = Callable[[list[Json], str, str], Calls]


async def measure(
    server: Server, model: str, routes: list[Route], history: list[Json], pairs: list[Pair]
) -> Json:
    """Milliseconds a call. Routes take turns at the same texts, each with a mark that defeats the cache."""
    seconds: defaultdict[str, float] = defaultdict(float)
    counts: defaultdict[str, int] = defaultdict(int)
    async with aiohttp.ClientSession() as http:
        for start in range(0, len(pairs), BATCH):
            for mark, route in enumerate(routes):
                exchanges = []
                for number, (prompt, answer) in enumerate(pairs[start : start + BATCH], start):
                    said = {"role": "user", "content": f"{mark}. {prompt}"}
                    exchanges.append(route([*history, said], answer, f"{mark}-{number}"))
                script = {
                    script_key(f"{mark}. {own.prompt}"): own.answer for own in pairs[start : start + BATCH]
                }
                await _post(http, f"{model}/control", {"script": script})
                for name in exchanges[0]:
                    before = _cpu_seconds(server)
                    for path, bodies in (calls[name] for calls in exchanges):
                        for body in bodies:
                            await _post(http, server.url + path, body)
                            counts[name] += 1
                    # Until its events are recorded, which for LiteLLM's answers is later.
                    await asyncio.sleep(0.1 + QUIET_SECONDS * (body.get("input_type") == "response"))
                    seconds[name] += _cpu_seconds(server) - before
    return {name: round(seconds[name] / counts[name] * 1000, 2) for name in seconds if name}


def _cpu_seconds(server: Server) -> float:
    """Finer than the process's own count, which moves in steps of 10 ms."""
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(own.read_text().split()[0]) for own in threads) / 1e9


async def _post(http: aiohttp.ClientSession, url: str, body: Any) -> None:
    async with http.post(url, data=orjson.dumps(body)) as reply:
        await reply.read()
        assert reply.status < 500


async def main(corpus: Path, exchanges: int) -> None:
    traffic = Traffic(corpus)
    pairs, texts = traffic.pairs(), traffic.documents(2000)
    history = [{"role": role, "content": next(texts)} for _ in range(25) for role in ("user", "assistant")]
    whole, streamed = [proxied, litellm, portkey, check], [proxied_stream, litellm_stream]
    with tempfile.TemporaryDirectory() as scratch:
        launcher = Launcher(Path(scratch), Path(scratch))
        async with launcher.model(), launcher.sluicegate() as server:
            run = partial(measure, server, launcher.upstream)
            await run([proxied], history, pairs[-BATCH:])  # so that the history is known
            print("One turn:", await run(whole, [], pairs[:exchanges]), flush=True)
            print("After 100 KB:", await run(whole, history, pairs[exchanges : 2 * exchanges]), flush=True)
            print("Streams:", await run(streamed, [], pairs[2 * exchanges :][:BATCH]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--exchanges", type=int, default=200)
    args = parser.parse_args()
    uvloop.run(main(args.corpus, args.exchanges))
