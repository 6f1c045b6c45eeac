"""The OPA that Tiergate runs for `policy.dir`, and starts again when it dies or stalls."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from tiergate.config.endpoints import PolicyServer
from tiergate.errors import PolicyError, SetupError
from tiergate.policy.document import Custom
from tiergate.policy.misspellings import check_spelling
from tiergate.policy.opa_client import OpaClient
from tiergate.policy.opa_process import OpaProcess, find_program, run_opa
from tiergate.policy.rego_folder import Rules

LOOK_SECONDS = 0.5
_LONGEST_PAUSE = 10
# A slow rule must not pass for a stalled server, or one call could have every other denied.
_TIMEOUTS_TO_STALL = 3

logger = logging.getLogger(__name__)


class OwnOpa:
    """Every start is from the rules in memory, so what has become of the folder makes no difference."""

    def __init__(self, settings: PolicyServer, rules: Rules) -> None:
        self.program, self._rules, self._timeout = find_program(settings), rules, settings.timeout
        self._running = AsyncExitStack()
        self._client: OpaClient | None = None
        self._down = "OPA has not started."
        self.process: OpaProcess | None = None

    async def violations(self, redacted_input: dict[str, Any]) -> list[Custom]:
        if self._client is None:
            raise PolicyError(self._down)
        return await self._client.violations(redacted_input)

    async def start(self) -> None:
        self.process = await self._running.enter_async_context(run_opa(self.program, self._rules))
        self._client = self.process.client(self._timeout)
        self._running.push_async_callback(self._client.close)

    async def stop(self, why: str) -> None:
        self._client, self._down = None, why
        await self._running.aclose()

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if self.process and self.process.alive and await self.process.answers(_TIMEOUTS_TO_STALL * self._timeout):
                continue
            fate = "stopped answering" if self.process and self.process.alive else "died"
            why = f"OPA {fate}, and is being restarted."
            logger.error("%s", why)
            await self.stop(why)
            await self._start_again()

    async def _start_again(self) -> None:
        pause = LOOK_SECONDS
        while True:
            try:
                return await self.start()
            except SetupError as error:
                if self._down != (why := f"OPA cannot be restarted. {error}"):
                    logger.error("%s", why)
                self._down = why
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))


@asynccontextmanager
async def open_own_opa(settings: PolicyServer, rules: Rules) -> AsyncIterator[OwnOpa]:
    opa = OwnOpa(settings, rules)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(opa.stop, "OPA has been stopped.")
        await opa.start()
        await check_spelling(opa.program, rules, list(settings.paths))
        watching = asyncio.create_task(opa.watch())
        stack.push_async_callback(asyncio.wait, [watching])
        stack.callback(watching.cancel)
        yield opa
