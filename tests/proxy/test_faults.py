"""What happens when the upstream, the client or a detector misbehaves, and at each limit."""

import asyncio
import gzip
import json
import socket
import ssl
from io import BytesIO

import aiohttp
import pytest
import trustme
from support.traffic import CANARY, CHAT, CLEAN, LEAK, LOG, body, error_of, finishes, payloads, post, streamed
from support.upstream import DIE, HANG, Upstream
from support.wire_formats import DONE, Script, chunk, frame, stream, whole

from sluicegate.apis import chat, jsonio
from sluicegate.core import PolicyError
from sluicegate.proxy import watchdog

MB = 1 << 20
IMPATIENT = {"idle_timeout": 0.2}
FRAMES = stream("chat", Script(CLEAN), {})


def stream_error(reply):
    assert DONE.encode() not in reply.body
    assert not finishes(reply)
    return payloads(reply)[-1]["error"]["code"]


async def open_request(proxy, length, start=b""):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(proxy.origin.rpartition(":")[2]))
    writer.write(
        f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode() + start
    )
    return reader, writer


async def test_a_request_that_is_not_http_gets_our_error_and_is_not_quoted(proxy):
    reader, writer = await open_request(proxy, "0\r\nAuthorization: Bearer key-marker\x01")
    head, _, said = (await reader.read()).partition(b"\r\n\r\n")
    writer.close()
    assert (head.split()[1], json.loads(said)["error"]["code"]) == (b"400", "invalid_request")
    assert b"x-sluicegate-request-id" in head
    assert b"key-marker" not in said


@pytest.fixture
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and never listening
        yield f"http://127.0.0.1:{ours.getsockname()[1]}"


async def test_a_dead_upstream_is_a_502_that_keeps_its_address_private(serve, closed_port):
    proxy = await serve(settings={"url": closed_port})
    reply = await post(proxy)
    assert (reply.status, error_of(reply)["code"]) == (502, "upstream_unreachable")
    assert b"127.0.0.1" not in reply.body
    assert (await proxy.event(reply)).status == 502


@pytest.mark.parametrize("steps", [[HANG], ["{", HANG]], ids=["head", "body"])
async def test_a_silent_upstream_is_a_504(steps, serve, upstream):
    proxy = await serve(settings=IMPATIENT)
    upstream.send(steps, "application/json")
    assert (await post(proxy)).status == 504
    await upstream.hung_up.wait()


async def test_a_stream_that_goes_silent_ends_with_an_error(serve, upstream):
    proxy = await serve(settings=IMPATIENT)
    upstream.send([*FRAMES[:-2], HANG])
    reply = await post(proxy, stream=True)
    assert (streamed(reply), stream_error(reply)) == (CLEAN, "upstream_timeout")


async def test_a_slow_answer_has_no_total_time_limit(serve, upstream):
    proxy = await serve(settings={"idle_timeout": 0.5})
    upstream.say(CLEAN, pause=0.03)
    assert finishes(await post(proxy, stream=True)) == {0: "stop"}


async def test_held_text_is_still_scanned_when_the_upstream_dies(proxy, upstream):
    upstream.send([chunk({"content": f"It is {CANARY[:-1]}"}), chunk({"content": CANARY[-1]}), DIE])
    reply = await post(proxy, stream=True)
    assert (streamed(reply).rstrip(), finishes(reply)) == ("It is", {0: "content_filter"})


async def test_a_whole_reply_that_breaks_off_is_a_502(proxy, upstream):
    upstream.send(['{"choices": [', DIE], "application/json")
    assert error_of(await post(proxy))["code"] == "upstream_broken"


async def test_in_log_mode_a_broken_stream_breaks_for_the_client_too(serve, upstream):
    proxy = await serve(LOG)
    upstream.send([*FRAMES[:5], DIE])
    with pytest.raises(aiohttp.ClientPayloadError):
        await post(proxy, stream=True)
    assert (await proxy.event()).error == "upstream_broken"


@pytest.mark.parametrize("streaming", [True, False])
async def test_a_compressed_reply_is_decoded_and_scanned(streaming, proxy, upstream):
    said = (
        "".join(stream("chat", Script(LEAK), {}))
        if streaming
        else json.dumps(whole("chat", Script(LEAK), {}))
    )
    kind = "text/event-stream" if streaming else "application/json"
    upstream.send([gzip.compress(said.encode())], kind, headers={"Content-Encoding": "gzip"})
    reply = await post(proxy, stream=streaming)
    assert upstream.last.headers["Accept-Encoding"] == "identity"
    assert "Content-Encoding" not in reply.headers
    assert b"content_filter" in reply.body


