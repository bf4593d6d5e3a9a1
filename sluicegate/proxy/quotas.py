"""How many requests each tenant has open, and how fast it sends them."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache, partial
from hashlib import blake2b
from math import ceil
from typing import TYPE_CHECKING

from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.tallies import Tallies
from sluicegate.sessions.stores import RedisUrl

if TYPE_CHECKING:
    from sluicegate.proxy.redis_tallies import RedisTallies

OPEN_IN_A_WORKER = 4096  # unless `limits.open_requests` is set
# A caller may have its reply a moment before another worker has counted that request as closed.
SETTLE_SECONDS = 0.05

Scope = tuple[str, str | None]  # a tenant, and with no tenants a key, which is all that tells callers apart


class Quotas:
    """One in each worker. A limit that is set is counted on the machine, and then among replicas."""

    def __init__(self, tallies: Tallies | None = None, redis_url: RedisUrl | None = None) -> None:
        self._open: Counter[Scope] = Counter()
        self._machine = tallies or Tallies()
        self._replicas: RedisTallies | None = None
        if redis_url:
            from sluicegate.proxy import redis_tallies

            self._replicas = redis_tallies.RedisTallies(redis_url)

    async def admit(self, call: Call) -> Callable[[], object]:
        """Returns what to call when the request has ended. Raises HttpError."""
        scope, limits = (call.policy.name, call.key if call.keyless else None), call.policy.limits
        most, rate = limits.open_requests, limits.requests_per_minute
        # One request makes several guardrail calls, and a worker may pass each to another.
        is_shared = (most or rate) and not call.route.contract
        if call.strict and not (most and is_shared) and self._open[scope] >= (most or OPEN_IN_A_WORKER):
            raise _too_many_open(most or OPEN_IN_A_WORKER)
        self._open[scope] += 1
        if not (call.strict and is_shared):
            return partial(self._leave, scope)
        with ExitStack() as held:
            held.callback(self._leave, scope)
            if not await self._take(scope, most, rate, held):
                await asyncio.sleep(SETTLE_SECONDS)
                if not await self._take(scope, most, rate, held):
                    raise _too_many_open(most or 0)
            return held.pop_all().close

    async def spend(self, call: Call) -> None:
        """Count a guardrail call towards its tenant's rate. Raises HttpError."""
        if call.strict and (rate := call.policy.limits.requests_per_minute):
            await self._take((call.policy.name, None), None, rate, ExitStack())

    async def close(self) -> None:
        if self._replicas:
            await self._replicas.close()

    def _leave(self, scope: Scope) -> None:
        self._open[scope] -= 1
        if not self._open[scope]:
            del self._open[scope]

    async def _take(self, scope: Scope, most: int | None, rate: int | None, held: ExitStack) -> bool:
        """False if too many are open. A refused request counts for nothing. Raises HttpError for the rate."""
        tenant, caller, wait = _name((scope[0], None)), _name(scope), 0.0
        with ExitStack() as taken:
            if most:
                if not self._machine.open(caller, most):
                    return False
                taken.callback(self._machine.close, caller)
            if rate:
                wait = self._machine.spend(tenant, rate)
            if self._replicas and not wait:
                ticket = self._replicas.ticket(tenant, caller)
                if most:
                    taken.callback(self._replicas.give_back, ticket)
                if (wait := await self._replicas.take(tenant, ticket, most, rate)) and rate:
                    self._machine.spend(tenant, rate, -1)
            if wait > 0:
                message = f"This tenant may send {rate:,} requests a minute (`limits.requests_per_minute`)."
                raise HttpError(429, "rate_limit_exceeded", message, {"Retry-After": str(ceil(wait))})
            if not wait:
                held.push(taken.pop_all())
            return not wait


@lru_cache(maxsize=1024)
def _name(scope: Scope) -> int:
    """The same in every process. It fits a signed 64-bit cell, and shows no key."""
    return int.from_bytes(blake2b(ascii(scope).encode(), digest_size=8).digest()) >> 1


def _too_many_open(most: int) -> HttpError:
    message = f"This caller has {most:,} requests open (`limits.open_requests`)."
    return HttpError(429, "too_many_open_requests", message, {"Retry-After": "1"})
