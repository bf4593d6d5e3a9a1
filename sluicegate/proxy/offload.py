"""Sharing the event loop between requests."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

INLINE_BYTES = 1 << 18


async def keep_step() -> None:
    """Let the other ready requests take the same step next, while its code is in the processor's cache."""
    await asyncio.sleep(0)


async def run_by_size(size: int, work: Callable[[], T]) -> T:
    """Parse a big body on a thread, so that other streams keep moving."""
    return work() if size <= INLINE_BYTES else await asyncio.to_thread(work)
