"""One authenticated request: its body, its way upstream, and the replies that the proxy writes itself."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable, Mapping
from io import BytesIO
from typing import TypeVar

import aiohttp
import structlog
from aiohttp import web
from multidict import CIMultiDict

from sluicegate.apis import jsonio, messages
from sluicegate.apis.jsonio import MB, Json
from sluicegate.core import Conversation, DetectorError
from sluicegate.core.settings import read_variable
from sluicegate.engine import Engine, Exchange
from sluicegate.policies.schema import Policy
from sluicegate.proxy import upstream
from sluicegate.proxy.auth import KEY_HEADERS, key_in
from sluicegate.proxy.errors import HttpError, own_trouble
from sluicegate.proxy.headers import NOT_UPSTREAM, forwarded
from sluicegate.proxy.routes import Route, upstream_target
from sluicegate.proxy.upstream import Reply, Whole

T = TypeVar("T")

JSON_TYPE = "application/json"
REQUEST_ID = "x-sluicegate-request-id"

_INLINE_BYTES = 1 << 18


async def keep_step() -> None:
    """Let the other ready requests take the same step next, while its code is in the processor's cache."""
    await asyncio.sleep(0)


async def run_by_size(size: int, work: Callable[[], T]) -> T:
    """Parse a big body on a thread, so that other streams keep moving."""
    return work() if size <= _INLINE_BYTES else await asyncio.to_thread(work)


def json_response(status: int, payload: Json, headers: Mapping[str, str]) -> web.Response:
    return web.Response(status=status, body=jsonio.dump(payload), headers=headers, content_type=JSON_TYPE)


