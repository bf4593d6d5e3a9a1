"""The client that talks to the model's server.

It is aiohttp's connector and parser without its session, whose cookies, redirects and request objects
a proxy has no use for, and which cost as much as all the rest of a request.
"""

import asyncio
import ssl
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import aiohttp
from aiohttp.connector import Connection
from aiohttp.http import StreamWriter
from multidict import CIMultiDict
from yarl import URL

from sluicegate.apis.jsonio import MB
from sluicegate.policies.schema.proxy import UpstreamSettings
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.headers import NOT_DOWNSTREAM, forwarded

FAULTS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)  # TimeoutError is an OSError
SLICE_BYTES = 1 << 18  # a longer body is written in slices, as the other side takes them

_DECODED = ("identity", "gzip", "deflate", "br", "zstd")  # aiohttp decodes these, or raises
_IDLE_SECONDS = 4  # uvicorn, Node and llama.cpp hang up after 5, perhaps just as a request sets out
_READ_BYTES = 1 << 15  # past twice this, a slow client pauses the upstream


class Whole(NamedTuple):
    """A reply that was read to its end."""

    status: int
    headers: CIMultiDict[str]
    body: bytes


class Reply:
    """An upstream's reply, from its head on. Close it, or use it in a `with` block."""

    __slots__ = ("_connection", "_upload", "content", "headers", "is_stream", "length", "status")

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._upload: asyncio.Task[bool] | None = None

    async def start(self, line: str, headers: CIMultiDict[str], body: bytes, idle_timeout: float) -> None:
        """Send the request, and wait for the reply's head."""
        protocol, loop = self._connection.protocol, asyncio.get_running_loop()
        assert protocol is not None
        protocol.set_response_params(
            skip_payload=line.startswith("HEAD "), read_until_eof=True, read_bufsize=_READ_BYTES
        )
        writer = StreamWriter(protocol, loop)
        await writer.write_headers(line, headers)
        timer = loop.call_later(idle_timeout, protocol.set_exception, TimeoutError())
        try:
            if len(body) > SLICE_BYTES:
                # A task, since a server may answer before it has read it all.
                self._upload = loop.create_task(_upload(writer, body))
            else:
                await writer.write(body, drain=False)
            head, self.content = await protocol.read()
            while head.code < 200:
                head, self.content = await protocol.read()
        finally:
            timer.cancel()
        self.status = head.code
        self.headers = forwarded(head.headers, NOT_DOWNSTREAM)  # those that go on to the caller
        kind = head.headers.get("content-type", "")
        self.is_stream = kind.partition(";")[0].strip().lower() == "text/event-stream"
        self.length = None if head.compression else head.headers.get("content-length")
        if self.headers.get("content-encoding", "").lower() in _DECODED:
            del self.headers["content-encoding"]

    async def read_whole(self, idle_timeout: float, limit_mb: int) -> Whole:
        """Raises Refusal."""
        content, parts, size = self.content, [], 0
        try:
            while not content.at_eof():
                if content.is_eof():
                    parts.append(content.read_nowait())
                else:
                    async with asyncio.timeout(idle_timeout):
                        parts.append(await content.readany())
                size += len(parts[-1])
                if size > limit_mb * MB:
                    raise answer_too_large(limit_mb)
        except FAULTS as error:
            raise fault(error) from None
        self.close()
        return Whole(self.status, self.headers, b"".join(parts))

    def close(self) -> None:
        """The connection goes back to the pool only if both the request and the reply were whole."""
        if self._upload and (self._upload.cancel() or self._upload.cancelled() or not self._upload.result()):
            self.abandon()
        self._connection.release()

    def abandon(self) -> None:
        if transport := self._connection.transport:
            transport.abort()
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class Client:
    def __init__(self) -> None:
        self._connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS)
        self._destination = lru_cache(maxsize=1024)(_destination)

    async def send(
        self, settings: UpstreamSettings, method: str, target: str, headers: CIMultiDict[str], body: bytes
    ) -> Reply:
        """Returns once the reply's head has come. `target` is a path and query. Raises Refusal."""
        try:
            trusted = settings.ca_file and _trusting(settings.ca_file, settings.ca_file.stat().st_mtime)
            destination = self._destination(settings.url, settings.proxy, trusted)
            try:
                connection = await self._connector.connect(
                    destination, [], _timeout(settings.connect_timeout)
                )
            except TimeoutError:
                raise aiohttp.ConnectionTimeoutError from None
            headers.extend(destination.headers)
            if body or method not in ("GET", "HEAD"):
                headers["Content-Length"] = str(len(body))
            if settings.proxy and not destination.is_ssl():
                target = f"{destination.url.origin()}{target}"
            reply = Reply(connection)
            try:
                await reply.start(f"{method} {target} HTTP/1.1", headers, body, settings.idle_timeout)
            except BaseException:
                reply.abandon()
                raise
        except FAULTS as error:
            raise fault(error) from None
        return reply

    async def close(self) -> None:
        await self._connector.close()


def _destination(url: str, proxy: str | None, trusted: ssl.SSLContext | None) -> aiohttp.ClientRequest:
    """Never sent: it tells the connector where to go. Its headers are Host and any proxy's password."""
    return aiohttp.ClientRequest(
        "GET",
        URL(url),
        headers={"Accept-Encoding": "identity"},
        skip_auto_headers=("Accept", "User-Agent"),
        loop=asyncio.get_running_loop(),
        proxy=URL(proxy) if proxy else None,
        ssl=trusted or True,
    )


async def _upload(writer: StreamWriter, body: bytes) -> bool:
    with suppress(OSError):  # whoever reads the reply hears of it
        for start in range(0, len(body), SLICE_BYTES):
            await writer.write(body[start : start + SLICE_BYTES])
            await asyncio.sleep(0)
        return True
    return False


def answer_too_large(limit_mb: int) -> HttpError:
    return HttpError(
        502, "answer_too_large", f"The upstream's answer is over {limit_mb} MB (`limits.body_mb`)."
    )


def fault(error: Exception) -> HttpError:
    if isinstance(error, aiohttp.ClientSSLError):
        return HttpError(
            502, "upstream_tls", "TLS to the upstream failed. For a private CA, set `upstream.ca_file`."
        )
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return HttpError(
            502, "upstream_unreachable", "The outbound proxy gave no connection to the upstream."
        )
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return HttpError(502, "upstream_unreachable", "Sluicegate cannot connect to the upstream.")
    if isinstance(error, TimeoutError):
        return HttpError(504, "upstream_timeout", "The upstream went silent (`upstream.idle_timeout`).")
    return HttpError(502, "upstream_broken", "The upstream's reply broke off, or could not be decoded.")


@lru_cache(maxsize=64)
def _timeout(connect: float) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(total=None, connect=connect)


@lru_cache(maxsize=64)
def _trusting(ca_file: Path, modified: float) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca_file)
