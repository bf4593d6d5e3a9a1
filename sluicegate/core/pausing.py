"""Where work makes way for other callers' work, or stops once nobody waits for it."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

_ITEMS_AT_ONCE = 1000

on_pause: ContextVar[Callable[[], None] | None] = ContextVar("on_pause", default=None)


def keep_step() -> Awaitable[None]:
    """Let the other ready requests take the same step next, while its code is in the processor's cache."""
    return asyncio.sleep(0)


def pause_point() -> None:
    """Call this between the blocks of a long text, holding no lock. Outside a pool it does nothing."""
    if pause := on_pause.get():
        pause()


def paced(items: Collection[T]) -> Iterable[T]:
    """The items, with a pause point before them and after every so many."""
    if items:
        pause_point()
    return items if len(items) <= _ITEMS_AT_ONCE else _with_pauses(items)


def _with_pauses(items: Iterable[T]) -> Iterator[T]:
    rest = iter(items)
    while some := list(islice(rest, _ITEMS_AT_ONCE)):
        yield from some
        pause_point()
