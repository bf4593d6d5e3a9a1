"""Each hit that the log, the store or a webhook has yet to take, on disk, so that a crash loses none.

Each worker appends to a file of its own, and holds a lock on it. A file that nobody has locked is a dead
worker's, and is taken over. A line is an entry, or the id of one that is done. It holds no text from traffic.
"""

import fcntl
import math
import os
import secrets
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, NamedTuple

import orjson
import structlog

from sluicegate.core import Action
from sluicegate.events.batches import BatchQueue
from sluicegate.events.locks import locked_folder
from sluicegate.events.record import Event

FOLDER_NAME = "journal.v1"
DESTINATION_BYTES = 16 << 20
# A disk that takes longer than this is not waited for again until it has worked for a while.
STUCK_SECONDS, TRUSTED_AFTER_SECONDS = 1.0, 10.0


def is_hit(event: Event) -> bool:
    return ((event.verdict.action is not Action.ALLOW or event.enforced) and not event.resent) or event.alert


def subject_of(tenant: str, identity: str) -> str:
    """Stands for an identity where even its hash must not outlast an erasure."""
    return sha256(f"{tenant}\0{identity}".encode()).hexdigest()[:32]


class JournalEntry(NamedTuple):
    id: str
    destination: str
    subject: str
    arrived: float
    body: Any


class Receipt(NamedTuple):
    """Travels with an item to its destination. An empty one is for an item that is not in the journal."""

    journal: "Journal | None" = None
    id: str = ""

    def done(self) -> None:
        if self.journal:
            self.journal.finish(self.id)

    def retry_later(self) -> bool:
        """False if the item is lost."""
        return self.journal is not None and self.journal.postpone(self.id)


NO_RECEIPT = Receipt()


