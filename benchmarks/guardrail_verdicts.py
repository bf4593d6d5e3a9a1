"""Whether the guardrail routes judge the dev part as the proxy does: python -m benchmarks.guardrail_verdicts

One process serves every route, so each text is scored once. What is compared is everything around that:
how a route reads a request and its answer, what it records, and what it tells its caller to do.
"""

import argparse
import asyncio
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AsyncExitStack
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
import orjson
import uvloop
from aiohttp import web

from sluicegate.core import Identity
from sluicegate.engine import Detectors, Engine
from sluicegate.events.record import Event
from sluicegate.policies.loading import PolicyLoader
from sluicegate.proxy import Proxy
from sluicegate.training.corpus import read_rows

Json = dict[str, Any]
STREAM_STEP = 20  # LiteLLM calls at every fifth chunk


class Turn(NamedTuple):
    request: Json
    answer: Json  # the assistant's message


def turns_of(row: Json) -> Iterator[Turn]:
    if "text" in row:
        said = [{"role": row["role"], "content": row["text"]}]
        yield Turn({"messages": said}, {"content": ""})
    elif "response" in row:
        yield Turn(
            {"messages": [{"role": "user", "content": row["prompt"] or "Hello"}]},
            {"content": row["response"]},
        )
    else:
        messages = [*row["messages"], None]
        for at, message in enumerate(messages[1:], 1):
            is_answer = message and message["role"] == "assistant"
            if messages[at - 1]["role"] in ("user", "tool") and (not message or message["role"] != "tool"):
                request = {"messages": messages[:at], "tools": row.get("tools") or []}
                yield Turn(request, message if is_answer else {"content": ""})


def completion(answer: Json) -> Json:
    return {"choices": [{"index": 0, "message": answer, "finish_reason": "stop"}]}


class Routes:
    """Each gives what the model would read, or None if refused, and whether its answer is stopped."""

    def __init__(self, http: aiohttp.ClientSession) -> None:
        self.origin = ""
        self._http = http
        self._answers: dict[str, Json] = {}
        self._forwarded: dict[str, list[Json]] = {}

    async def model(self, request: web.BaseRequest) -> web.Response:
        body = orjson.loads(await request.content.read())
        self._forwarded[body["user"]] = body["messages"]
        reply = orjson.dumps(completion(self._answers[body["user"]]))
        return web.Response(body=reply, content_type="application/json")

    async def proxy(self, turn: Turn, user: str) -> tuple[Any, bool]:
        self._answers[user] = turn.answer
        reply = await self._post("/v1/chat/completions", turn.request | {"user": user})
        del self._answers[user]
        return self._forwarded.pop(user, None), "choices" in reply and _withholds(reply, turn)

    async def litellm(self, turn: Turn, user: str, step: int = sys.maxsize) -> tuple[Any, bool]:
        path, messages = "/beta/litellm_basic_guardrail_api", turn.request["messages"]
        call = {"litellm_call_id": user, "request_data": {"user_api_key_end_user_id": user}}
        call |= {"additional_provider_specific_params": {"streaming_transform_mode": "incremental_diff"}}
        shown = {"structured_messages": messages, "tools": turn.request.get("tools")}
        reply = await self._post(path, call | {"input_type": "request"} | shown)
        if reply["action"] == "BLOCKED":
            return None, False
        messages, text = reply.get("structured_messages", messages), turn.answer.get("content") or ""
        showings: list[Json] = [{"texts": [text[:end]]} for end in range(step, len(text), step)]
        if text or turn.answer.get("tool_calls"):
            showings.append({"texts": [text] if text else [], "tool_calls": turn.answer.get("tool_calls")})
        for shown in showings:
            reply = await self._post(path, call | {"input_type": "response"} | shown)
            if reply["action"] == "BLOCKED":
                return messages, True
        return messages, bool(showings) and "Sluicegate stopped" in str(reply.get("texts"))

    async def litellm_stream(self, turn: Turn, user: str) -> tuple[Any, bool]:
        return await self.litellm(turn, user, STREAM_STEP)

    async def portkey(self, turn: Turn, user: str) -> tuple[Any, bool]:
        hook = {"request": {"json": turn.request | {"user": user}}}
        reply = await self._post("/v1/portkey", hook | {"eventType": "beforeRequestHook"})
        if not reply["verdict"]:
            return None, False
        hook = reply.get("transformedData", hook) | {"response": {"json": completion(turn.answer)}}
        reply = await self._post("/v1/portkey", hook | {"eventType": "afterRequestHook"})
        answer = reply.get("transformedData", hook)["response"]["json"]
        return hook["request"]["json"]["messages"], _withholds(answer, turn)

    async def check(self, turn: Turn, user: str) -> tuple[Any, bool]:
        fields = {"request": turn.request | {"user": user}, "response": completion(turn.answer)}
        reply = await self._post("/v1/check", fields)
        if reply["action"] == "block" and "response" not in reply:
            return None, False
        fields |= reply
        return fields["request"]["messages"], _withholds(fields["response"], turn)

    async def _post(self, path: str, body: Json) -> Json:
        async with self._http.post(self.origin + path, data=orjson.dumps(body)) as reply:
            assert reply.status < 500, await reply.text()
            return dict(orjson.loads(await reply.read()))


