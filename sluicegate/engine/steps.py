"""Times the steps of one exchange, and notes what they could not read."""

import time
from collections.abc import Awaitable, Iterable
from typing import TypeVar

import structlog

from sluicegate.core import DetectorError

T = TypeVar("T")

log = structlog.get_logger()


class StepLog:
    def __init__(self, request_id: str, unscanned: Iterable[str]) -> None:
        self.milliseconds: dict[str, float] = {}
        self.unscanned = dict.fromkeys(unscanned)
        self._request_id = request_id

    def note_unscanned(self, reason: str) -> None:
        self.unscanned[reason] = None

    def add_time(self, step: str, seconds: float) -> None:
        self.milliseconds[step] = self.milliseconds.get(step, 0.0) + seconds * 1000

    async def run(self, step: str, work: Awaitable[T], *, required: bool) -> T | None:
        """A step that fails is recorded as unscanned. If it is `required`, it raises DetectorError too."""
        started = time.perf_counter()
        try:
            return await work
        except Exception as error:
            failure = DetectorError.wrapping(error)
            self.note_unscanned(str(failure))
            if failure.__cause__:
                log.exception("detector_failed", request_id=self._request_id, step=step)
            if required:
                raise failure from None
            return None
        finally:
            self.add_time(step, time.perf_counter() - started)