class Journal:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / FOLDER_NAME  # locked for anything but an append
        self._file: IO[bytes] | None = None
        self._file_in_use = threading.Lock()
        self._books = threading.Lock()  # guards the next three, and is never held while the disk is used
        self._open: dict[str, tuple[str, int]] = {}  # each entry's destination and size
        self._bytes: Counter[str] = Counter()
        self._postponed: set[str] = set()
        self._trusted_from = 0.0
        self._failing = False
        # Another thread writes, since a write to a stuck disk cannot be given up on.
        self._lines = BatchQueue("journal", self._append, capacity=DESTINATION_BYTES, pause=0)

    @property
    def backlog(self) -> int:
        return len(self._open)

    def add(self, destination: str, event: Event, body: Any) -> Receipt:
        """Note a hit on its way to a destination. Other events are not noted."""
        if not is_hit(event):
            return NO_RECEIPT
        name = secrets.token_hex(8)
        entry = (name, destination, subject_of(event.tenant, event.identity), event.time, body)
        line = orjson.dumps(entry, default=tuple, option=orjson.OPT_SERIALIZE_NUMPY)
        with self._books:
            if self._bytes[destination] + len(line) > DESTINATION_BYTES:
                return NO_RECEIPT
            self._note(name, destination, len(line))
        if not self._lines.put((name, line), len(line)):
            self._forget(name)
        return Receipt(self, name)

    def wait(self) -> None:
        """Return once what was added would outlive this process."""
        if time.monotonic() >= self._trusted_from and not self._lines.flush(STUCK_SECONDS):
            self._trusted_from = math.inf
            structlog.get_logger().error("journal_failed", problem="the disk is stuck")

    def finish(self, name: str) -> None:
        if self._forget(name):
            self._lines.put((name, orjson.dumps(name)), len(name))

    def postpone(self, name: str) -> bool:
        with self._books:
            if name in self._open:
                self._postponed.add(name)
            return name in self._open

    def recover(self) -> list[JournalEntry]:
        """Take over dead workers' files, and drop what is done. Returns the entries to send again."""
        if not any(self._folder.glob("*.jsonl")):
            return []
        with self._books:
            due = set(self._postponed)
        if not self._lines.flush(STUCK_SECONDS):  # or a line that is not written yet would seem erased
            return []
        with self._file_in_use, locked_folder(self._folder), ExitStack() as files:
            entries: dict[str, tuple[JournalEntry, bytes]] = {}
            replaced = []
            if self._file:
                replaced.append(Path(self._file.name))
                entries = {name: it for name, it in _unfinished(replaced[0]).items() if name in self._open}
            own = set(entries)
            for path in sorted(self._folder.glob("*.jsonl")):
                with suppress(BlockingIOError):  # its worker is alive
                    fcntl.flock(files.enter_context(path.open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                    entries |= _unfinished(path)
                    replaced.append(path)
            self._replace(replaced, [line for _, line in entries.values()])
            with self._books:
                for name in entries.keys() - own:
                    self._note(name, entries[name][0].destination, len(entries[name][1]))
                self._postponed -= due
        for name in due - entries.keys():  # erased
            self._forget(name)
        return [entry for name, (entry, _) in entries.items() if name in due or name not in own]

    def erase(self, subject: str) -> None:
        """Blank out a subject's lines in every worker's file, where they stand."""
        if not self._folder.exists():
            return
        with locked_folder(self._folder):
            for path in self._folder.glob("*.jsonl"):
                with path.open("r+b") as file:
                    offset = 0
                    for line in file.read().split(b"\n"):
                        if subject.encode() in line:
                            os.pwrite(file.fileno(), b" " * len(line), offset)
                        offset += len(line) + 1

    def close(self, timeout: float) -> None:
        """What is not done stays for the next start."""
        if self._lines.close(timeout) and self._file_in_use.acquire(timeout=timeout):
            with suppress(OSError):
                if self._file and not self._open:
                    with locked_folder(self._folder):
                        self._replace([Path(self._file.name)], [])
            if self._file:
                self._file.close()
                self._file = None
            self._file_in_use.release()

    def _note(self, name: str, destination: str, size: int) -> None:
        self._open[name] = destination, size
        self._bytes[destination] += size

    def _forget(self, name: str) -> bool:
        with self._books:
            destination, size = self._open.pop(name, ("", 0))
            self._bytes[destination] -= size
            return size > 0

    def _append(self, lines: list[tuple[str, bytes]]) -> None:
        try:
            with self._file_in_use:
                if self._file is None:
                    with locked_folder(self._folder):
                        self._file = self._new_file()
                _write(self._file, [line for _, line in lines])
            self._failing = False
        except OSError as error:
            for name, _ in lines:
                self._forget(name)
            if not self._failing:
                structlog.get_logger().error("journal_failed", problem=error.strerror)
            self._failing = True
        if self._trusted_from == math.inf:
            self._trusted_from = time.monotonic() + TRUSTED_AFTER_SECONDS

    def _replace(self, paths: list[Path], lines: list[bytes]) -> None:
        """The new file is whole before the old ones go."""
        new = self._new_file() if lines else None
        if new:
            try:
                _write(new, lines)
            except OSError:
                os.unlink(new.name)
                new.close()
                raise
        old, self._file = self._file, new
        for path in paths:
            path.unlink(missing_ok=True)
        if old:
            old.close()

    def _new_file(self) -> IO[bytes]:
        path = self._folder / f"{time.time_ns():x}-{os.getpid()}.jsonl"
        path.touch(mode=0o600)
        file = path.open("ab", buffering=0)
        fcntl.flock(file, fcntl.LOCK_EX)
        return file


def _write(file: IO[bytes], lines: list[bytes]) -> None:
    # Each line begins with its break, so that one that a full disk cut short spoils no other.
    block = b"\n" + b"\n".join(lines)
    while block:
        block = block[file.write(block) :]


def _unfinished(path: Path) -> dict[str, tuple[JournalEntry, bytes]]:
    entries: dict[str, tuple[JournalEntry, bytes]] = {}
    with suppress(FileNotFoundError):
        for line in path.read_bytes().split(b"\n"):
            with suppress(orjson.JSONDecodeError, TypeError):  # erased, or cut short
                if isinstance(found := orjson.loads(line), str):
                    entries.pop(found, None)
                else:
                    entry = JournalEntry(*found)
                    entries[entry.id] = entry, line
    return entries
