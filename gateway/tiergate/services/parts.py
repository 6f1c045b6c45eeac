"""The processes and connections that a configuration calls for. A reload keeps each one that it does not change."""

from collections.abc import Callable, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class _Part(NamedTuple):
    settings: object
    value: Any
    closer: AsyncExitStack


class Parts:
    def __init__(self) -> None:
        self._open: list[_Part] = []

    async def get(self, settings: object, opener: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """The part that was opened with equal settings, or else a new one."""
        part = next((one for one in self._open if one.settings == settings), None)
        if part is None:
            closer = AsyncExitStack()
            self._open.append(part := _Part(settings, await closer.enter_async_context(opener()), closer))
        value: T = part.value
        return value

    async def close(self, but: Collection[object] = ()) -> None:
        async with AsyncExitStack() as closing:
            for part in [one for one in self._open if one.value not in but]:
                self._open.remove(part)
                closing.push_async_exit(part.closer)