class Call:
    def __init__(
        self,
        request: web.BaseRequest,
        headers: dict[str, str],
        route: Route,
        policy: Policy,
        key: str | None,
        keyless: bool,
        engine: Engine,
        client: upstream.Client,
    ) -> None:
        assert policy.upstream is not None
        self.request = request
        self.route = route
        self.policy = policy
        self.key = key
        self.keyless = keyless
        self.engine = engine
        self.settings = policy.upstream
        self.headers = headers  # ours, for whichever reply goes out
        self.query = request.rel_url.raw_query_string
        self.has_exchange = False
        # Unless a stage blocks, the proxy refuses nothing that it merely cannot read.
        self.strict = policy.mode_of("input") == "block" or policy.mode_of("output") == "block"
        # The upstream cannot tell this tenant from others.
        self.shares_key = not keyless and self.settings.api_key_env is not None
        self._client = client

    @property
    def has_left(self) -> bool:
        return self.request.transport is None or self.request.transport.is_closing()

    @property
    def unsent(self) -> int:
        """Bytes that the client has yet to take."""
        return self.request.transport.get_write_buffer_size() if self.request.transport else 0

    def begin(self, conversation: Conversation, api: str | None = None) -> Exchange:
        self.has_exchange = True
        request_id = self.headers[REQUEST_ID]
        api = api or self.route.api.name
        exchange = self.engine.begin(self.policy, conversation, request_id=request_id, api=api, key=self.key)
        exchange.traceparent = self.request.headers.get("traceparent")
        return exchange

    def refusal_for(self, error: Exception) -> HttpError:
        if isinstance(error, HttpError):
            return error
        if isinstance(error, ConnectionError) and self.has_left:
            return HttpError(499, "client_left", "The caller left.")
        self.log_fault(error)
        return own_trouble(error)

    def log_fault(self, error: Exception) -> None:
        """Log a bug by its type and place alone, since its message may quote traffic."""
        if not isinstance(error, DetectorError):
            frame = traceback.extract_tb(error.__traceback__)[-1]
            structlog.get_logger().error(
                "internal_error",
                request_id=self.headers[REQUEST_ID],
                error=type(error).__name__,
                place=f"{frame.filename}:{frame.lineno}",
            )

    async def read_body(self) -> bytes:
        """Raises Refusal."""
        content, limits = self.request.content, self.policy.limits
        room = limits.body_mb * MB
        try:
            if (self.request.content_length or 0) > room:
                body = None
            elif content.is_eof():
                body = content.read_nowait()
            else:
                if (
                    self.request.headers.get("expect", "").lower() == "100-continue"
                    and self.request.transport
                ):
                    self.request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                async with asyncio.timeout(limits.body_timeout):
                    body = await _read_up_to(content, room)
        except TimeoutError:
            message = f"The body took over {limits.body_timeout:g} s to arrive (`limits.body_timeout`)."
            raise HttpError(408, "request_timeout", message) from None
        except (web.RequestPayloadError, aiohttp.http.HttpProcessingError):
            raise HttpError(400, "invalid_request", "The request body's framing is broken.") from None
        if body is None or len(body) > room:
            message = f"The request body is over {limits.body_mb} MB (`limits.body_mb`)."
            raise HttpError(413, "request_too_large", message)
        return body

    def ask(self, body: bytes, *, as_json: bool = False) -> Awaitable[Reply]:
        """Send the caller's request upstream. `as_json` makes the upstream parse it as we did."""
        headers = self._upstream_headers()
        if as_json and headers.get("content-type") != JSON_TYPE:
            headers["content-type"] = JSON_TYPE
        return self._send(self.route.method, self.route.path, self.query, headers, body)

    async def ask_aside(self, method: str, path: str) -> Whole:
        """A request of our own to the upstream, under the caller's credentials."""
        version = self.request.query.get("api-version", "")
        query = f"api-version={version}" if version.replace("-", "").isalnum() else ""
        with await self._send(method, path, query, self._upstream_headers(), b"") as reply:
            return await self.read_whole(reply)

    def read_whole(self, reply: Reply) -> Awaitable[Whole]:
        return reply.read_whole(self.settings.idle_timeout, self.policy.limits.body_mb)

    def as_asked(self, reply: Json, streamed: bool) -> Whole:
        """A reply that needs no more checks, in the form that the caller asked for."""
        api = self.route.api
        body = api.encode(api.replay(reply)) if streamed else jsonio.dump(reply)
        return Whole(200, CIMultiDict({"Content-Type": "text/event-stream" if streamed else JSON_TYPE}), body)

    async def _send(
        self, method: str, path: str, query: str, headers: CIMultiDict[str], body: bytes
    ) -> Reply:
        route = self.route
        anthropic = route.api is messages.API or "anthropic-version" in headers
        target = upstream_target(self.settings.url, route.prefix, path, query, anthropic)
        reply = await self._client.send(self.settings, method, target, headers, body)
        if self.strict and "location" in reply.headers and 300 <= reply.status < 400:
            # The client would follow it, past the proxy.
            reply.close()
            raise HttpError(
                502, "upstream_redirect", "The upstream answered with a redirect. Check `upstream.url`."
            )
        if self.strict and reply.headers.get("content-encoding"):
            reply.close()
            raise HttpError(
                502, "upstream_unreadable", "The upstream's reply is compressed in an unknown way."
            )
        return reply

    def _upstream_headers(self) -> CIMultiDict[str]:
        headers = forwarded(self.request.headers, NOT_UPSTREAM)
        if identity_header := self.policy.session.identity_header:
            headers.popall(identity_header, None)
        variable = self.settings.api_key_env
        if self.keyless and not variable:
            return headers
        # Only the key that chose the policy goes on, or ours in its place.
        sent = [(name, value) for name in KEY_HEADERS for value in headers.popall(name, ())]
        for name, value in [pair for pair in sent if key_in(*pair) == self.key] or [(self._key_header(), "")]:
            if variable:
                value = ("Bearer " if name == "authorization" else "") + read_variable(variable)
            headers[name] = value
        return headers

    def _key_header(self) -> str:
        if self.route.api is messages.API:
            return "x-api-key"
        return "api-key" if self.route.prefix.startswith("/openai") else "authorization"


async def _read_up_to(content: aiohttp.StreamReader, room: int) -> bytes | None:
    body = BytesIO()  # which gives up its bytes with no copy
    while part := await content.readany():
        body.write(part)
        if body.tell() > room:
            return None
    return body.getvalue()
