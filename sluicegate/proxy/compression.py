"""Inflates a request's body piece by piece, so that a small body cannot make a large allocation."""

import sys
import zlib
from collections.abc import Iterator
from typing import Any

from sluicegate.core import InputError
from sluicegate.core.pausing import pause_point

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ENCODINGS = ("gzip", "x-gzip", "deflate", "zstd")

_PIECE_BYTES = 1 << 18
_INPUT_BYTES = 1 << 14
_MOST_FRAMES = 1024
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}  # 8 MB, as RFC 9659 sets


def inflated(encoding: str, body: bytes) -> Iterator[bytes]:
    """Raises InputError."""
    try:
        start = 0
        for _ in range(_MOST_FRAMES):
            decoder = _decoder(encoding, body[start : start + 2])
            while not decoder.eof:
                # zstd keeps the input that it has yet to use, and zlib hands it back.
                tail = getattr(decoder, "unconsumed_tail", b"")
                data = (
                    body[start : start + _INPUT_BYTES] if getattr(decoder, "needs_input", not tail) else b""
                )
                start += len(data)
                piece = decoder.decompress(tail + data, _PIECE_BYTES)
                if not (piece or data or decoder.eof) and start == len(body):
                    raise InputError(f"The request body's {encoding} data ends early.")
                yield piece
                pause_point()
            start -= len(decoder.unused_data)
            if start == len(body):
                return
    except (zlib.error, zstd.ZstdError) as error:
        raise InputError(f"The request body is not valid {encoding}: {error}.") from None
    raise InputError(f"The request body has over {_MOST_FRAMES:,} {encoding} frames.")


def _decoder(encoding: str, head: bytes) -> Any:
    if encoding == "zstd":
        return zstd.ZstdDecompressor(options=_ZSTD_OPTIONS)
    if encoding != "deflate":
        return zlib.decompressobj(16 + zlib.MAX_WBITS)
    # Some clients leave out the zlib header that `deflate` calls for.
    has_header = int.from_bytes(head) % 31 == 0 and head[:1] < b"\x80" and int.from_bytes(head[:1]) & 15 == 8
    return zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
