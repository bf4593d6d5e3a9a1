"""Sharing the event loop between requests."""

import asyncio
from typing import TypeVar

T = TypeVar("T")

INLINE_BYTES = 1 << 18


async def keep_step() -> None:
    """Let the other ready requests take the same step next, while its code is in the processor's cache."""
    await asyncio.sleep(0)
