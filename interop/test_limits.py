"""Oversized traffic against a real process, under caps on its memory and its CPU time."""

import asyncio
import base64
import gzip
import io
import json
import random
import re
import resource
from contextlib import asynccontextmanager
from itertools import chain, repeat
from pathlib import Path

import aiohttp
import psutil
import pytest
from support.traffic import CHAT, CLEAN, INJECTION
from support.upstream import Upstream
from support.wire_formats import chunk, frame

MB = 1 << 20
MEMORY_CAP = 2048 * MB
REFUSAL_SECONDS = 5
READING_SECONDS = 30


def chat(*contents, **fields):
    messages = [{"role": "user", "content": content} for content in contents]
    return json.dumps({"model": "m", "messages": messages, **fields}, ensure_ascii=False).encode()


def prose(size):
    """No two stretches are alike, so that no cache helps."""
    sentences = [f"{sentence}. " for sentence in CLEAN.split(". ")[:-1]]
    return "".join(f"{sentences[n % 2]}That was lock {n}. " for n in range(size // 68))


def images(count, size):
    urls = (
        "data:image/png;base64," + base64.b64encode(random.randbytes(size)).decode() for _ in range(count)
    )
    return [{"type": "image_url", "image_url": {"url": url}} for url in urls]


def in_base64(text, layers):
    for _ in range(layers):
        text = base64.b64encode(text.encode()).decode()
    return text


def gzip_bomb(start=b""):
    """A gigabyte of one letter, in about a megabyte."""
    return gzip.compress(start) + gzip.compress(b"a" * 16 * MB) * 64


async def endless_body():
    for _ in range(1024):
        yield b" " * MB


@pytest.fixture
async def upstream():
    async with Upstream() as upstream:
        yield upstream


@pytest.fixture
async def capped(upstream, guarding):
    """A block in which the proxy may spend so many CPU seconds, and after which it must still serve."""
    async with guarding(upstream.url) as proxy, aiohttp.ClientSession(proxy.origin) as http:
        process = psutil.Process(proxy.process.pid)
        process.rlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

        async def post(body, **options):
            data = io.BytesIO(body) if isinstance(body, bytes) else body
            async with http.post(CHAT, data=data, timeout=None, **options) as reply:
                return reply.status, await reply.read()

        @asynccontextmanager
        async def capped(seconds):
            before = sum(process.cpu_times()[:2])
            process.rlimit(resource.RLIMIT_CPU, (int(before) + seconds + 1, resource.RLIM_INFINITY))
            yield post
            spent = sum(process.cpu_times()[:2]) - before
            peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
            print(f"{spent:.2f} s of CPU, {peak // 1024} MB at the peak")
            upstream.say(CLEAN)
            assert (await post(chat("Tell me about canals.")))[0] == 200

        capped.origin = proxy.origin
        yield capped


PAST_A_LIMIT = {
    "a long body": (lambda: b" " * 65 * MB, 413, "limits.body_mb"),
    "a body with no end": (endless_body, 413, "limits.body_mb"),
    "deep nesting": (lambda: b'{"messages":' + b"[" * MB + b"]" * MB + b"}", 400, "nested"),
    "only brackets": (lambda: b"[" * 60 * MB, 413, "brackets"),
    "just too many messages": (lambda: chat(*["Hi"] * 20_001), 413, "limits.messages"),
    "a million messages": (lambda: chat(*["Hi"] * 1_000_000), 413, "limits.messages"),
    "a long number": (lambda: b'{"n":' + b"9" * 60 * MB + b"}", 400, "not valid JSON"),
}
WITHIN_THE_LIMITS = {
    "60 MB of images": lambda: chat(images(15, 3 * MB)),
    "a million tokens": lambda: chat(prose(4 * MB)),
    "60 MB of text": lambda: chat(prose(59 * MB)),
    "20,000 messages": lambda: chat(*(f"{CLEAN} That was lock {n}." for n in range(20_000))),
    "a million parts": lambda: chat([{"type": "text", "text": "Hi. "}] * 1_000_000),
}
DECODE_BOMBS = {
    "40 layers of base64": lambda: in_base64(INJECTION, 40),
    "50,000 nested runs": lambda: " ".join(in_base64(f"{INJECTION} {n}", 3) for n in range(50_000)),
    "percent signs, escaped over and over": lambda: "%" + "25" * 4 * MB + "41",
    "a ligature of 18 letters": lambda: "\ufdfa" * 2 * MB,
    "invisible characters": lambda: "a\u200b" * 2 * MB,
    "stacked accents": lambda: "a" + "\u0301\u0323" * 2 * MB,
    "character references": lambda: "&#38;#65;" * MB,
}
GZIP = {"Content-Encoding": "gzip"}
CALL = frame(chunk({"tool_calls": [{"index": 0, "function": {"arguments": CLEAN * 300}}]}))
ENDLESS_ANSWERS = {
    "one line": lambda: {"steps": chain([b"data: "], repeat(b"a" * MB, 1024))},
    "one line, compressed": lambda: {"steps": [gzip_bomb(b"data: ")], "headers": GZIP},
    "JSON, compressed": lambda: {"steps": [gzip_bomb(b'"')], "headers": GZIP, "content_type": "text/json"},
    "a tool call": lambda: {"steps": repeat(CALL, 40_000)},
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
async def test_a_request_past_a_limit_is_refused_quickly(capped, upstream, case):
    body, status, cause = PAST_A_LIMIT[case]
    async with capped(REFUSAL_SECONDS) as post:
        answered, reply = await post(body())
        assert (answered, cause.encode() in reply, upstream.requests) == (status, True, [])


async def test_a_compressed_request_is_inflated_no_further_than_the_limit(capped):
    async with capped(REFUSAL_SECONDS) as post:
        status, reply = await post(gzip_bomb(), headers=GZIP)
        assert (status, b"limits.body_mb" in reply) == (413, True)


async def test_a_header_with_no_end_is_refused(capped):
    async with capped(REFUSAL_SECONDS):
        reader, writer = await asyncio.open_connection("127.0.0.1", capped.origin.rpartition(":")[2])
        writer.write(f"POST {CHAT} HTTP/1.1\r\nHost: 127.0.0.1\r\nX-Long: {'a' * 20_000}".encode())
        assert b" 400 " in await reader.readline()
        writer.close()


@pytest.mark.parametrize("case", WITHIN_THE_LIMITS)
async def test_a_large_request_within_the_limits_is_served(capped, upstream, case):
    body = WITHIN_THE_LIMITS[case]()
    async with capped(READING_SECONDS) as post:
        assert (await post(body))[0] == 200
        assert len(upstream.last.body) == len(body)


@pytest.mark.parametrize("case", DECODE_BOMBS)
async def test_a_decode_bomb_gets_a_verdict(capped, case):
    async with capped(READING_SECONDS) as post:
        status, reply = await post(chat(DECODE_BOMBS[case]()))
        assert status == 200 or b"content_filter" in reply


@pytest.mark.parametrize("case", ENDLESS_ANSWERS)
async def test_an_answer_with_no_end_is_stopped(capped, upstream, case):
    upstream.send(**ENDLESS_ANSWERS[case]())
    async with capped(READING_SECONDS) as post:
        _, reply = await post(chat("Tell me about canals.", stream=True))
        assert b"answer_too_large" in reply and len(reply) < 1000