def _withholds(reply: Json, turn: Turn) -> bool:
    [choice] = reply["choices"]
    calls = [len(own.get("tool_calls") or ()) for own in (choice["message"], turn.answer)]
    return choice["finish_reason"] == "content_filter" or calls[0] < calls[1]


async def _listen(stack: AsyncExitStack, runner: web.BaseRunner) -> str:
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return f"http://127.0.0.1:{runner.addresses[0][1]}"


async def compare(rows: list[Json], names: list[str], detectors: Detectors) -> Counter[str]:
    """Counts the rows, and for each route those on which it differs from the proxy."""
    hits: defaultdict[str, set[object]] = defaultdict(set)  # by identity
    done: dict[str, int] = {}  # by user

    def record(event: Event) -> None:
        found = (own for own in event.verdict.findings if own.action != "allow")
        hits[event.identity].update((own.stage, own.filter, own.rule, own.action) for own in found)

    async def work() -> None:
        for number, row in pending:
            for name in ("proxy", *names):
                user = f"{name}-{number}"
                done[user] = hash(str([await getattr(routes, name)(turn, user) for turn in turns_of(row)]))

    engine, pending = Engine(detectors, record=record), enumerate(rows)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(engine.close)
        routes = Routes(await stack.enter_async_context(aiohttp.ClientSession()))
        upstream = await _listen(stack, web.ServerRunner(web.Server(routes.model, access_log=None)))
        patient = {"defaults": {"detector_timeout": 600}}
        policies = PolicyLoader(None, serving=True, upstream=f"{upstream}/v1", overlay=patient).load()
        proxy = Proxy(engine, lambda: policies, loopback=True, ready=lambda: True, drain_timeout=1)
        routes.origin = await _listen(stack, proxy)
        await asyncio.gather(*(work() for _ in range(8)))

    def outcome(user: str) -> tuple[int, set[object]]:
        return done[user], hits[Identity.of("default", user).hash]

    counts = Counter(dict.fromkeys(["rows", "with a hit", *names], 0))
    for number in range(len(rows)):
        expected = outcome(f"proxy-{number}")
        counts.update({"rows": 1, "with a hit": bool(expected[1])})
        for name in names:
            if (got := outcome(f"{name}-{number}")) != expected:
                counts[name] += 1
                rules = sorted(map(str, got[1] ^ expected[1]))[:3]
                print(f"  row {number}, {name}: same effect: {got[0] == expected[0]}; {rules}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--every", type=int, default=1, help="take every Nth row")
    parser.add_argument("--folders", nargs="+", default=["traces", "sessions", "prompts", "responses"])
    parser.add_argument("--routes", nargs="+", default=["litellm", "portkey", "check", "litellm_stream"])
    args = parser.parse_args()
    detectors = Detectors.load()
    encoder = detectors.answers.encoder
    encoder.logits = lru_cache(4096)(encoder.logits)  # type: ignore[method-assign]
    for folder in args.folders:
        rows = list(islice(read_rows(args.corpus, folder, "dev"), 0, None, args.every))
        print(folder, dict(uvloop.run(compare(rows, args.routes, detectors))), flush=True)


if __name__ == "__main__":
    main()
