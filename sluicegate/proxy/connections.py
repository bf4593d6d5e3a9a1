"""Where aiohttp's handling of a connection is not ours: its own error replies, and its drain."""

import asyncio
import weakref
from collections.abc import Awaitable, Callable
from typing import Any, cast

from aiohttp import web
from aiohttp.http import HttpProcessingError

from sluicegate.apis import api_of_client
from sluicegate.engine import new_request_id
from sluicegate.proxy.errors import HttpError, own_trouble
from sluicegate.proxy.headers import REQUEST_ID
from sluicegate.proxy.replies import json_response

_UNWINDING_SECONDS = 5
_LINGER_SECONDS = 0.25
_READ_BYTES = 1 << 16  # a request that waits for memory buffers twice this


class ClientConnection(web.RequestHandler):
    latest: weakref.ref[asyncio.Task[Any]] | None = None  # the task of its latest request

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """aiohttp's reply has no request id, and quotes the faulty line, which may hold a key."""
        if isinstance(exc, HttpProcessingError):
            said = f"The request is not valid HTTP ({type(exc).__name__})."
            refusal = HttpError(status, "invalid_request", said)
        else:
            super().handle_error(request, status, exc, message)  # logs, and raises if a reply has begun
            refusal = own_trouble(exc)
        error = api_of_client(request.headers).error(refusal.status, refusal.code, refusal.message)
        response = json_response(refusal.status, error, {REQUEST_ID: new_request_id()} | refusal.headers)
        response.force_close()
        return response

    async def shutdown(self, timeout: float | None = None) -> None:
        """aiohttp would stop reading a body that is still arriving, and wait for twice the timeout."""
        try:
            async with asyncio.timeout(timeout):
                await self._fall_idle()
                self.close()
                await super().shutdown(None)
        except TimeoutError:
            if self.transport:
                self.transport.abort()
            await super().shutdown(_UNWINDING_SECONDS)

    async def _fall_idle(self) -> None:
        """A client that was not told to close may send again as soon as it has its reply."""
        while self.transport:
            if (latest := self.latest) and (task := latest()) and not task.done():
                await asyncio.wait([task])
            await asyncio.sleep(_LINGER_SECONDS)
            if self.latest is latest:
                return


class DrainingServer(web.Server):
    def __init__(self, handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]) -> None:
        def handle(request: web.BaseRequest) -> Awaitable[web.StreamResponse]:
            if task := asyncio.current_task():
                cast(ClientConnection, request.protocol).latest = weakref.ref(task)
            return handler(request)

        super().__init__(handle, handler_cancellation=True)

    def __call__(self) -> ClientConnection:
        loop = asyncio.get_running_loop()
        # None is the documented way to have no access log, though the annotation leaves it out.
        return ClientConnection(
            self,
            loop=loop,
            auto_decompress=False,
            read_bufsize=_READ_BYTES,
            access_log=None,  # type: ignore[arg-type]
        )

    def pre_shutdown(self) -> None:
        """Each connection closes itself, in `shutdown`."""
