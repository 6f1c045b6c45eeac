"""Rate limits. A caller has one allowance for each lane, so watching an approval costs it no calls."""

import math
from contextvars import ContextVar

from tiergate import metrics
from tiergate.config.settings import Config
from tiergate.core.approval import person_id
from tiergate.errors import TooManyError, TurnedAwayError
from tiergate.policy.terms import entries_for
from tiergate.services.callers import Caller
from tiergate.services.gateway import Gateway
from tiergate.services.load import LaneName, load_of
from tiergate.services.turns import know

# The lane of the request in hand, until it is charged. A key that is checked again later is not charged again.
UNPAID: ContextVar[LaneName | None] = ContextVar("unpaid", default=None)

_CALLERS_KEPT = 10_000


def are_set(config: Config) -> bool:
    return bool(config.limits.rate) or any(agent.rate for agent in config.agents.values())


async def charge(gateway: Gateway, caller: Caller, lane: LaneName) -> None:
    UNPAID.set(None)
    config, is_agent = gateway.config, caller.has("agent", "worker")
    # A refused result would leave the gateway blind to what the agent has already read.
    if lane == "results" or (lane == "urgent" and not is_agent):
        return
    if caller.only_run:
        name = (await know(gateway, caller, caller.only_run)).run.agent
    else:
        name = caller.actor.name if is_agent else person_id(caller.person)
    own = next((entry.rate for entry in entries_for(config, name) if entry.rate), None) if is_agent else None
    if (rate := own or config.limits.rate) is None:
        return
    # A token bucket as one number: the time at which it will be full again. A new rate starts a new one.
    rested_at, who = load_of(gateway).rested_at, (lane, is_agent, name, rate.requests, rate.per)
    now, each = gateway.ledger.store.now() / 1000, rate.per / rate.requests
    owed = max(rested_at.get(who, now) - now, 0) + each
    # Without some slack, rounding could refuse the last of a burst.
    if (wait := owed - rate.per) > each / 100:
        metrics.TURNED_AWAY.labels(lane, "rate").inc()
        seconds, setting = math.ceil(wait), "rate, under agents" if own else "limits.rate"
        cause = f"{name} is over its limit of {rate.requests} requests in {rate.per:g} s, so nothing was done."
        raise TurnedAwayError(TooManyError(cause, f"Try again in {seconds} s. The setting is {setting}."), seconds)
    if who not in rested_at and len(rested_at) >= _CALLERS_KEPT:
        for rested in [one for one, time in rested_at.items() if time <= now]:
            del rested_at[rested]
    rested_at[who] = now + owed
