"""The client that talks to the model's server."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from sluicegate.apis.jsonio import MB
from sluicegate.filters.leaks.upstream_key import key_finder
from sluicegate.policies.schema.proxy import Limits, UpstreamServer
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.headers import NOT_DOWNSTREAM, forwarded

FAULTS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)  # TimeoutError is an OSError
SLICE_BYTES = 1 << 18  # a longer body is written in slices, as the other side takes them

_DECODED = ("identity", "gzip", "deflate", "br", "zstd")  # aiohttp decodes these, or raises
_RETRY = ("retry-after", "x-should-retry")
_IDLE_SECONDS = 4  # uvicorn, Node and llama.cpp hang up after 5, perhaps just as a request sets out
_READ_BYTES = 1 << 15  # past twice this, a slow client pauses the upstream


class KeyQuoted(aiohttp.ClientError):
    """A reply's body quotes our key."""


class Whole(NamedTuple):
    """A reply that was read to its end."""

    status: int
    headers: CIMultiDict[str]
    body: bytes


class Reply:
    """An upstream's reply, from its head on. Close it, or use it in a `with` block."""

    def __init__(
        self, response: aiohttp.ClientResponse, settings: UpstreamServer, limit_mb: int, secret: str | None
    ) -> None:
        self._response = response
        self._idle_timeout, self._limit_mb = settings.idle_timeout, limit_mb
        self.status = response.status
        self.headers = forwarded(response.headers, NOT_DOWNSTREAM)  # those that go on to the caller
        kind = response.headers.get("content-type", "")
        self.is_stream = kind.partition(";")[0].strip().lower() == "text/event-stream"
        self.length = response.headers.get("content-length")
        if self.headers.get("content-encoding", "").lower() in _DECODED:
            del self.headers["content-encoding"]
            self.length = None
        self._key = key = key_finder(secret) if secret else None
        self._unread = self._tail = b""
        self.observer: Callable[[bytes, bool], None] | None = None  # of each read, and whether it is the last
        self._says_error = self.status >= 300
        if key and key.is_in(_encoded(*chain.from_iterable(self.headers.items()))):
            self.headers = CIMultiDict(
                pair for pair in self.headers.items() if not key.is_in(_encoded(*pair))
            )

    @property
    def has_arrived(self) -> bool:
        """All of the body is here, so reading it will not wait."""
        return self._response.content.is_eof()

    @property
    def at_end(self) -> bool:
        return not self._unread and self._response.content.at_eof()

    async def read(self) -> bytes:
        """The next bytes, or none at the end. It has no time limit. Raises one of FAULTS."""
        if self._unread:
            data, self._unread = self._unread, b""
            return data
        data = await self._response.content.readany()
        if self._key:
            # An error can also come with a 200, or in the middle of a stream.
            recent = self._tail + data
            self._tail = recent[-self._key.overlap :]
            self._says_error = self._says_error or b"error" in recent
            if self._says_error and self._key.is_in(recent, self.status):
                raise KeyQuoted
        if self.observer:
            self.observer(data, self.at_end)
        return data

    async def check_error(self) -> None:
        """Read an error ahead, so that one that quotes our key can be replaced whole. Raises HttpError."""
        if self._key and self.status >= 300:
            try:
                if "content-encoding" in self.headers:
                    raise fault(KeyQuoted())  # or may do: we cannot read it
                self._unread = (await self.read_whole()).body
            except BaseException as error:
                self.close()
                if isinstance(error, HttpError) and error.code == "withheld" and self.status >= 400:
                    error.status = self.status
                    error.headers = {name: self.headers[name] for name in _RETRY if name in self.headers}
                raise

    async def read_whole(self, make_room: Callable[[], Awaitable[None]] | None = None) -> Whole:
        """`make_room` is awaited once, before a long body is read further. Raises HttpError."""
        parts, size = [], 0
        try:
            while not self.at_end:
                async with asyncio.timeout(None if self.has_arrived else self._idle_timeout):
                    parts.append(await self.read())
                size += len(parts[-1])
                if size > self._limit_mb * MB:
                    raise answer_too_large(self._limit_mb)
                if make_room and size > MB:
                    await make_room()
                    make_room = None
        except FAULTS as error:
            raise fault(error) from None
        return Whole(self.status, self.headers, b"".join(parts))

    def close(self) -> None:
        """Hang up, unless the reply was whole, in which case its connection is already back in the pool."""
        self._response.close()
        if error := self._response.content.exception():
            error.__traceback__ = None  # its frames would keep the whole request in a reference cycle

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
        settings: UpstreamServer,
        limits: Limits,
        method: str,
        url: URL,
        headers: CIMultiDict[str],
        body: bytes,
        secret: str | None,
    ) -> Reply:
        """Returns once the reply's head has come. `secret` is our key in `headers`. Raises HttpError."""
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
                    data=_payload(body),
                    allow_redirects=False,
                    proxy=settings.proxy,
                    ssl=trusted or True,
                    timeout=_timeout(settings.connect_timeout),
                )
        except FAULTS as error:
            raise fault(error) from None
        reply = Reply(response, settings, limits.body_mb, secret)
        await reply.check_error()
        return reply

    async def close(self) -> None:
        await self._session.close()


def _encoded(*texts: str) -> bytes:
    return "\n".join(texts).encode(errors="replace")


def _payload(body: bytes) -> AsyncIterator[bytes] | aiohttp.BytesPayload | None:
    if len(body) > SLICE_BYTES:
        return _slices(body)
    return aiohttp.BytesPayload(body) if body else None  # plain bytes would cost a search for their wrapper


async def _slices(body: bytes) -> AsyncIterator[bytes]:
    for start in range(0, len(body), SLICE_BYTES):
        yield body[start : start + SLICE_BYTES]
        await asyncio.sleep(0)


def answer_too_large(limit_mb: int) -> HttpError:
    return HttpError(
        502, "answer_too_large", f"The upstream's answer is over {limit_mb} MB (`limits.body_mb`)."
    )


def fault(error: Exception) -> HttpError:
    if isinstance(error, KeyQuoted):
        return HttpError(502, "withheld", "The upstream's error quoted Sluicegate's key, so it is withheld.")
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