@pytest.mark.parametrize("kind", ["text/event-stream", "application/json"])
@pytest.mark.parametrize("encoding", ["gzip", "compress"])
async def test_a_reply_that_cannot_be_decoded_never_passes(kind, encoding, proxy, upstream):
    upstream.send([b"\x1f\x9d\x90\n\nopaque\n\n"], kind, headers={"Content-Encoding": encoding})
    reply = await post(proxy)
    assert b"opaque" not in reply.body
    assert b'"error"' in reply.body


async def test_html_is_a_502_in_block_mode_and_unscanned_in_log_mode(proxy, upstream, document):
    upstream.send(["<html>Sign in</html>"], "text/html")
    assert error_of(await post(proxy))["code"] == "upstream_unreadable"
    proxy.load(document(LOG))
    reply = await post(proxy)
    assert reply.body == b"<html>Sign in</html>"
    assert (await proxy.event(reply)).unscanned


@pytest.mark.parametrize(
    ("status", "said"), [(429, b'{ "error": {"message": "Slow down"}}'), (502, b"<p>\xff</p>")]
)
async def test_the_upstreams_errors_pass_as_they_came(status, said, proxy, upstream):
    upstream.send(
        [said], "application/json", status, {"Retry-After": "7", "x-ratelimit-remaining-tokens": "0"}
    )
    reply = await post(proxy, stream=True)
    assert (reply.status, reply.body) == (status, said)
    assert (reply.headers["retry-after"], reply.headers["x-ratelimit-remaining-tokens"]) == ("7", "0")


async def test_an_error_that_quotes_the_request_loses_the_planted_canary(serve, upstream):
    proxy = await serve({"output": {"inject_canary": True}})
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    await post(proxy, messages=messages)
    upstream.send_json({"error": {"input": upstream.last.json["messages"]}}, 422)
    assert error_of(await post(proxy, messages=messages)) == {"input": messages}


async def test_a_redirect_is_neither_followed_nor_passed_on(proxy, upstream):
    upstream.send([""], "text/plain", 307, {"Location": upstream.url + "/elsewhere"})
    assert error_of(await post(proxy))["code"] == "upstream_redirect"
    assert len(upstream.requests) == 1


@pytest.mark.parametrize(
    ("limit", "step"),
    [
        ("event_mb", b"data: " + b"x" * MB),
        (
            "held_mb",
            frame(chunk({"tool_calls": [{"index": 0, "function": {"arguments": "1"}}]}) | {"p": "a" * MB}),
        ),
        ("body_mb", frame(chunk({"content": " " * (MB + 1)}))),
    ],
    ids=["endless-line", "endless-tool-call", "endless-answer"],
)
async def test_an_endless_stream_is_ended_at_its_limit(limit, step, serve, upstream, document):
    proxy = await serve({"limits": {limit: 1}})
    upstream.send([step] * 3 + [HANG])
    reply = await post(proxy, stream=True)
    assert stream_error(reply) == "answer_too_large"
    assert limit.encode() in reply.body
    await upstream.hung_up.wait()

    proxy.load(document(LOG | {"limits": {limit: 1}}))
    upstream.send([step] * 3)
    assert len((await post(proxy, stream=True)).body) == 3 * len(step)


async def test_a_compression_bomb_is_a_502(serve, upstream):
    proxy = await serve({"limits": {"body_mb": 1}})
    upstream.send(
        [gzip.compress(b" " * 20 * MB, 1)], "application/json", headers={"Content-Encoding": "gzip"}
    )
    assert error_of(await post(proxy))["code"] == "answer_too_large"


async def test_keep_alives_go_out_while_a_tool_call_is_held(proxy, upstream, monkeypatch):
    monkeypatch.setattr(watchdog, "TICK_SECONDS", 0.01)
    go_on = asyncio.Event()
    upstream.say(arguments='{"a": "b"}', edit=lambda frames: [*frames[:3], go_on, *frames[3:]])
    async with proxy.http.post(proxy.origin + CHAT, json=body(stream=True)) as reply:
        assert b"tool_calls" not in await reply.content.readuntil(b": keep-alive\n\n")
        go_on.set()
        assert b'"finish_reason": "tool_calls"' in await reply.read()


