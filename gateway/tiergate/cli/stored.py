"""Commands that work on the data folder itself, with the server up or down."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from tiergate.config.setup import Setup
    from tiergate.services.callers import Caller
    from tiergate.services.ledger import Ledger

T = TypeVar("T")


def with_ledger(setup: "Setup", act: Callable[["Ledger", "Caller"], Awaitable[T]], *, create: bool = False) -> T:
    from tiergate.services.callers import operator
    from tiergate.services.ledger import open_ledger

    async def run() -> T:
        async with open_ledger(setup, create=create) as ledger:
            return await act(ledger, operator())

    return asyncio.run(run())
