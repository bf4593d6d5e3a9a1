"""A cache that drops what was least recently used, and that no one owner can empty for the others."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class FairCache(Generic[K, V]):
    """When it is full, an owner that has over half of it drops an entry of its own."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[K, tuple[V, Hashable]] = OrderedDict()
        self._owned: dict[Hashable, OrderedDict[K, None]] = {}

    def get(self, key: K) -> V | None:
        if (entry := self._entries.get(key)) is None:
            return None
        self._entries.move_to_end(key)
        self._owned[entry[1]].move_to_end(key)
        return entry[0]

    def add(self, key: K, value: V, owner: Hashable) -> None:
        if key in self._entries:
            self._drop(key)
        if (owned := self._owned.get(owner)) is None:
            owned = self._owned[owner] = OrderedDict()
        self._entries[key], owned[key] = (value, owner), None
        if len(self._entries) > self._size:
            self._drop(next(iter(owned if len(owned) > self._size // 2 else self._entries)))

    def _drop(self, key: K) -> None:
        _, owner = self._entries.pop(key)
        del self._owned[owner][key]
        if not self._owned[owner]:
            del self._owned[owner]
