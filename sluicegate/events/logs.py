"""JSON lines on stdout, written so that a slow reader never stalls traffic."""

import atexit
import logging
import os
import select
import sys
import traceback
from collections.abc import Iterator
from typing import Any

import orjson
import structlog
from structlog.typing import EventDict

from sluicegate.core import scannable
from sluicegate.events import metrics
from sluicegate.events.batches import BatchQueue
from sluicegate.events.journal import NO_RECEIPT, Receipt

STDOUT = 1
QUEUE_BYTES = 8 << 20


def configure() -> None:
    """Send structlog's lines, and libraries' warnings, to stdout. Forked workers inherit this."""
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso", key="logged"),
            _describe_exception,
            _render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: _stdout,
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
    atexit.register(flush)


def flush(timeout: float = 1) -> None:
    _stdout.queue.flush(timeout)


class _Stdout:
    def __init__(self) -> None:
        self._open()
        os.register_at_fork(after_in_child=self._open)  # a thread does not survive a fork

    def _open(self) -> None:
        self.queue = BatchQueue("log", _write, capacity=QUEUE_BYTES, pause=0.05)

    def msg(self, line: bytes, receipt: Receipt) -> None:
        if not self.queue.put((line, receipt), len(line)):
            _fail([receipt])

    info = warning = error = critical = exception = msg


def _write(lines: list[tuple[bytes, Receipt]]) -> None:
    for block, receipts in _blocks(lines):
        try:
            while block:
                try:
                    block = block[os.write(STDOUT, block) :]
                except BlockingIOError:
                    select.select([], [STDOUT], [])
        except OSError:
            _fail(receipts)
        else:
            for receipt in receipts:
                receipt.done()


def _fail(receipts: list[Receipt]) -> None:
    metrics.dropped("log_line", sum(not receipt.retry_later() for receipt in receipts))


def _blocks(lines: list[tuple[bytes, Receipt]]) -> Iterator[tuple[bytes, list[Receipt]]]:
    """Whole lines, few enough that a pipe does not mix them with another worker's."""
    block, receipts = b"", list[Receipt]()
    for line, receipt in lines:
        if block and len(block) + len(line) > select.PIPE_BUF:
            yield block, receipts
            block, receipts = b"", []
        block += line
        receipts.append(receipt)
    yield block, receipts


def _render(_logger: Any, _method: str, entry: EventDict) -> tuple[tuple[bytes, Receipt], dict[str, Any]]:
    """The arguments of `msg`. A line's `receipt` is not logged, but told when the line is out."""
    receipt, options = (
        entry.pop("receipt", NO_RECEIPT),
        orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY,
    )
    try:
        line = orjson.dumps(entry, default=str, option=options)
    except orjson.JSONEncodeError:  # a lone surrogate
        line = orjson.dumps({key: scannable(str(value)) for key, value in entry.items()}, option=options)
    return (line, receipt), {}


def _describe_exception(_logger: Any, _method: str, entry: EventDict) -> EventDict:
    """Give an exception's type and frames. Its message is left out, since it may quote a header or prompt."""
    if raised := entry.pop("exc_info", None):
        error = raised if isinstance(raised, BaseException) else sys.exception()
        if error is not None:
            frames = traceback.extract_tb(error.__traceback__, limit=-12)
            entry["exception"] = type(error).__name__
            entry["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    return entry


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log = structlog.get_logger()
        # After its first line, asyncio's message lists objects, which may hold traffic.
        message = record.getMessage().partition("\n")[0]
        write = log.error if record.levelno >= logging.ERROR else log.warning
        write(message, logger=record.name, exc_info=record.exc_info and record.exc_info[1])


_stdout = _Stdout()
