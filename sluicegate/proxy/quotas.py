"""How many requests each tenant has open, and how fast it sends them."""

from math import ceil
from time import monotonic

from sluicegate.policies.schema.proxy import Limits
from sluicegate.proxy.errors import HttpError


class Quota:
    """One tenant's, in one worker."""

    def __init__(self) -> None:
        self.open = 0
        self._spent = 0.0  # a leaky bucket
        self._checked = monotonic()

    def check(self, limits: Limits) -> None:
        """Raises Refusal."""
        if self.open >= limits.open_requests:
            message = f"This tenant has {self.open:,} requests open (`limits.open_requests`)."
            raise HttpError(429, "too_many_open_requests", message, {"Retry-After": "1"})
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
