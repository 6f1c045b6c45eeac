"""Records that the store could not take when they happened. They wait in memory until it is back."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable

from tiergate.errors import StoreError

Write = Callable[[], Awaitable[object]]

_BYTES_KEPT = 64 * 2**20
_BYTES_EACH = 2048

logger = logging.getLogger(__name__)


class Backlog:
    def __init__(self) -> None:
        self._waiting: deque[tuple[str, int, Write]] = deque()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, what: str, size: int, write: Write) -> None:
        if self._bytes + size + _BYTES_EACH > _BYTES_KEPT:
            logger.error("Too much already waits for the store, so %s will not be recorded", what)
        else:
            self._bytes += size + _BYTES_EACH
            self._waiting.append((what, size + _BYTES_EACH, write))

    async def flush(self) -> None:
        """Raises, and keeps the rest, while the store still fails."""
        while self._waiting:
            what, size, write = self._waiting[0]
            try:
                await write()
            except StoreError:
                raise
            except Exception:
                logger.exception("Could not record %s", what)
            self._waiting.popleft()
            self._bytes -= size

    async def close(self) -> None:
        try:
            await self.flush()
        except StoreError:
            for what, _, _ in self._waiting:
                logger.error("The store is still failing, so %s was never recorded", what)
