"""The text of a PDF. A child process reads it, since a hostile one can take any amount of time or memory."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sluicegate.core import Message, Role

CPU_SECONDS = 5
MEMORY_MB = 512
MAX_CHARACTERS = 1_000_000
UNREAD_PDF = "a PDF that was not read to its end"

_CHILD = Path(__file__).with_name("pdf_child.py")
_WAIT_SECONDS = 12 * CPU_SECONDS  # for a child that a busy machine gives little time


class PdfText(NamedTuple):
    text: str
    complete: bool
    cpu_seconds: float


class PdfMessage(Message):
    """It has no text until it is filled."""

    __slots__ = ("data",)

    def __init__(self, data: bytes, **about: Any) -> None:
        super().__init__(Role.TOOL, "", **about)
        self.data = data

    def fill(self, text: str) -> None:
        super().__init__(self.role, text, tool=self.tool, call_id=self.call_id, standalone=self.standalone)


def read_pdf(data: bytes) -> PdfText:
    """Blocks until the child has ended. Raises subprocess.TimeoutExpired."""
    command = [sys.executable, "-P", str(_CHILD), *map(str, (CPU_SECONDS, MEMORY_MB, MAX_CHARACTERS))]
    child = subprocess.run(command, input=data, capture_output=True, timeout=_WAIT_SECONDS)
    seconds: float = CPU_SECONDS  # one that was killed reports none
    with suppress(ValueError):
        seconds = float(child.stderr)
    return PdfText(child.stdout.decode("utf-8", "replace").strip(), child.returncode == 0, seconds)
