import gzip
import json
import random
import zlib

import pytest
from support.traffic import CHAT, INJECTION, LOG, body, error_of
from support.wire_formats import PATHS

from sluicegate.proxy.compression import inflated, zstd

COMPRESSORS = [
    ("gzip", gzip.compress),
    ("zstd", zstd.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
]
each_encoding = pytest.mark.parametrize(("encoding", "compress"), COMPRESSORS)


def send(proxy, encoding, data, path=CHAT):
    return proxy.request("POST", path, data=data, headers={"Content-Encoding": encoding})


@each_encoding
@pytest.mark.parametrize("api", PATHS)
async def test_the_upstream_gets_what_was_checked(encoding, compress, api, proxy, upstream):
    clean, attack = (json.dumps(body(api, prompt)).encode() for prompt in ("Say hello.", INJECTION))
    assert (await send(proxy, encoding, compress(clean), PATHS[api])).status == 200
    assert (upstream.last.body, upstream.last.headers.get("Content-Encoding")) == (clean, None)
    assert error_of(await send(proxy, encoding, compress(attack), PATHS[api]))["code"] == "content_filter"


@each_encoding
def test_long_and_joined_frames_inflate_whole(encoding, compress):
    first, second = random.Random(0).randbytes(100_000) + b"a" * 1_000_000, b"b" * (1 << 18)
    assert b"".join(inflated(encoding, compress(first) + compress(second))) == first + second


@each_encoding
async def test_the_size_limit_is_on_the_inflated_body(encoding, compress, serve, upstream):
    proxy = await serve(LOG | {"limits": {"body_mb": 1}})
    assert (await send(proxy, encoding, compress(b" " * 3_000_000))).status == 413
    assert not upstream.requests


@each_encoding
async def test_a_broken_body_is_a_clear_400(encoding, compress, proxy, upstream):
    whole = compress(json.dumps(body()).encode())
    for data in whole[:-3], whole + b"\xff\xff", b"\xffplain":
        reply = await send(proxy, encoding, data)
        assert (reply.status, encoding in error_of(reply)["message"]) == (400, True)
    assert (await send(proxy, "br", whole)).status == 415
    assert not upstream.requests


async def test_log_mode_reads_a_body_and_sends_it_as_it_came(serve, upstream):
    proxy = await serve(LOG)
    sent = gzip.compress(json.dumps(body(prompt=INJECTION)).encode())
    reply = await send(proxy, "gzip", sent)
    assert (upstream.last.body, upstream.last.headers["Content-Encoding"]) == (sent, "gzip")
    assert (await proxy.event(reply)).verdict.action == "block"
