"""The client that talks to the model's server."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from sluicegate.apis.jsonio import MB
from sluicegate.policies.schema.proxy import Limits, UpstreamSettings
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

    def __init__(self, response: aiohttp.ClientResponse, idle_timeout: float, limit_mb: int) -> None:
        self._response = response
        self._idle_timeout, self._limit_mb = idle_timeout, limit_mb
        self.status = response.status
        self.headers = forwarded(response.headers, NOT_DOWNSTREAM)  # those that go on to the caller
        kind = response.headers.get("content-type", "")
        self.is_stream = kind.partition(";")[0].strip().lower() == "text/event-stream"
        self.length = response.headers.get("content-length")
        if self.headers.get("content-encoding", "").lower() in _DECODED:
            del self.headers["content-encoding"]
            self.length = None

    @property
    def has_arrived(self) -> bool:
        """All of the body is here, so reading it will not wait."""
        return self._response.content.is_eof()

    @property
    def at_end(self) -> bool:
        return self._response.content.at_eof()

    async def read(self) -> bytes:
        """The next bytes, or none at the end. It has no time limit. Raises one of FAULTS."""
        return await self._response.content.readany()

    async def read_whole(self) -> Whole:
        """Raises HttpError."""
        parts, size = [], 0
        try:
            while not self.at_end:
                async with asyncio.timeout(None if self.has_arrived else self._idle_timeout):
                    parts.append(await self.read())
                size += len(parts[-1])
                if size > self._limit_mb * MB:
                    raise answer_too_large(self._limit_mb)
        except FAULTS as error:
            raise fault(error) from None
        return Whole(self.status, self.headers, b"".join(parts))

    def close(self) -> None:
        """Hang up, unless the reply was whole, in which case its connection is already back in the pool."""
        self._response.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class UpstreamClient:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "User-Agent", "Content-Type"),
            read_bufsize=_READ_BYTES,
        )

    async def send(
        self,
        settings: UpstreamSettings,
        limits: Limits,
        method: str,
        url: URL,
        headers: CIMultiDict[str],
        body: bytes,
    ) -> Reply:
        """Returns once the reply's head has come. Raises HttpError."""
        headers["Accept-Encoding"] = "identity"
        if body:
            headers["Content-Length"] = str(len(body))
        try:
            trusted = settings.ca_file and _trusting(settings.ca_file, settings.ca_file.stat().st_mtime)
            async with asyncio.timeout(settings.idle_timeout):
                response = await self._session.request(
                    method,
                    url,
                    headers=headers,
                    data=_slices(body) if len(body) > SLICE_BYTES else body or None,
                    allow_redirects=False,
                    proxy=settings.proxy,
                    ssl=trusted or True,
                    timeout=_timeout(settings.connect_timeout),
                )
        except FAULTS as error:
            raise fault(error) from None
        return Reply(response, settings.idle_timeout, limits.body_mb)

    async def close(self) -> None:
        await self._session.close()


async def _slices(body: bytes) -> AsyncIterator[bytes]:
    for start in range(0, len(body), SLICE_BYTES):
        yield body[start : start + SLICE_BYTES]
        await asyncio.sleep(0)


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
