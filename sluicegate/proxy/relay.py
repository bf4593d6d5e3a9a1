"""Moves a reply's bytes to the client as they come, with back-pressure, and ends it honestly."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import HttpVersion11, web
from multidict import CIMultiDict

from sluicegate.core import DetectorError
from sluicegate.proxy import upstream
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.upstream import SLICE_BYTES, Reply, Whole
from sluicegate.proxy.watchdog import Watchdog
from sluicegate.streaming.protocol import (
    CheckFailed,
    ClientIdle,
    DataReceived,
    Fault,
    Finish,
    ReplyEvent,
    Send,
    UpstreamClosed,
)

# The response, and the code of the fault that broke it off, if one did.
Relayed = tuple[web.StreamResponse, str | None]
Inspect = Callable[[ReplyEvent], Awaitable[list[Send | Finish]]]

_UNWATCHED_BYTES = 1 << 15  # a socket takes this much whether or not the client reads


async def relay_whole(call: Call, whole: Whole) -> Relayed:
    if len(whole.body) <= _UNWATCHED_BYTES:
        whole.headers.update(call.headers)
        return web.Response(status=whole.status, body=whole.body, headers=whole.headers), None
    response = await _start(call, whole.status, whole.headers, str(len(whole.body)))
    try:
        async with Watchdog(call.upstream.idle_timeout) as watchdog:
            for start in range(0, len(whole.body), SLICE_BYTES):
                await response.write(whole.body[start : start + SLICE_BYTES])
                await asyncio.sleep(0)
                watchdog.moved = True
            await response.write_eof()
    except OSError as error:
        code = _client_fault(call, error)
        _hang_up(call)
        return response, code
    return response, None


async def relay(
    call: Call, reply: Reply, observe: Callable[[bytes], Awaitable[object]] | None = None
) -> Relayed:
    """Forward every byte, untouched."""
    response = await _start(call, reply.status, reply.headers, reply.length, reply.is_stream)
    try:
        async with Watchdog(call.upstream.idle_timeout) as watchdog:
            while data := await reply.read():
                watchdog.moved = True
                if observe:
                    await observe(data)
                await response.write(data)
    except upstream.FAULTS as error:
        code = _client_fault(call, error) or upstream.fault(error).code
        _hang_up(call)
        return response, code
    return response, None


class HeldRelay:
    """Forwards what the inspector releases."""

    def __init__(self, call: Call, reply: Reply, inspect: Inspect) -> None:
        self._call = call
        self._reply = reply
        self._inspect = inspect
        self._is_inspecting = False
        self._wrote = True

    async def run(self, before_end: Callable[[str | None], None]) -> Relayed:
        """`before_end` is given the code of any fault, just before the last bytes go."""
        call, reply = self._call, self._reply
        self._response = response = await _start(call, reply.status, reply.headers, None, is_stream=True)
        try:
            last = await self._pump()
        except Exception as error:
            if code := _client_fault(call, error):
                _hang_up(call)
                return response, code
            last = await self._end_broken(error)
        reply.close()
        before_end(last.error)
        try:
            async with asyncio.timeout(call.upstream.idle_timeout if call.unsent else None):
                await response.write_eof(last.data)
        except OSError:
            _hang_up(call)
        return response, last.error

    async def _pump(self) -> Finish:
        reply = self._reply
        async with Watchdog(self._call.upstream.idle_timeout, self._keep_alive_if_due) as watchdog:
            while True:
                data = await reply.read()
                watchdog.moved = self._is_inspecting = True
                commands = await self._inspect(DataReceived(data)) if data else []
                if reply.at_end and not (commands and type(commands[-1]) is Finish):
                    commands += await self._inspect(UpstreamClosed())
                self._is_inspecting = False
                if commands:
                    data = b"".join([command.data for command in commands])
                    if type(last := commands[-1]) is Finish:
                        return Finish(data, last.error)
                    self._wrote = True
                    await self._response.write(data)

    async def _end_broken(self, error: Exception) -> Finish:
        if self._is_inspecting and isinstance(error, TimeoutError):
            error = DetectorError("a check timed out")
        elif not self._is_inspecting and isinstance(error, upstream.FAULTS):
            try:
                return await self._end(UpstreamClosed(_as_fault(upstream.fault(error))))
            except Exception as later:
                error = later
        return await self._end(CheckFailed(_as_fault(self._call.refusal_for(error))))

    async def _end(self, event: UpstreamClosed | CheckFailed) -> Finish:
        [last] = await self._inspect(event)
        assert isinstance(last, Finish)
        return last

    def _keep_alive_if_due(self) -> Awaitable[None] | None:
        wrote, self._wrote = self._wrote, False
        return None if wrote else self._keep_alive()

    async def _keep_alive(self) -> None:
        with suppress(OSError):
            for command in await self._inspect(ClientIdle()):
                await self._response.write(command.data)


def _as_fault(error: HttpError) -> Fault:
    return Fault(error.status, error.code, error.message)


async def _start(
    call: Call, status: int, headers: CIMultiDict[str], length: str | None, is_stream: bool = False
) -> web.StreamResponse:
    headers.update(call.headers)
    if length:
        headers["Content-Length"] = length
    if is_stream:
        headers["X-Accel-Buffering"] = "no"
    response = web.StreamResponse(status=status, headers=headers)
    if not length and call.request.version < HttpVersion11:
        response.force_close()  # nothing else can mark the reply's end
    await response.prepare(call.request)
    return response


def _client_fault(call: Call, error: Exception) -> str | None:
    if call.has_left:
        return "client_left"
    return "client_stalled" if isinstance(error, TimeoutError) and call.unsent else None


def _hang_up(call: Call) -> None:
    """End without the last chunk, so that no client takes the reply for a whole one."""
    if transport := call.request.transport:
        if call.unsent:
            transport.abort()
        else:
            transport.close()
