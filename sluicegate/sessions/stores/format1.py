"""Reads the record files in which format 1 kept embedded state, so that they can be moved to SQLite.

A file has a header, a hash index and a ring of records. It is sparse, and ends at its last record.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

from sluicegate.sessions.stores import Kind

# kind: (the index's buckets, the ring's megabytes)
_SIZES: dict[Kind, tuple[int, int]] = {
    "identity": (2**16, 224),
    "conversation": (2**15, 48),
    "lengths": (2**9, 8),
    "claim": (2**16, 64),
}
_HEADER_BYTES, _BUCKET_BYTES, _UNIT_BYTES = 4096, 256, 32
_SLOT = struct.Struct("<II")  # the end of a key's hash; its record's position, in units
_RECORD = struct.Struct("<12sdII")  # address, expiry, length, checksum


def files(folder: Path) -> dict[Kind, Path]:
    return {kind: path for kind in _SIZES if (path := folder / f"{kind}.v1").exists()}


def records(kind: Kind, path: Path, now: float) -> Iterator[tuple[bytes, float, bytes]]:
    """The address, expiry and value of each record that is whole and has not expired."""
    buckets, ring_bytes = _SIZES[kind][0], _SIZES[kind][1] * 2**20
    index_bytes = buckets * _BUCKET_BYTES
    with path.open("rb", buffering=0) as file:
        file.seek(_HEADER_BYTES)
        index = file.read(index_bytes).ljust(index_bytes, b"\0")
        for number, (tag, position) in enumerate(_SLOT.iter_unpack(index)):
            if not tag and not position:
                continue
            file.seek(_HEADER_BYTES + index_bytes + position * _UNIT_BYTES % ring_bytes)
            address, expires, length, checksum = _RECORD.unpack(file.read(_RECORD.size).ljust(_RECORD.size))
            # Once the ring has come round, a slot may point at another record, or into the middle of one.
            in_bucket = (
                int.from_bytes(address[:4], "little") % buckets == number * _SLOT.size // _BUCKET_BYTES
            )
            if in_bucket and expires > now and length < ring_bytes:
                value = file.read(length)
                if crc32(value) == checksum:
                    yield address, expires, value
