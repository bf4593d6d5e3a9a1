"""The text of a PDF. A child process reads it, since a hostile one can take any amount of time or memory."""

import asyncio
import subprocess
import sys
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

CPU_SECONDS = 5
MEMORY_MB = 512
MAX_CHARACTERS = 1_000_000

_CHILD = Path(__file__).with_name("pdf_child.py")
_WAIT_SECONDS = 12 * CPU_SECONDS  # for a child that a busy machine gives little time
_CACHED_CHARACTERS, _CACHED_FILES = 8 * MAX_CHARACTERS, 1024

_threads = ThreadPoolExecutor(2, "pdf")  # each waits for one child


class PdfText(NamedTuple):
    text: str
    complete: bool


_cache: OrderedDict[bytes, PdfText] = OrderedDict()  # clients resend a file on every turn


async def read_pdf(data: bytes) -> PdfText:
    key = await asyncio.to_thread(lambda: sha256(data).digest())
    result = (
        _cache.pop(key) if key in _cache else await asyncio.wrap_future(_threads.submit(_run_child, data))
    )
    _cache[key] = result
    while len(_cache) > _CACHED_FILES or sum(len(own.text) for own in _cache.values()) > _CACHED_CHARACTERS:
        _cache.popitem(last=False)
    return result


def _run_child(data: bytes) -> PdfText:
    command = [sys.executable, "-P", str(_CHILD), *map(str, (CPU_SECONDS, MEMORY_MB, MAX_CHARACTERS))]
    try:
        child = subprocess.run(
            command, input=data, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, timeout=_WAIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return PdfText("", False)
    return PdfText(child.stdout.decode("utf-8", "replace").strip(), child.returncode == 0)
