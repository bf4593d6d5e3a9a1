"""Reading a request's body, within the tenant's limits."""

import asyncio
from io import BytesIO

import aiohttp
from aiohttp import web

from sluicegate.apis.jsonio import MB
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError


async def read_body(call: Call) -> bytes:
    """Raises HttpError."""
    request, limits = call.request, call.policy.limits
    room = limits.body_mb * MB
    try:
        if (request.content_length or 0) > room:
            body = None
        elif request.content.is_eof():
            body = request.content.read_nowait()
        else:
            if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
                request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            async with asyncio.timeout(limits.body_timeout):
                body = await _read_up_to(request.content, room)
    except TimeoutError:
        message = f"The body took over {limits.body_timeout:g} s to arrive (`limits.body_timeout`)."
        raise HttpError(408, "request_timeout", message) from None
    except (web.RequestPayloadError, aiohttp.http.HttpProcessingError):
        raise HttpError(400, "invalid_request", "The request body's framing is broken.") from None
    if body is None or len(body) > room:
        message = f"The request body is over {limits.body_mb} MB (`limits.body_mb`)."
        raise HttpError(413, "request_too_large", message)
    return body


async def _read_up_to(content: aiohttp.StreamReader, room: int) -> bytes | None:
    body = BytesIO()  # which gives up its bytes with no copy
    while part := await content.readany():
        body.write(part)
        if body.tell() > room:
            return None
    return body.getvalue()
