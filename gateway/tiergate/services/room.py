"""What a call may cost is often the gateway's own guess, so it queues behind others and is not denied at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from tiergate import metrics
from tiergate.core.decision import Ruling
from tiergate.errors import BusyError, ConflictError
from tiergate.services.callers import Caller
from tiergate.services.gateway import Gateway
from tiergate.services.turns import take

T = TypeVar("T")

Gone = Callable[[], Awaitable[bool]]  # whether the caller has hung up

POLL_SECONDS = 0.5


class _CrowdedError(Exception):
    """Calls in flight have reserved what is left of a budget."""


def queue_if_crowded(ruling: Ruling) -> None:
    if (ruling.verdict, ruling.rules) == ("deny", ("budget.reserved",)):
        raise _CrowdedError


async def when_there_is_room(
    gateway: Gateway,
    caller: Caller,
    run_id: str,
    decide: Callable[..., Awaitable[T]],
    gone: Gone,
    since: float | None = None,
) -> T:
    """`decide` takes a turn, and may call `queue_if_crowded` while it is `patient`. `since` is for the metrics."""
    deadline, pause, patient = time.monotonic() + gateway.config.limits.wait, 0.0, True
    while True:
        with suppress(_CrowdedError):
            decided = await take(gateway, caller, run_id, partial(decide, patient=patient), fresh=pause > 0)
            if since is not None and not pause:  # a wait for room is not the gateway being slow
                metrics.DECISION_SECONDS.observe(time.monotonic() - since)
            return decided
        await asyncio.sleep(pause := min(2 * pause + 0.02, POLL_SECONDS))
        if await gone():
            raise ConflictError("The caller hung up while the call waited for room in the budget.")
        if gateway.current is not gateway:
            # All that was worked out for the call, its backend included, is from before.
            raise BusyError("The rules changed while the call waited for room in the budget.", "Send it again.")
        patient = time.monotonic() < deadline and gateway.closes_at is None
