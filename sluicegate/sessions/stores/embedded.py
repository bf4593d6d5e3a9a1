"""The default store: a SQLite file in the state folder, which a machine's workers share."""

import asyncio
import math
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from sluicegate.core import InputError
from sluicegate.events.batches import BatchQueue
from sluicegate.events.store import StoreError
from sluicegate.sessions.stores import CLAIM_SECONDS, DAY, ERASURE_SECONDS, Change, Entry, Key, Kind
from sluicegate.sessions.stores.file import PUT, StateFile

# Each kind has its own space, so that no amount of clean traffic pushes out an identity's record.
MEGABYTES: dict[Kind, float] = {
    "identity": 320,
    "conversation": 96,
    "lengths": 8,
    "claim": 128,
    "erasure": 64,
    "mask": 256,
    "prompt": 128,
}
# Deleting goes in steps this small because it runs on the event loop.
TRIM_AFTER_WRITES, ROWS_A_DELETE = 16, 32
CHECKPOINT_SECONDS = 0.25

_FAILURES = (sqlite3.Error, OSError)


class StoredClaim(NamedTuple):
    tenant: str
    expires: float
    unshared: bool


def _address(key: Key) -> bytes:
    """As in format 1, whose files have this hash of a key and not the key."""
    return blake2b(f"{key.kind}:{key.owner}:{key.name}".encode(), digest_size=16).digest()[:12]


class EmbeddedStore:
    def __init__(self, folder: Path | None) -> None:
        try:
            self._file = StateFile(folder)
            self._file.migrate()
        except _FAILURES as error:
            place, cause = folder or "a temporary file", getattr(error, "strerror", error)
            raise InputError(f"cannot keep session state in {place}: {cause}") from None
        self._folder = folder
        self._writes = dict.fromkeys(MEGABYTES, 0)
        self._checkpoints: BatchQueue[Path] = BatchQueue(
            "sessions", lambda batch: StateFile.checkpoint(batch[0]), capacity=1, pause=CHECKPOINT_SECONDS
        )
        self.degraded = False  # the last write failed, as on a full disk

    async def read(self, keys: Sequence[Key]) -> list[bytes | None]:
        """In one statement, since each has a transaction of its own."""
        addresses, marks = list(map(_address, keys)), ",".join("?" * len(keys))
        sql = f"SELECT address, value FROM entries WHERE address IN ({marks}) AND expires > ?"
        try:
            return list(map(dict(self._file.execute(sql, (*addresses, time.time()))).get, addresses))
        except _FAILURES:
            self.degraded = True
            return [None] * len(keys)

    def update(self, key: Key, change: Change, arrived: float = math.inf) -> None:
        with self._writing():
            if arrived > self._erased_at(key.owner):
                self._put(key, change(self._get(key)))

    def claim(self, name: str, tenant: str, *, unshared: bool = False) -> None:
        with self._writing():
            held = self.find_claim(name)
            if held is None or (held.tenant == tenant and is_due_for_renewal(held)):
                self._put_claim(name, tenant, unshared)

    async def share_claims(self) -> None:
        """Every claim is visible as soon as it is made."""

    def settle_claim(self, name: str, tenant: str) -> None:
        """Keep the owner that Redis has, which all replicas agree on."""
        with self._writing():
            self._put_claim(name, tenant, unshared=False)

    def find_claim(self, name: str) -> StoredClaim | None:
        sql = "SELECT tenant, expires, unshared IS NOT NULL FROM entries WHERE address = ? AND expires > ?"
        with suppress(*_FAILURES):
            for row in self._file.execute(sql, (_address(Key("claim", name)), time.time())).fetchall():
                return StoredClaim(*row)
        return None

    def unshared_claims(self, limit: int) -> dict[str, str]:
        """Each one's name and tenant."""
        sql = "SELECT unshared, tenant FROM entries WHERE unshared IS NOT NULL LIMIT ?"
        with suppress(*_FAILURES):
            return dict(self._file.execute(sql, (limit,)))
        return {}

    async def owner_of(self, name: str) -> str | None:
        if (held := self.find_claim(name)) and is_due_for_renewal(held):
            self.claim(name, held.tenant)
        return held.tenant if held else None

    async def erase(self, owner: str, at: float) -> None:
        try:
            with self._file.locked():
                if self._erased_at(owner) >= at:
                    return
                self._put(Key("erasure", owner), Entry(b"%r" % at, ERASURE_SECONDS))
                self._put(Key("identity", owner), None)
            # Format 1 did not note whose a conversation is, so any of those might be the owner's.
            while self._delete_some("owner IN (?, '')", owner):
                await asyncio.sleep(0)
            if self._folder and not await asyncio.to_thread(StateFile.scrub, self._folder):
                raise StoreError("session state is deleted, but SQLite's log holds a copy: erase again")
        except _FAILURES as error:
            raise StoreError(f"the session store is unavailable: {error}") from None

    async def flush(self) -> None:
        """Every change is visible as soon as it is made."""

    async def close(self) -> None:
        self._checkpoints.close(timeout=1)
        self._file.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._file.locked():
                yield
        except _FAILURES:
            self.degraded = True
        else:
            self.degraded = False

    def _get(self, key: Key) -> bytes | None:
        sql = "SELECT value FROM entries WHERE address = ? AND expires > ?"
        rows = self._file.execute(sql, (_address(key), time.time())).fetchall()
        return rows[0][0] if rows else None

    def _erased_at(self, owner: str) -> float:
        return float(self._get(Key("erasure", owner)) or 0)

    def _put_claim(self, name: str, tenant: str, unshared: bool) -> None:
        entry = Entry(tenant.encode(), CLAIM_SECONDS)
        self._put(Key("claim", name, tenant=tenant), entry, name if unshared else None)

    def _put(self, key: Key, entry: Entry | None, unshared: str | None = None) -> None:
        if entry is None:
            self._file.execute("DELETE FROM entries WHERE address = ?", (_address(key),))
            return
        owner, expires = key.owner if key.kind == "conversation" else None, time.time() + entry.seconds
        self._file.execute(PUT, (_address(key), key.kind, key.tenant, expires, entry.value, owner, unshared))
        self._writes[key.kind] += 1
        if self._writes[key.kind] % TRIM_AFTER_WRITES == 0:
            self._trim(key.kind)
            if self._folder:
                self._checkpoints.put(self._folder)

    def _trim(self, kind: Kind) -> None:
        """Delete expired entries, then those of whichever tenant has the most, until the rest fit."""
        tenants = "SELECT tenant FROM usage WHERE kind = ?1"
        self._delete(f"kind = ?1 AND tenant IN ({tenants}) AND expires <= ?2", kind, time.time())
        usage = "SELECT total(bytes) > ?, tenant, max(bytes) FROM usage WHERE kind = ?"
        while True:
            [(full, largest, _)] = self._file.execute(usage, (MEGABYTES[kind] * 2**20, kind))
            if not full or not self._delete("kind = ? AND tenant = ? ORDER BY expires", kind, largest):
                return

    def _delete_some(self, clauses: str, *values: object) -> int:
        with self._file.locked():
            return self._delete(clauses, *values)

    def _delete(self, clauses: str, *values: object) -> int:
        some = f"SELECT address FROM entries WHERE {clauses} LIMIT {ROWS_A_DELETE}"
        return self._file.execute(f"DELETE FROM entries WHERE address IN ({some})", values).rowcount


def is_due_for_renewal(claim: StoredClaim) -> bool:
    """An id that is in use stays owned, at the cost of one write a day."""
    return claim.expires < time.time() + CLAIM_SECONDS - DAY
