"""Counts of open requests and of request rates, in Redis, which all replicas share."""

import asyncio
import secrets
import time
from contextlib import suppress
from itertools import islice

import structlog
from redis.exceptions import RedisClusterException, RedisError

from sluicegate.sessions.stores import RedisUrl
from sluicegate.sessions.stores.redis_client import RotatingRedisClient

TIMEOUT = 0.25
UPKEEP_TIMEOUT = 2.0
RETRY_SECONDS = 1.0
LEASE_SECONDS = 15.0  # a killed worker's requests count for this long
MOST_RETURNED = 10_000

_RETURNED_WITH_A_TAKE = 256
_AWAY = (RedisError, RedisClusterException, OSError)
_NOW = "local clock = redis.call('TIME') local now = clock[1] * 1000 + clock[2] / 1000"
# Returns 0 for a request that is taken, -1 if too many are open, or else the milliseconds to wait.
_TAKE = f"""{_NOW}
local ticket, lease, most, cost = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
if most > 0 then
  for at = 5, #ARGV do redis.call('ZREM', KEYS[1], ARGV[at]) end
  redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)
  if redis.call('ZCARD', KEYS[1]) >= most then return -1 end
end
if cost > 0 then
  local debt = math.max((redis.call('GET', KEYS[2]) or 0) - now, 0) + cost
  if debt > 60001 then return math.ceil(debt - 60000) end
  redis.call('SET', KEYS[2], string.format('%.3f', now + debt), 'PX', math.ceil(debt))
end
if most > 0 then
  redis.call('ZADD', KEYS[1], now + lease, ticket)
  redis.call('PEXPIRE', KEYS[1], lease)
end
return 0
"""
_RENEW = f"""{_NOW}
for at = 2, #ARGV do redis.call('ZADD', KEYS[1], now + ARGV[1], ARGV[at]) end
redis.call('PEXPIRE', KEYS[1], ARGV[1])
"""

log = structlog.get_logger()

Ticket = tuple[str, str]  # the key of a set of open requests, and a member of it


class RedisTallies:
    """A request waits for one command. One task gives tickets back, and tries Redis while it is away."""

    def __init__(self, url: RedisUrl) -> None:
        self._client = RotatingRedisClient(url)
        self._held: set[Ticket] = set()
        self._returned: set[Ticket] = set()  # until Redis is known to have dropped them
        self._is_away = self._is_closing = False
        self._wake = asyncio.Event()
        self._upkeep: asyncio.Task[None] | None = None

    def ticket(self, tenant: int, caller: int) -> Ticket:
        # The braces put one tenant's keys in one slot of a cluster.
        return f"sluicegate:v1:{{{tenant:x}}}:open:{caller:x}", secrets.token_hex(12)

    async def take(self, tenant: int, ticket: Ticket, most_open: int | None, per_minute: int | None) -> float:
        """0 if the request is taken or Redis is away, below 0 if too many are open, or seconds to wait."""
        self._upkeep = self._upkeep or asyncio.create_task(self._keep_up())
        wait = 0
        if not self._is_away:
            keys = ticket[0], f"sluicegate:v1:{{{tenant:x}}}:rate"
            values = ticket[1], _lease_ms(), most_open or 0, 60_000 / per_minute if per_minute else 0
            # This caller's last request may be among those that have yet to be written.
            ended = [own for key, own in islice(self._returned, _RETURNED_WITH_A_TAKE) if key == ticket[0]]
            try:
                async with asyncio.timeout(TIMEOUT):
                    wait = await (await self._client.connected()).eval(_TAKE, 2, *keys, *values, *ended)
            except _AWAY as error:
                self._note_away(error)
        if most_open and not wait:
            self._held.add(ticket)
        return wait / 1000

    def give_back(self, ticket: Ticket) -> None:
        self._held.discard(ticket)
        if len(self._returned) < MOST_RETURNED:  # the others' leases will run out
            self._returned.add(ticket)
        self._wake.set()

    async def close(self) -> None:
        self._is_closing = True
        self._wake.set()
        if self._upkeep:
            await self._upkeep
        with suppress(*_AWAY):
            await self._client.close()

    def _note_away(self, error: Exception) -> None:
        if not self._is_away:
            log.warning("limits_not_shared", error=type(error).__name__)
        self._is_away = True
        self._wake.set()

    async def _keep_up(self) -> None:
        renewed, is_last = time.monotonic(), False
        while not is_last:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), RETRY_SECONDS)
            self._wake.clear()
            is_last = self._is_closing
            if renews := self._is_away or time.monotonic() > renewed + LEASE_SECONDS / 3:
                renewed = time.monotonic()
            try:
                async with asyncio.timeout(UPKEEP_TIMEOUT):
                    await self._write(renews)
            except _AWAY as error:
                self._note_away(error)
                await asyncio.sleep(0 if self._is_closing else RETRY_SECONDS)

    async def _write(self, renews: bool) -> None:
        pipeline = (await self._client.connected()).pipeline(transaction=False)
        if was_away := self._is_away:
            pipeline.delete("sluicegate:v1:probe")  # a write, since a replica that is read-only answers PING
        returned = list(self._returned)
        for key, members in _by_key(returned).items():
            pipeline.zrem(key, *members)
        for key, members in _by_key(list(self._held) if renews else []).items():
            pipeline.execute_command("EVAL", _RENEW, 1, key, _lease_ms(), *members)
        await pipeline.execute()
        self._returned.difference_update(returned)
        if was_away:
            self._is_away = False
            log.info("limits_shared")


def _lease_ms() -> int:
    return int(LEASE_SECONDS * 1000)


def _by_key(tickets: list[Ticket]) -> dict[str, list[str]]:
    members: dict[str, list[str]] = {}
    for key, member in tickets:
        members.setdefault(key, []).append(member)
    return members
