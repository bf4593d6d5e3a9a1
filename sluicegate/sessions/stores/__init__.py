"""Where session state lives. Stores hold opaque bytes, so every rule of the state is written once."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

DAY = 86400
CLAIM_SECONDS = 30 * DAY
# Outlasts the longest block, so that a replica that was down still hears of the erasure in time.
ERASURE_SECONDS = 31 * DAY

RedisUrl = str | Callable[[], str]  # a function, where its password may be rotated

Kind = Literal["identity", "conversation", "lengths", "claim", "erasure", "mask", "prompt"]


class Key(NamedTuple):
    kind: Kind
    owner: str  # a hash; keys that are read together share it
    name: str = ""
    tenant: str = ""  # whose share of the space it takes; not part of its address


class Entry(NamedTuple):
    value: bytes
    seconds: float = DAY  # until it expires


# From the stored value to the next, or to None to delete it. It may be called more than once.
Change = Callable[[bytes | None], Entry | None]


class SessionStore(Protocol):
    @property
    def degraded(self) -> bool:
        """Whether state is not being kept or shared as it should be."""

    async def read(self, keys: Sequence[Key]) -> list[bytes | None]:
        """Read one owner's keys, with every change that this process has made."""

    def update(self, key: Key, change: Change, arrived: float = math.inf) -> None:
        """Apply a change atomically, without waiting for the network.

        It is dropped if the key's owner was erased after the request behind it `arrived`.
        """

    def claim(self, name: str, tenant: str) -> None:
        """The first tenant to claim a name keeps it, for as long as it is in use and 30 days more."""

    async def share_claims(self) -> None:
        """Wait until other replicas can see the claims, or briefly if the store is slow."""

    async def owner_of(self, name: str) -> str | None: ...

    async def erase(self, owner: str, at: float) -> None:
        """Delete the owner's state, and drop changes from requests that had arrived. Raises StoreError."""

    async def flush(self) -> None:
        """Wait until other processes can see the changes, unless the store is away."""

    async def close(self) -> None: ...
