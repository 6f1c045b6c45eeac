"""Keeps a long-lived process small. The calls are glibc's; other C libraries lack them, and do without."""

import ctypes
import gc
from contextlib import suppress

_M_ARENA_MAX = -8


def restrain() -> None:
    """Before any thread starts. Each would get a heap of its own, and keep whatever it once needed."""
    with suppress(AttributeError, OSError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def settle() -> None:
    """Once started. What is loaded by now lives for good, and each full collection would walk it again."""
    gc.collect()
    gc.freeze()
    with suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)
