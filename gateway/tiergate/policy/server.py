"""A team's own Rego, on their OPA server or on Tiergate's. It can add violations, and take none away."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import msgspec

from tiergate.config.endpoints import PolicyServer
from tiergate.config.setup import Setup
from tiergate.errors import PolicyError, SetupError
from tiergate.policy import document
from tiergate.policy.opa_client import OpaClient
from tiergate.policy.own_opa import OwnOpa, open_own_opa
from tiergate.policy.rego_folder import Rules

_FAULT_SHOWN_SECONDS = 300


class TeamPolicy:
    def __init__(self, opa: OpaClient | OwnOpa | None = None, digest: str | None = None) -> None:
        self.opa = opa
        self.digest = digest  # unknown for a server of the team's
        self._fault, self._fault_ends = "", 0.0

    @property
    def recent_fault(self) -> str | None:
        """Rules that fail only on some calls pass every probe."""
        return self._fault if time.monotonic() < self._fault_ends else None

    async def violations(self, redacted_input: dict[str, Any]) -> list[document.Custom]:
        if self.opa is None:
            raise PolicyError("This command does not run the team's rules.")
        try:
            return await self.opa.violations(redacted_input)
        except PolicyError as error:
            self._fault, self._fault_ends = str(error), time.monotonic() + _FAULT_SHOWN_SECONDS
            raise

    async def prove(self) -> None:
        """Raises unless it can judge a plain message."""
        thresholds = document.Thresholds(3, 2, 3, 5, 8, 8, 20, 8)
        run = document.Run("readyz", "active", None, None, False, 0, 0, [], thresholds, "public", "public", [])
        agent, text = document.Agent("readyz", "readyz", False, []), document.Text(0, "other", 0)
        sample = document.Input(1, "message", "standard", "enforce", agent, run, text, None, None, [], {})
        await self.violations(msgspec.to_builtins(sample))


@asynccontextmanager
async def open_team_policy(setup: Setup) -> AsyncIterator[TeamPolicy | None]:
    async with open_rules(setup.config.policy, await asyncio.to_thread(Rules.read, setup)) as team:
        yield team


@asynccontextmanager
async def open_rules(settings: PolicyServer | None, rules: Rules | None) -> AsyncIterator[TeamPolicy | None]:
    """`rules` are those of `settings.dir`. A server of the team's may be down for now, but a folder has to work."""
    async with AsyncExitStack() as stack:
        if settings is None:
            yield None
        elif rules is None:
            client = OpaClient(str(settings.url), settings.token, settings.timeout)
            stack.push_async_callback(client.close)
            yield TeamPolicy(client)
        else:
            team = TeamPolicy(await stack.enter_async_context(open_own_opa(settings, rules)), rules.digest)
            try:
                await team.prove()
            except PolicyError as error:
                raise SetupError(f"The rules in {rules.folder} cannot judge a plain message. {error}") from None
            yield team
