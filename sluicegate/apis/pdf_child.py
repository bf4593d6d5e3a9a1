"""Reads a PDF from standard input and prints its text, page by page. Exits with 0 only if it printed all."""

import io
import resource
import sys
from contextlib import suppress

from pypdf import PdfReader


def main(seconds: int, megabytes: int, room: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    with suppress(ValueError, OSError):  # macOS does not offer this limit
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
    for page in PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages:
        text = page.extract_text() + "\n"
        sys.stdout.buffer.write(text[:room].encode("utf-8", "replace"))
        sys.stdout.buffer.flush()
        room -= len(text)
        if room < 0:
            sys.exit(1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
