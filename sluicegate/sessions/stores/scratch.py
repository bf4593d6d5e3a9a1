"""State for replaying one conversation, which is dropped long before anything could expire."""

from collections.abc import Sequence

from sluicegate.sessions.stores import Change, Key


class ScratchStore:
    degraded = False

    def __init__(self) -> None:
        self._values: dict[Key, bytes | None] = {}

    async def read(self, keys: Sequence[Key]) -> list[bytes | None]:
        return list(map(self._values.get, keys))

    def update(self, key: Key, change: Change) -> None:
        entry = change(self._values.get(key))
        self._values[key] = entry.value if entry else None

    async def flush(self) -> None:
        """Nobody else sees it."""

    async def close(self) -> None:
        """It holds nothing but memory."""
