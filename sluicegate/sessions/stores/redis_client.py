"""From `state.redis_url` to a client: of one server, of a cluster, or of the master that Sentinels name."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import Sentinel
from redis.backoff import NoBackoff
from redis.exceptions import ResponseError

from sluicegate.core import InputError
from sluicegate.sessions.stores import RedisUrl

SENTINEL_PORT = 26379
SENTINEL_TIMEOUT = 0.5  # then the next one is asked


def _options() -> dict[str, Any]:
    # One quick retry replaces a connection that the server dropped while it was idle.
    return {"retry": Retry(NoBackoff(), 1), "max_connections": 1024}


class RedisClient:
    def __init__(self, url: str) -> None:
        self._url = url
        self._sentinel: Sentinel | None = None
        self._known = url.partition(":")[0].endswith("+sentinel")  # whether it is a cluster or not
        self._asking = asyncio.Lock()
        try:
            self._redis = self._master() if self._known else Redis.from_url(url, **_options())
        except ValueError:
            # The library's message may quote a password that it took for the port.
            examples = "redis://host:6379/0 or redis+sentinel://host1:26379,host2:26379/mymaster/0"
            raise InputError(f"state.redis_url is not a valid URL, such as {examples}") from None

    async def connected(self) -> Any:
        if not self._known:
            async with self._asking:
                with suppress(ResponseError):  # a hosted service may forbid INFO
                    if not self._known and (await self._redis.info("cluster")).get("cluster_enabled"):
                        await self._redis.aclose()
                        self._redis = RedisCluster.from_url(self._url, **_options())
                self._known = True
        return self._redis

    async def close(self) -> None:
        for client in (self._redis, *(self._sentinel.sentinels if self._sentinel else ())):
            await client.aclose()

    def _master(self) -> Any:
        """redis[s]+sentinel://[user:password@]host[:port],.../name[/db][?sentinel_password=...]"""
        scheme, _, rest = self._url.partition("+sentinel://")
        location, _, rest = rest.partition("/")
        login, _, hosts = location.rpartition("@")
        path, _, query = rest.partition("?")
        name, _, database = path.partition("/")
        addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
        if not name or not all(address.hostname for address in addresses) or int(database or 0) < 0:
            raise ValueError
        given = dict(parse_qsl(query))
        sentinel_login = {key: given.pop(f"sentinel_{key}", None) for key in ("username", "password")}
        # The library reads the login, the database and the options, as it would for one server.
        master: dict[str, Any] = dict(parse_url(f"redis://{login}@/{database}?{urlencode(given)}"))
        tls = {key: value for key, value in master.items() if key.startswith("ssl_")}
        self._sentinel = Sentinel(
            [(str(address.hostname), address.port or SENTINEL_PORT) for address in addresses],
            sentinel_kwargs={"ssl": scheme == "rediss", "socket_timeout": SENTINEL_TIMEOUT, **tls}
            | sentinel_login,
        )
        return self._sentinel.master_for(unquote(name), ssl=scheme == "rediss", **_options() | master)


class RotatingRedisClient:
    """Connects anew when its URL changes. One that cannot be used leaves the last in force."""

    def __init__(self, url: RedisUrl) -> None:
        self._latest_url = url if callable(url) else lambda: url
        self._url = self._latest_url()
        self._clients = [RedisClient(self._url)]

    async def connected(self) -> Any:
        with suppress(InputError):
            if (url := self._latest_url()) != self._url:
                self._url = url
                self._clients.append(RedisClient(url))
                if len(self._clients) > 2:  # the one before may have commands under way
                    await self._clients.pop(0).close()
        return await self._clients[-1].connected()

    async def close(self) -> None:
        for client in self._clients:
            await client.close()
