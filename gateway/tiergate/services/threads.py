"""Keeps large inputs from stalling the event loop."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Below this many bytes, a hop to a thread costs more than the event loop would wait.
_INLINE_BYTES = 4096


async def sized(size: int, work: Callable[[], T], seconds: float | None = None) -> T:
    return work() if size <= _INLINE_BYTES else await asyncio.wait_for(asyncio.to_thread(work), seconds)
