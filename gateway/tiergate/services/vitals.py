"""Keeps the gauges current, at no cost to a request."""

import asyncio
import weakref

from tiergate import metrics
from tiergate.core.catalogue import catalogue
from tiergate.errors import StoreError
from tiergate.services import upkeep
from tiergate.services.gateway import Gateway
from tiergate.services.load import LANES, load_of
from tiergate.store import waiting

_SAMPLE_SECONDS = 1
# Well inside a scrape's time-out, since a stalled store is when the other metrics are wanted most.
_STORE_SECONDS = 2


def watch(gateway: Gateway) -> None:
    """A scrape reaches one worker, so each keeps its own gauges fresh. This replaces the watch on an older gateway."""
    metrics.start_at_zero(metrics.RULES, tuple(rule for rule in catalogue() if rule.startswith("system.")))
    metrics.start_at_zero(metrics.FORWARDS, tuple(gateway.config.backends), ("done", "failed", "unknown"))
    metrics.start_at_zero(metrics.DELIVERIES, ("delivered", "retried", "abandoned"))
    metrics.start_at_zero(metrics.TURNED_AWAY, LANES, ("rate", "requests", "bytes"))
    try:
        loop, load, watched = asyncio.get_running_loop(), load_of(gateway), weakref.ref(gateway)
    except RuntimeError:
        return  # the application is built only to be looked at

    def tick(due: float) -> None:
        if alive := watched():
            metrics.LOOP_LAG.set(max(loop.time() - due, 0))
            _sample(alive)
            load.sampler = loop.call_later(_SAMPLE_SECONDS, tick, loop.time() + _SAMPLE_SECONDS)

    if load.sampler:
        load.sampler.cancel()
    tick(loop.time())


async def scrape(gateway: Gateway) -> bytes:
    """What is read from the store keeps its last value while the store is down."""
    store = gateway.ledger.store
    try:
        async with asyncio.timeout(_STORE_SECONDS):
            found = await store.read(waiting.count, now := store.now())
            await upkeep.count_cases(gateway)
    except (StoreError, TimeoutError):
        metrics.STORE_UP.set(0)
    else:
        metrics.STORE_UP.set(1)
        metrics.APPROVALS.set(found.approvals)
        metrics.OLDEST_APPROVAL.set(max(now - found.since, 0) / 1000)
        metrics.OUTBOX.set(found.deliveries)
        metrics.HALTS.set(found.halts)
        metrics.LOG_SIZE.set(found.records)
    _sample(gateway)
    return metrics.exposition()


def _sample(gateway: Gateway) -> None:
    load, limits = load_of(gateway), gateway.config.limits
    for name, lane in load.lanes.items():
        if name != "urgent":
            metrics.IN_FLIGHT.labels(name).set(lane.requests)
            metrics.FULLNESS.labels(name).set(
                max(lane.requests / limits.in_flight, lane.bytes / limits.in_flight_bytes)
            )
    metrics.BACKLOG.set(len(gateway.backlog))
    for job in load.failing | gateway.faults.keys():
        metrics.FAILING_JOBS.labels(job).set(job in gateway.faults)
    load.failing = set(gateway.faults)
