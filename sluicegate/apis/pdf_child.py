"""Reads a PDF from standard input and prints its text, page by page.

It exits with 0 only if it printed all. Standard error gets the CPU seconds that it took, and nothing else.
"""

import io
import resource
import sys
import time
from contextlib import redirect_stderr, suppress

from pypdf import PdfReader


def main(seconds: int, megabytes: int, room: int) -> bool:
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
            return False
    return True


if __name__ == "__main__":
    complete = False
    with redirect_stderr(None), suppress(Exception):
        complete = main(*map(int, sys.argv[1:]))
    print(time.process_time(), file=sys.stderr)
    sys.exit(not complete)
