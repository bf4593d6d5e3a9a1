"""State shared through Redis or Valkey, with the embedded store standing in while it is away."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import islice
from typing import Any

import structlog
from redis.exceptions import RedisClusterException, RedisError

from sluicegate.events.store import StoreError
from sluicegate.sessions.stores import CLAIM_SECONDS, ERASURE_SECONDS, Change, Entry, Key, RedisUrl
from sluicegate.sessions.stores.embedded import EmbeddedStore, is_due_for_renewal
from sluicegate.sessions.stores.redis_client import RotatingRedisClient

READ_TIMEOUT = 0.25
WRITE_TIMEOUT = 2.0
RETRY_INTERVAL = 1.0
ERASURES_INTERVAL = 1.0
BATCH = 32
# Changes past this many are kept locally only. Claims wait in the embedded store, and do not count.
MAX_PENDING = 10_000

# The format is in every key's name, so that releases with different formats can share a server.
_PREFIX = "sluicegate:v1"
_ERASURES = f"{_PREFIX}:erasures"  # a stream, from which replicas erase their own copies
_AWAY = (RedisError, RedisClusterException, OSError)  # TimeoutError is an OSError

# Sets a key, if it and its owner's time of erasure are as the change expects. Otherwise returns both.
_SWAP = """
local held, erased = redis.call('GET', KEYS[1]) or '', redis.call('GET', KEYS[2]) or ''
if held ~= ARGV[1] or erased ~= ARGV[2] then return {held, erased} end
if ARGV[3] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[4]) end
return 1
"""
# Makes or renews a claim unless another tenant has it, and returns the owner.
_CLAIM = """
local owner = redis.call('GET', KEYS[1]) or ARGV[1]
if owner == ARGV[1] then redis.call('SET', KEYS[1], owner, 'EX', ARGV[2]) end
return owner
"""

log = structlog.get_logger()


def _name(key: Key) -> str:
    # The braces put one owner's keys in one slot of a cluster.
    return f"{_PREFIX}:{{{key.owner}}}:{key.kind}:{key.name}"


def _applied(changes: Sequence[Change], value: bytes | None) -> Entry | None:
    entry = None
    for change in changes:
        entry = change(value)
        value = entry.value if entry else None
    return entry


class SharedStore:
    """Requests only read. One task writes, and is the only one to try Redis while it is away."""

    def __init__(self, url: RedisUrl, local: EmbeddedStore) -> None:
        self._client = RotatingRedisClient(url)
        self._local = local
        self._pending: dict[Key, list[tuple[Change, float]]] = {}  # each with its request's arrival
        self._backlog = 0
        self._writer: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()  # nothing is left to write, or Redis is away
        self._settled.set()
        self._claims_shared = asyncio.Event()
        if not local.unshared_claims(1):
            self._claims_shared.set()
        self.degraded = False
        self._closing = False  # redis-py may swallow a cancellation that comes as a command ends
        self._follower: asyncio.Task[None] | None = None
        with suppress(RuntimeError):  # with no event loop, the store is opened only to check its URL
            self._follower = asyncio.get_running_loop().create_task(self._follow())

    async def read(self, keys: Sequence[Key]) -> list[bytes | None]:
        # Taken first: a change that lands during the read is then applied twice, which is harmless.
        unwritten = [[change for change, _ in self._pending.get(key, ())] for key in keys]
        started = time.time()
        if (values := await self._fetch(keys)) is None:
            return await self._local.read(keys)
        for index, changes in enumerate(unwritten):
            if changes:
                entry = _applied(changes, values[index])
                values[index] = entry.value if entry else None
        # What other replicas know of an identity, its blocks above all, is kept for when Redis is away.
        key, value = keys[0], values[0]
        if key.kind == "identity" and await self._local.read([key]) != [value]:
            self._local.update(key, lambda _: Entry(value) if value else None, started)
        return values

    def update(self, key: Key, change: Change, arrived: float = math.inf) -> None:
        self._local.update(key, change, arrived)
        # Conversations give way first, since the history that clients resend can stand in for them.
        if self._backlog < MAX_PENDING * (0.9 if key.kind == "conversation" else 1):
            self._pending.setdefault(key, []).append((change, arrived))
            self._backlog += 1
            self._wake_writer()

    def claim(self, name: str, tenant: str) -> None:
        self._local.claim(name, tenant, unshared=True)
        if self._local.degraded:  # the disk is full, so it can only wait in memory
            self.update(Key("claim", name), lambda held: Entry(held or tenant.encode(), CLAIM_SECONDS))
        self._claims_shared.clear()
        self._wake_writer()

    async def share_claims(self) -> None:
        if not self.degraded:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._claims_shared.wait(), READ_TIMEOUT)

    async def owner_of(self, name: str) -> str | None:
        held = self._local.find_claim(name)
        # Until Redis has taken this machine's claim, another replica's may turn out to be the first.
        if held is None or held.unshared:
            [found] = await self._fetch([Key("claim", name)]) or [None]
            if found:
                if held is None:
                    self.claim(name, found.decode())  # keeps a copy here, and renews it there
                return found.decode()
        if held and is_due_for_renewal(held):
            self.claim(name, held.tenant)
        return held.tenant if held else None

    async def erase(self, owner: str, at: float) -> None:
        await self._local.erase(owner, at)
        try:
            async with self._redis(WRITE_TIMEOUT) as redis:
                await redis.set(_name(Key("erasure", owner)), at, ex=ERASURE_SECONDS)
                await redis.delete(_name(Key("identity", owner)))
                await redis.xadd(_ERASURES, {owner: at}, minid=int(at - ERASURE_SECONDS) * 1000)
                await redis.expire(_ERASURES, ERASURE_SECONDS)
            names = redis.scan_iter(_name(Key("conversation", owner, "*")), count=2000)
            while True:
                async with self._redis(WRITE_TIMEOUT * 30):  # a step may pass many keys without a match
                    if (name := await anext(names, None)) is None:
                        break
                    await redis.delete(name)
        except _AWAY:
            raise StoreError("the session store is unavailable: erase again later") from None
        await self.flush()

    async def flush(self) -> None:
        await self._settled.wait()

    async def close(self) -> None:
        await self.flush()
        self._closing = True
        for task in filter(None, (self._follower, self._writer)):
            task.cancel()
            await asyncio.wait([task])
        with suppress(*_AWAY):
            await self._client.close()
        await self._local.close()

    @asynccontextmanager
    async def _redis(self, timeout: float) -> AsyncIterator[Any]:
        async with asyncio.timeout(timeout):
            yield await self._client.connected()

    async def _fetch(self, keys: Sequence[Key]) -> list[bytes | None] | None:
        """None if Redis is away."""
        if not self.degraded:
            try:
                async with self._redis(READ_TIMEOUT) as redis:
                    return list(await redis.mget([_name(key) for key in keys]))
            except _AWAY as error:
                self._note_away(error)
                self._wake_writer()
        return None

    async def _follow(self) -> None:
        """Apply other replicas' erasures to this machine's copies, and send claims left by a dead worker."""
        last = b"0"
        while not self._closing:
            await asyncio.sleep(ERASURES_INTERVAL)
            if self._local.unshared_claims(1):
                self._claims_shared.clear()
                self._wake_writer()
            with suppress(*_AWAY, StoreError):
                while not self.degraded:
                    async with self._redis(WRITE_TIMEOUT) as redis:
                        erasures = await redis.xrange(_ERASURES, b"(" + last, count=BATCH)
                    if not erasures:
                        break
                    for position, fields in erasures:
                        [(owner, at)] = fields.items()
                        await self._local.erase(owner.decode(), float(at))
                        last = position

    def _note_away(self, error: Exception) -> None:
        if not self.degraded:
            log.warning("redis_away", error=type(error).__name__)
        self.degraded = True

    def _wake_writer(self) -> None:
        if not self.degraded:
            self._settled.clear()
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())

    async def _write_all(self) -> None:
        try:
            while not self._closing and (self._pending or self.degraded or not self._claims_shared.is_set()):
                if self.degraded:
                    self._settled.set()
                    await asyncio.sleep(RETRY_INTERVAL)
                try:
                    async with self._redis(WRITE_TIMEOUT) as redis:
                        if self.degraded:
                            await redis.ping()
                        if not self._claims_shared.is_set():
                            await self._write_claims(redis)
                        await self._write_changes(redis)
                except _AWAY as error:
                    self._note_away(error)
                else:
                    if self.degraded:
                        log.info("redis_back")
                    self.degraded = False
                    self._settled.clear()
        finally:
            self._settled.set()

    async def _write_claims(self, redis: Any) -> None:
        claims = self._local.unshared_claims(BATCH)
        pipeline = redis.pipeline(transaction=False)
        for name, tenant in claims.items():
            pipeline.execute_command("EVAL", _CLAIM, 1, _name(Key("claim", name)), tenant, CLAIM_SECONDS)
        for name, owner in zip(claims, await pipeline.execute(), strict=True):
            self._local.settle_claim(name, owner.decode())
        # On a full disk the same claims would be found again and again.
        if self._local.degraded or not self._local.unshared_claims(1):
            self._claims_shared.set()

    async def _write_changes(self, redis: Any) -> None:
        # Most keys are new. For the others the first swap fails, and so fetches the value.
        expected = dict.fromkeys(islice(self._pending, BATCH), (b"", b""))
        while expected:
            pipeline = redis.pipeline(transaction=False)
            counts = [len(self._pending[key]) for key in expected]
            for key, (old, erased) in expected.items():
                changes = [change for change, arrived in self._pending[key] if arrived > float(erased or 0)]
                if not changes:
                    pipeline.exists(_name(key))  # holds its place among the replies
                    continue
                value, seconds = _applied(changes, old or None) or (b"", 0)
                names = _name(key), _name(Key("erasure", key.owner))
                pipeline.execute_command("EVAL", _SWAP, 2, *names, old, erased, value, int(seconds * 1000))
            for key, count, reply in zip(list(expected), counts, await pipeline.execute(), strict=True):
                if isinstance(reply, list):
                    expected[key] = (reply[0], reply[1])
                    continue
                del expected[key]
                self._backlog -= count
                if later := self._pending.pop(key)[count:]:
                    self._pending[key] = later
