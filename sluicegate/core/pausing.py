"""Lets long work on a pool's thread make way for other callers' work, or stop once nobody waits for it."""

from collections.abc import Callable
from contextvars import ContextVar

on_pause: ContextVar[Callable[[], None] | None] = ContextVar("on_pause", default=None)


def pause_point() -> None:
    """Call this between the blocks of a long text, holding no lock. Outside a pool it does nothing."""
    if pause := on_pause.get():
        pause()
