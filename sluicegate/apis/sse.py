"""Server-sent events, as bytes. Text is never split into lines, since U+2028 is legal inside JSON."""

import re
from codecs import BOM_UTF8

KEEP_ALIVE = b": keep-alive\n\n"

# Atomic, so that one CRLF never counts as two line ends.
_BLANK_LINE = re.compile(rb"(?>\r\n|\r|\n){2}")


class Splitter:
    """Cuts a byte stream into frames. A frame keeps its blank line, so frames join to the original."""

    def __init__(self) -> None:
        self.rest = bytearray()  # the unfinished frame; the caller bounds it

    def feed(self, data: bytes) -> list[bytes]:
        rest = self.rest
        if not rest and b"\r" not in data:
            frames = data.split(b"\n\n")
            rest += frames.pop()
            return [frame + b"\n\n" for frame in frames]
        # Searching only near the new bytes keeps a slow drip linear.
        searched = max(len(rest) - 3, 0)
        rest += data
        frames, start = [], 0
        for blank in _BLANK_LINE.finditer(rest, searched):
            frames.append(bytes(rest[start : blank.end()]))
            start = blank.end()
        del rest[:start]
        return frames


def parse(frame: bytes) -> tuple[bytes | None, bytes | None, list[bytes]]:
    """A frame's event name, its data, and its other lines, such as comments."""
    lines = frame.removeprefix(BOM_UTF8).splitlines()
    if len(lines) == 2 and frame.startswith(b"data: ") and not lines[1]:
        return None, lines[0][6:], []
    name = None
    data, others = [], []
    for line in lines:
        if line.startswith(b"data:"):
            data.append(line[5:].removeprefix(b" "))
        elif line.startswith(b"event:"):
            name = line[6:].removeprefix(b" ")
        elif line:
            others.append(line)
    return name, b"\n".join(data) if data else None, others


def encode(data: bytes, name: bytes | None = None) -> bytes:
    frame = b"data: %b\n\n" % data.replace(b"\n", b"\ndata: ")
    return frame if name is None else b"event: %b\n%b" % (name, frame)
