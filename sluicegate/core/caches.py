"""Bounded caches that drop what was least recently used."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class SizedCache(Generic[K, V]):
    """The sizes of its values add up to at most `capacity`. Threads may share it."""

    def __init__(self, capacity: int, size_of: Callable[[V], int]) -> None:
        self._capacity = self._room = capacity
        self._size_of = size_of
        self._entries: OrderedDict[K, V] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            if (value := self._entries.get(key)) is not None:
                self._entries.move_to_end(key)
            return value

    def add(self, key: K, value: V) -> None:
        size = self._size_of(value)
        with self._lock:
            if key not in self._entries and size <= self._capacity:
                self._entries[key] = value
                self._room -= size
            while self._room < 0:
                self._room += self._size_of(self._entries.popitem(last=False)[1])


class FairCache(Generic[K, V]):
    """No one owner can empty it: when it is full, one that has over half of it drops an entry of its own."""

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
