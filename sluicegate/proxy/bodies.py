"""Reads a request's body, within the tenant's limits and the worker's memory."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from functools import partial
from io import BytesIO
from typing import NamedTuple

import aiohttp
from aiohttp import web

from sluicegate.apis.jsonio import MB, Json, count, has_escape
from sluicegate.core import InputError
from sluicegate.core.pausing import pause_point
from sluicegate.proxy import compression
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError, unreadable
from sluicegate.proxy.memory import COPIES, REQUEST_BYTES, Lease

_SMALL_BYTES = 1 << 16  # up to here a body is charged the worst rate, unexamined
_PIECE_BYTES = 1 << 18
_MEASURING_SPEED = 4  # times that of parsing
_VALUE_BYTES = 80  # of a parsed value, besides its text
# Python keeps every character of a string in four bytes if one is beyond U+FFFF, as an emoji is.
_WIDEST = 4
_WIDE_MARKS = (b"\xf0", b"\xf3", b"\xf4")
_ESCAPED_WIDE = re.compile(rb"\\u[dD][89abAB]")


class Body(NamedTuple):
    sent: bytes
    decoded: bytes  # the same object, unless it came compressed
    fault: HttpError | None = None  # why it could not be decoded
    request: Json | None = None  # the part of a guardrail call that is meant for the model, parsed


async def read_body(call: Call) -> Body:
    """Raises HttpError or Overloaded. The call's lease then covers parsing and scanning the body."""
    upload = Lease(call.resources.uploads, call.caller)
    try:
        sent = await _receive(call, upload)
        encoding = call.request.headers.get("content-encoding", "").strip().lower()
        if not sent or encoding in ("", "identity"):
            await call.memory.take(await _footprint_of(call, sent), call.policy.limits.body_timeout)
            return Body(sent, sent)
        return await _inflate(call, sent, encoding)
    finally:
        upload.keep(0)


async def _receive(call: Call, upload: Lease) -> bytes:
    request, limits = call.request, call.policy.limits
    _check_size(call, request.content_length or 0)
    try:
        if request.content.is_eof():
            _check_size(call, request.content.total_bytes)
            return request.content.read_nowait()
        await upload.take(request.content_length or _PIECE_BYTES, limits.body_timeout)
        if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        most = call.resources.uploads.largest
        body = BytesIO()  # which gives up its bytes with no copy
        async with asyncio.timeout(limits.body_timeout):
            while part := await request.content.readany():
                body.write(part)
                _check_size(call, body.tell())
                # With no length given, the lease follows the body up to the most that one may be.
                while request.content_length is None and upload.amount < min(body.tell(), most // 2):
                    await upload.double()
        upload.keep(body.tell())
        return body.getvalue()
    except TimeoutError:
        message = f"The body took over {limits.body_timeout:g} s to arrive (`limits.body_timeout`)."
        raise HttpError(408, "request_timeout", message) from None
    except (web.RequestPayloadError, aiohttp.http.HttpProcessingError):
        raise HttpError(400, "invalid_request", "The request body's framing is broken.") from None


async def _inflate(call: Call, sent: bytes, encoding: str) -> Body:
    """It is inflated twice: first only to learn how much memory to wait for."""

    def pieces() -> Iterator[bytes]:
        size = 0
        for piece in compression.inflated(encoding, sent):
            _check_size(call, size := size + len(piece))
            yield piece

    def whole() -> bytes:
        body = BytesIO()
        body.writelines(pieces())
        return body.getvalue()

    fault, footprint = None, REQUEST_BYTES
    if encoding not in compression.ENCODINGS:
        fault = HttpError(415, "unsupported_encoding", "Send the body as it is, or in gzip, deflate or zstd.")
    else:
        try:
            footprint = await call.compute(MB + len(sent), partial(_footprint, pieces()))
        except InputError as error:
            fault = unreadable(error)
    await call.memory.take(footprint + len(sent), call.policy.limits.body_timeout)
    return Body(sent, b"" if fault else await call.compute(footprint // 16, whole), fault)


def _check_size(call: Call, size: int) -> None:
    if size > (limit := call.policy.limits.body_mb) * MB:
        raise HttpError(413, "request_too_large", f"The request body is over {limit} MB (`limits.body_mb`).")


async def _footprint_of(call: Call, body: bytes) -> int:
    if len(body) <= _SMALL_BYTES:
        return REQUEST_BYTES + len(body) * COPIES * (1 + _WIDEST)
    pieces = (body[start : start + _PIECE_BYTES] for start in range(0, len(body), _PIECE_BYTES))
    return await call.compute(len(body) // _MEASURING_SPEED, partial(_footprint, pieces))


def _footprint(pieces: Iterable[bytes]) -> int:
    """The most memory that a body takes, as bytes and as text."""
    size, values, width = 0, 0, 1
    for piece in pieces:
        size += len(piece)
        values += count(piece, b",[{")
        if width < _WIDEST and (not piece.isascii() or has_escape(piece)):
            is_wide = any(mark in piece for mark in _WIDE_MARKS) or has_escape(piece, _ESCAPED_WIDE)
            width = _WIDEST if is_wide else 2
        pause_point()
    return REQUEST_BYTES + size * COPIES * (1 + width) + values * _VALUE_BYTES
