"""Locks that the processes of one machine share."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Make the folder, for its owner only, and keep other processes and threads out of the block."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def locked_file(file: IO[Any] | None) -> Iterator[None]:
    """Keep out other processes, even those forked with the file open. One that is killed lets go."""
    if file:
        fcntl.lockf(file, fcntl.LOCK_EX)
    try:
        yield
    finally:
        if file:
            fcntl.lockf(file, fcntl.LOCK_UN)