@pytest.mark.parametrize("mode", ["block", "log"])
async def test_a_client_that_stops_reading_pauses_the_upstream_and_is_dropped(mode, serve, upstream):
    proxy = await serve({"mode": mode}, settings={"idle_timeout": 0.4})
    padded = frame(chunk() | {"p": "a" * (MB // 4)})
    steps = iter([padded] * 1000)
    upstream.send(steps)
    sent = json.dumps(body(stream=True)).encode()
    _, writer = await open_request(proxy, len(sent), sent)
    await upstream.hung_up.wait()
    assert len(list(steps)) > 800
    assert (await proxy.event()).error == "client_stalled"
    writer.close()


@pytest.mark.parametrize("mode", ["block", "log"])
async def test_a_client_that_never_reads_a_long_whole_reply_is_dropped(mode, serve, upstream):
    proxy = await serve({"mode": mode}, settings={"idle_timeout": 1})
    upstream.send_json({"choices": [], "p": "a" * 16 * MB})
    sent = json.dumps(body()).encode()
    _, writer = await open_request(proxy, len(sent), sent)
    assert (await proxy.event()).error == "client_stalled"
    writer.close()
    assert len((await post(proxy)).body) > 16 * MB


async def test_log_mode_passes_a_whole_reply_on_as_it_comes(serve, upstream):
    proxy = await serve(LOG)
    go_on, said = asyncio.Event(), json.dumps(whole("chat", Script(LEAK), {}))
    upstream.send(["\n", go_on, said], "application/json", headers={"Content-Length": str(len(said) + 1)})
    async with proxy.http.post(proxy.origin + CHAT, json=body()) as reply:
        assert await reply.content.readany() == b"\n"
        go_on.set()
        assert (await reply.read(), reply.content_length) == (said.encode(), len(said) + 1)
    assert (await proxy.event(reply)).verdict.action == "block"


async def test_log_mode_keeps_an_encoding_that_it_cannot_undo(serve, upstream):
    proxy = await serve(LOG)
    upstream.send([b"\x1f\x9d\x90"], "application/json", headers={"Content-Encoding": "compress"})
    reply = await post(proxy)
    assert (reply.body, reply.headers["Content-Encoding"]) == (b"\x1f\x9d\x90", "compress")


async def test_a_client_that_waits_to_be_asked_for_its_body(proxy):
    assert (await proxy.request("POST", CHAT, json=body(), expect100=True)).status == 200


async def test_a_stream_reaches_a_client_that_knows_no_chunks(proxy, upstream):
    upstream.send(FRAMES, pause=0.001)
    async with (
        aiohttp.ClientSession(version=aiohttp.HttpVersion10) as http,
        http.post(proxy.origin + CHAT, json=body()) as reply,
    ):
        assert await reply.text() == "".join(FRAMES)


async def test_a_dripped_body_is_read_unless_it_takes_too_long(serve):
    proxy = await serve({"limits": {"body_timeout": 0.5}})
    sent = json.dumps(body()).encode()
    for rest, status in (sent[9:], b"200"), (b"", b"408"):
        reader, writer = await open_request(proxy, len(sent), sent[:9])
        await asyncio.sleep(0.01)
        writer.write(rest)
        assert status in await reader.readline()
        writer.close()


async def test_an_oversized_body_is_refused_before_it_is_sent(proxy):
    reader, writer = await open_request(proxy, 64 * MB + 1)
    assert b"413" in await reader.readline()
    writer.close()


@pytest.mark.parametrize("mode", ["block", "log"])
async def test_size_limits_refuse_in_every_mode(mode, serve, upstream):
    proxy = await serve({"mode": mode, "limits": {"body_mb": 1, "messages": 5}})

    async def chunks():
        for _ in range(3):
            yield b" " * (MB // 2)

    unsized = await proxy.request("POST", CHAT, data=chunks())
    crowded = await post(proxy, messages=[{"role": "user", "content": "Hi"}] * 6)
    assert (unsized.status, crowded.status) == (413, 413)
    assert "limits.messages" in error_of(crowded)["message"]
    assert not upstream.requests


async def test_a_body_of_countless_values_is_refused_unparsed(proxy):
    reply = await proxy.request("POST", CHAT, data=BytesIO(b"[" * (jsonio.MAX_VALUES + 1)))
    assert reply.status == 413


async def test_an_inline_image_of_megabytes_passes_as_unscanned(proxy, upstream):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "iVBOR" * MB}}
    sent = json.dumps(body(messages=[{"role": "user", "content": [image]}])).encode()
    reply = await proxy.request("POST", CHAT, data=BytesIO(sent))
    assert upstream.last.body == sent
    assert "content of type image_url" in (await proxy.event(reply)).unscanned


async def test_a_tenants_rate_is_limited_except_in_log_mode(serve, document):
    limits = {"limits": {"requests_per_minute": 2}}
    proxy = await serve(limits)
    replies = [await post(proxy) for _ in range(3)]
    assert [reply.status for reply in replies] == [200, 200, 429]
    assert 0 < int(replies[-1].headers["retry-after"]) <= 30
    proxy.load(document(LOG | limits))
    assert (await post(proxy)).status == 200


async def test_open_requests_are_limited_and_the_pool_is_not(serve, upstream):
    proxy = await serve({"limits": {"open_requests": 120}})
    go_on = asyncio.Event()
    upstream.send([FRAMES[0], go_on, *FRAMES[-2:]])
    streams = await asyncio.gather(*(proxy.http.post(proxy.origin + CHAT, json=body()) for _ in range(120)))
    assert error_of(await post(proxy))["code"] == "too_many_open_requests"
    go_on.set()
    assert all([(await reply.read()).endswith(DONE.encode()) for reply in streams])
    assert (await post(proxy)).status == 200


class Breaks:
    """A watcher that clears the first 40 characters, then fails."""

    cleared, peak, waiting = 0, 0.0, False

    def read(self, text, final):
        if self.cleared + len(text) > 40:
            raise RuntimeError("secret detail")
        self.cleared += len(text)
        return []


async def test_a_detector_that_fails_on_the_answer_releases_nothing_unscanned(
    proxy, upstream, detectors, monkeypatch
):
    monkeypatch.setattr(detectors.answers, "watch", lambda *_: Breaks())
    upstream.say(CLEAN, pause=0.001)
    reply = await post(proxy, stream=True)
    assert stream_error(reply) == "detector_unavailable"
    assert len(streamed(reply)) <= 40
    reply = await post(proxy)
    assert (reply.status, reply.headers["retry-after"]) == (503, "1")
    assert b"secret" not in reply.body


async def test_a_tenant_may_have_a_whole_answer_that_a_model_failed_on(
    serve, upstream, detectors, monkeypatch
):
    proxy = await serve({"on_error": "allow"})
    monkeypatch.setattr(detectors.answers.ngram_model, "block_sums", lambda _: 1 / 0)
    upstream.say(CLEAN)
    reply = await post(proxy)
    assert CLEAN.encode() in reply.body
    assert (await proxy.event(reply)).unscanned


class Hangs:
    """A watcher whose slow judge never answers."""

    cleared, peak, waiting = 0, 0.0, True

    def read(self, text, final):
        return []

    async def consult(self):
        await asyncio.Event().wait()


async def test_a_detector_that_hangs_on_a_stream_releases_nothing(serve, upstream, detectors, monkeypatch):
    proxy = await serve(settings=IMPATIENT)
    monkeypatch.setattr(detectors.answers, "watch", lambda *_: Hangs())
    upstream.say(CLEAN)
    reply = await post(proxy, stream=True)
    assert (streamed(reply), stream_error(reply)) == ("", "detector_unavailable")


@pytest.mark.parametrize("annotate", [False, True])
async def test_in_log_mode_a_stream_waits_for_no_detector(annotate, serve, upstream, detectors, monkeypatch):
    proxy = await serve(LOG | {"annotate": annotate})
    go_on = asyncio.Event()

    class Slow(Hangs):
        async def consult(self):
            await go_on.wait()
            self.waiting = False
            return []

    monkeypatch.setattr(detectors.answers, "watch", lambda *_: Slow())
    upstream.say(LEAK, pause=0.001)
    reply = await post(proxy, stream=True)
    assert streamed(reply) == LEAK
    go_on.set()
    assert (await proxy.event(reply)).verdict.action == "block"


@pytest.mark.parametrize("broken", [(chat.API.reader, "read_choice"), (chat.API.writer, "note_sent")])
async def test_a_bug_of_ours_stops_block_mode_and_not_log_mode(
    broken, proxy, upstream, document, monkeypatch
):
    monkeypatch.setattr(*broken, lambda *_: 1 / 0)
    upstream.say(CLEAN)
    assert stream_error(await post(proxy, stream=True)) == "internal_error"
    proxy.load(document(LOG))
    reply = await post(proxy, stream=True)
    assert streamed(reply) == CLEAN
    assert (await proxy.event(reply)).unscanned


async def test_tls_upstream_needs_its_ca(serve, document, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with Upstream(context) as secure:
        proxy = await serve(settings={"url": secure.url})
        assert error_of(await post(proxy))["code"] == "upstream_tls"
        proxy.load(document(settings={"url": secure.url, "ca_file": "ca.pem"}))
        assert (await post(proxy)).status == 200
        with pytest.raises(PolicyError, match="cannot read certificates"):
            proxy.load(document(settings={"ca_file": "missing.pem"}))


async def test_an_outbound_proxy_carries_the_request(serve, upstream, closed_port):
    proxy = await serve(settings={"url": closed_port + "/v1", "proxy": upstream.origin})
    assert (await post(proxy)).status == 200
    assert upstream.last.target == closed_port + CHAT
