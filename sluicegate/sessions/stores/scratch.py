"""State for replaying one conversation, which is dropped long before anything could expire."""

import math
from collections.abc import Sequence

from sluicegate.sessions.stores import Change, Key


class ScratchStore:
    degraded = False

    def __init__(self) -> None:
        self._values: dict[Key, bytes | None] = {}
        self._owners: dict[str, str] = {}

    async def read(self, keys: Sequence[Key]) -> list[bytes | None]:
        return list(map(self._values.get, keys))

    def update(self, key: Key, change: Change, arrived: float = math.inf) -> None:
        entry = change(self._values.get(key))
        self._values[key] = entry.value if entry else None

    def claim(self, name: str, tenant: str) -> None:
        self._owners.setdefault(name, tenant)

    async def share_claims(self) -> None:
        """Nobody else sees them."""

    async def owner_of(self, name: str) -> str | None:
        return self._owners.get(name)

    async def erase(self, owner: str, at: float) -> None:
        self._values = {key: value for key, value in self._values.items() if key.owner != owner}

    async def flush(self) -> None:
        """Nobody else sees it."""

    async def close(self) -> None:
        """It holds nothing but memory."""
