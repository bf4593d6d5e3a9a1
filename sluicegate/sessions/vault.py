"""Keeps the key behind stand-ins, and what must be known of requests that the upstream remembers, sealed."""

import asyncio
import hmac
import os
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any

import orjson

from sluicegate.core import PolicyError
from sluicegate.core.secrets import find_secret
from sluicegate.filters.masking.stand_ins import MaskedValue, Reach
from sluicegate.sessions.stores import CLAIM_SECONDS, DAY, Change, Entry, Key, Kind, SessionStore

KEY_VARIABLE = "SLUICEGATE_MASK_KEY"
SHORTEST_KEY = 32  # characters
REFRESH_SECONDS = 30
MAX_SEALED_BYTES = 1 << 20

_SHARED_KEY = Key("mask", "key")
_KEY_SECONDS = 400 * DAY  # from its last use
_NONCE_BYTES = 12
_SHARING_SECONDS = 1
_PROMPTS_AT_EACH_END, _MOST_QUOTES = 4, 256

Table = Mapping[str, MaskedValue]  # by tag, oldest first
Row = Sequence[Any]  # its first item names it


def given_key() -> bytes | None:
    """The operator's own. Raises PolicyError."""
    if (given := find_secret(KEY_VARIABLE)) and len(given) < SHORTEST_KEY:
        raise PolicyError(
            f"{KEY_VARIABLE} needs {SHORTEST_KEY} random characters or more, as from `openssl rand -hex 32`"
        )
    return sha256(given.encode("utf-8", "surrogateescape")).digest() if given else None


class Vault:
    def __init__(self, store: SessionStore) -> None:
        self._store = store
        self._key = os.urandom(32)
        self._fresh_until = 0.0

    async def key_of(self, tenant: str) -> bytes:
        """Raises PolicyError."""
        if time.monotonic() > self._fresh_until:
            self._key = given_key() or await self._agreed_key()
            self._fresh_until = time.monotonic() + (1 if self._store.degraded else REFRESH_SECONDS)
        return _derived(self._key, tenant)

    async def recall(self, tenant: str, handle: str) -> Table:
        rows = await self._read("mask", tenant, handle)
        return {tag: MaskedValue(kind, value, Reach(reach)) for tag, kind, value, reach in rows}

    async def remember(self, tenant: str, handle: str, table: Table, seconds: float) -> None:
        """Add to what the handle has. Every worker and replica sees it once this returns."""
        await self._add(
            "mask", tenant, handle, [(tag, *masked) for tag, masked in table.items()], seconds, list
        )

    async def recall_prompts(self, tenant: str, handle: str) -> dict[str, str]:
        """By digest: where the upstream has a turn's system messages, or "" for a part that was quoted."""
        return {row[0]: row[1] for row in await self._read("prompt", tenant, handle)}

    async def remember_prompts(self, tenant: str, handle: str, paths: Mapping[str, str]) -> None:
        await self._add("prompt", tenant, handle, paths.items(), CLAIM_SECONDS, _first_and_last)

    async def _read(self, kind: Kind, tenant: str, handle: str) -> list[Row]:
        place, secret = await self._place_of(kind, tenant, handle)
        [sealed] = await self._store.read([place])
        return _opened(sealed, secret)

    async def _add(
        self,
        kind: Kind,
        tenant: str,
        handle: str,
        rows: Collection[Row],
        seconds: float,
        trim: Callable[[list[Row]], list[Row]],
    ) -> None:
        place, secret = await self._place_of(kind, tenant, handle)

        def change(held: bytes | None) -> Entry:
            by_name = {row[0]: row for row in (*_opened(held, secret), *rows)}
            return Entry(_sealed(trim(list(by_name.values())), secret), seconds)

        await self._write(place, change)

    async def _agreed_key(self) -> bytes:
        """The first worker's becomes everyone's. If the store loses it, the next to look puts it back."""
        proposed = self._key

        def keep(held: bytes | None) -> Entry:
            """It meets this machine's copy before Redis's, so a new worker proposes what the old ones had."""
            nonlocal proposed
            proposed = held or proposed
            return Entry(proposed, _KEY_SECONDS)

        await self._write(_SHARED_KEY, keep)
        [agreed] = await self._store.read([_SHARED_KEY])
        if agreed and agreed != self._key and not self._store.degraded:
            # This machine's copy, which serves while Redis is away, must be the same.
            await self._write(_SHARED_KEY, lambda _: Entry(agreed, _KEY_SECONDS))
        return agreed or proposed

    async def _write(self, key: Key, change: Change) -> None:
        self._store.update(key, change)
        with suppress(TimeoutError):  # a busy store may never run out of changes
            async with asyncio.timeout(_SHARING_SECONDS):
                await self._store.flush()

    async def _place_of(self, kind: Kind, tenant: str, handle: str) -> tuple[Key, bytes]:
        """The store never has the handle, and without it nothing opens."""
        secret = _derived(await self.key_of(tenant), handle)
        return Key(kind, _derived(secret, "place").hex()[:32], tenant=tenant), _derived(secret, "seal")


def _first_and_last(rows: list[Row]) -> list[Row]:
    prompts, quotes = [row for row in rows if row[1]], [row for row in rows if not row[1]]
    later = prompts[_PROMPTS_AT_EACH_END:]
    return [*prompts[:_PROMPTS_AT_EACH_END], *later[-_PROMPTS_AT_EACH_END:], *quotes[:_MOST_QUOTES]]


def _derived(key: bytes, name: str) -> bytes:
    return hmac.digest(key, name.encode("utf-8", "replace"), "sha256")


def _sealed(rows: list[Row], secret: bytes) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # slow to import, and seldom needed

    while len(data := orjson.dumps(rows)) > MAX_SEALED_BYTES:
        del rows[: len(rows) // 4 + 1]
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(secret).encrypt(nonce, data, None)


def _opened(sealed: bytes | None, secret: bytes) -> list[Row]:
    if not sealed:
        return []
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    rows: list[Row] = orjson.loads(AESGCM(secret).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None))
    return rows
