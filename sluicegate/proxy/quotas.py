"""How many requests each tenant has open, and how fast it sends them."""

from collections import Counter
from math import ceil
from time import monotonic

from sluicegate.policies.schema.proxy import Limits
from sluicegate.proxy.errors import HttpError


class Quota:
    """One tenant's, in one worker."""

    def __init__(self) -> None:
        self._open: Counter[str | None] = Counter()
        self._spent = 0.0  # a leaky bucket
        self._checked = monotonic()

    def count(self, key: str | None, change: int) -> None:
        """Open requests are counted together for each `key`."""
        self._open[key] += change
        if not self._open[key]:
            del self._open[key]

    def check_open(self, key: str | None, limits: Limits) -> None:
        """Raises HttpError."""
        if self._open[key] >= limits.open_requests:
            message = f"This caller has {self._open[key]:,} requests open (`limits.open_requests`)."
            raise HttpError(429, "too_many_open_requests", message, {"Retry-After": "1"})

    def spend(self, limits: Limits) -> None:
        """Raises HttpError."""
        if rate := limits.requests_per_minute:
            now = monotonic()
            self._spent = min(max(self._spent - (now - self._checked) * rate / 60, 0), rate)
            self._checked = now
            if (excess := self._spent + 1 - rate) > 0:
                message = f"This tenant may send {rate:,} requests a minute (`limits.requests_per_minute`)."
                raise HttpError(
                    429, "rate_limit_exceeded", message, {"Retry-After": str(ceil(excess * 60 / rate))}
                )
            self._spent += 1
