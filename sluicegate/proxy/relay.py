"""Moves a reply's bytes to the client as they come, with back-pressure, and ends it honestly."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import HttpVersion11, web
from multidict import CIMultiDict

from sluicegate.apis import sse
from sluicegate.apis.jsonio import TooLarge
from sluicegate.apis.stream import Stream
from sluicegate.core import DetectorError
from sluicegate.proxy import upstream
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.upstream import SLICE_BYTES, Reply, Whole
from sluicegate.proxy.watchdog import Watchdog

# The response, and the code of the fault that broke it off, if one did.
Relayed = tuple[web.StreamResponse, str | None]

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
    call: Call, reply: Reply, observe: Callable[[bytes], Awaitable[None]] | None = None
) -> Relayed:
    """Forward every byte, untouched."""
    response = await _start(call, reply.status, reply.headers, reply.length, reply.is_stream)
    write_at_once = _quick_writer(call, response)
    try:
        async with Watchdog(call.upstream.idle_timeout) as watchdog:
            while data := await reply.read():
                watchdog.moved = True
                if not write_at_once(data):
                    await response.write(data)
                if observe:
                    await observe(data)
    except upstream.FAULTS as error:
        code = _client_fault(call, error) or upstream.fault(error).code
        _hang_up(call)
        return response, code
    return response, None


class GatedRelay:
    """Forwards what the gates release. `judge` feeds them what the stream has taken."""

    def __init__(
        self, call: Call, reply: Reply, stream: Stream, judge: Callable[[], Awaitable[None]]
    ) -> None:
        self._call = call
        self._reply = reply
        self._stream = stream
        self._judge = judge
        self._judging = False
        self._wrote = True
        self._error: str | None = None

    async def run(self) -> Relayed:
        call, reply = self._call, self._reply
        self._response = response = await _start(call, reply.status, reply.headers, None, is_stream=True)
        try:
            ending = await self._pump()
        except Exception as error:
            if code := _client_fault(call, error):
                _hang_up(call)
                return response, code
            ending = await self._end_broken(error)
        reply.close()
        try:
            if call.unsent:
                async with Watchdog(call.upstream.idle_timeout):
                    await response.write_eof(ending)
            else:
                await response.write_eof(ending)
        except OSError:
            _hang_up(call)
        return response, self._error

    async def _pump(self) -> bytes:
        """Relay until the end or a cut, and return the last bytes to send."""
        reply, stream = self._reply, self._stream
        write_at_once = _quick_writer(self._call, self._response)
        async with Watchdog(self._call.upstream.idle_timeout, self._keep_alive_if_due) as watchdog:
            while True:
                worth_judging = stream.take(await reply.read())
                watchdog.moved = True
                if reply.at_end:
                    return await self._end(None)
                if not worth_judging:
                    continue
                released = await self._release()
                if stream.is_cut:
                    return released
                if released:
                    self._wrote = True
                    if not write_at_once(released):
                        await self._response.write(released)

    async def _release(self) -> bytes:
        self._judging = True
        await self._judge()
        self._judging = False
        return self._stream.release()

    async def _end(self, fault: HttpError | None) -> bytes:
        """The upstream has no more to say."""
        self._stream.take_end()
        released = await self._release()
        if self._stream.is_cut or self._stream.is_finished:
            return released
        message = "The upstream's stream ended before its answer did."
        return released + self._fail(fault or HttpError(502, "upstream_unfinished", message))

    async def _end_broken(self, error: Exception) -> bytes:
        if isinstance(error, TimeoutError) and self._judging:
            # A gate was interrupted, so nothing that it says can be trusted.
            error = DetectorError("a check timed out")
        elif isinstance(error, upstream.FAULTS):
            try:
                return await self._end(upstream.fault(error))
            except Exception as later:
                error = later
        if isinstance(error, TooLarge):
            error = HttpError(502, "answer_too_large", str(error))
        return self._fail(self._call.refusal_for(error))

    def _fail(self, refusal: HttpError) -> bytes:
        self._error = refusal.code
        return self._stream.fail(refusal.status, refusal.code, refusal.message)

    def _keep_alive_if_due(self) -> Awaitable[None] | None:
        wrote, self._wrote = self._wrote, False
        return self._keep_alive() if self._stream.held and not wrote else None

    async def _keep_alive(self) -> None:
        with suppress(OSError):
            await self._response.write(sse.KEEP_ALIVE)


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


def _quick_writer(call: Call, response: web.StreamResponse) -> Callable[[bytes], bool]:
    """Writes a chunk straight to the socket of a client that keeps up, and says whether it did."""
    transport = call.request.transport if "Transfer-Encoding" in response.headers else None

    def write(data: bytes) -> bool:
        if transport is None or transport.is_closing() or transport.get_write_buffer_size():
            return False
        transport.write(b"%x\r\n%b\r\n" % (len(data), data))
        return True

    return write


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
