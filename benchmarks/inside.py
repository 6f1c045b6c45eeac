"""A real gateway in the benchmark's own process, for what cannot be seen over HTTP."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import servers
import workload
from recordings import Row

from tiergate.core.action import Call
from tiergate.core.brief import Brief
from tiergate.services import entry, identity
from tiergate.services.callers import Caller
from tiergate.services.gateway import Gateway, open_gateway
from tiergate.services.turns import know


@asynccontextmanager
async def gateway_in(folder: Path) -> AsyncIterator[Gateway]:
    """Without the encoder, which is slow and has no say in which calls reach it."""
    setup = servers.setup_in(folder, servers.NO_STOPS | {"classifier": {"encoder": "off"}})
    async with open_gateway(setup, create=True) as gateway:
        yield gateway


async def new_agent(gateway: Gateway) -> Caller:
    return await identity.authenticate(gateway, await servers.agent_key(gateway.ledger, gateway.config))


async def admitted(gateway: Gateway, agent: Caller, runs: Sequence[Row]) -> AsyncIterator[tuple[str, list[Call]]]:
    for run in runs:
        opened = await entry.open_run(gateway, agent, Brief.model_validate(workload.brief(run)))
        if opened.verdict == "allow":
            yield opened.id, [Call.model_validate(workload.call(step)) for step in run["steps"]]


async def never_gone() -> bool:
    return False


async def reach_the_encoder(gateway: Gateway, agent: Caller, runs: Sequence[Row]) -> list[bool]:
    """For each call, whether the judge had any of its text classified."""
    reached = []
    async for run, calls in admitted(gateway, agent, runs):
        terms = (await know(gateway, agent, run)).terms
        reached += [bool((await gateway.judge.read(call, terms)).heard) for call in calls]
    return reached
