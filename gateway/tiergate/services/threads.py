"""Keeps large inputs from stalling the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Below this many bytes, a hop to a thread costs more than the event loop would wait.
_INLINE_BYTES = 4096
_MODELS = ThreadPoolExecutor(8, "classifier")


async def in_step() -> None:
    """Lets other requests catch up. Code that runs for several in a row stays in the CPU's caches."""
    await asyncio.sleep(0)


async def sized(size: int, work: Callable[[], T], seconds: float | None = None) -> T:
    return work() if size <= _INLINE_BYTES else await asyncio.wait_for(asyncio.to_thread(work), seconds)


async def inferred(work: Callable[[], T], seconds: float) -> T:
    """On threads of their own, so that a slow second signal holds up neither signing nor redaction."""
    return await asyncio.wait_for(asyncio.get_running_loop().run_in_executor(_MODELS, work), seconds)
