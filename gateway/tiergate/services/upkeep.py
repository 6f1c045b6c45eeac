"""What a serving gateway does in the background, and whether it is fit to serve."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version

from tiergate.core.brief import Bounds
from tiergate.core.events import SYSTEM, Event
from tiergate.core.run import Run
from tiergate.errors import StoreError, TiergateError
from tiergate.policy.terms import Terms
from tiergate.services import approvals, lifecycle, results
from tiergate.services.deliveries import Courier
from tiergate.services.gateway import Gateway
from tiergate.services.judge import Case
from tiergate.store import chores, log, queries
from tiergate.store.change import Change
from tiergate_classifiers.text import Classification

_BATCH = 100

logger = logging.getLogger(__name__)


@asynccontextmanager
async def serving(gateway: Gateway) -> AsyncIterator[None]:
    ledger, config, courier = gateway.ledger, gateway.config, Courier(gateway)
    payload = {"version": version("tiergate"), "settings": gateway.judge.settings}
    started = Event("gateway.started", ledger.store.now(), SYSTEM, payload, mode=config.mode)
    await ledger.store.commit(Change([ledger.draft(started, gateway.judge.digests)]))
    jobs: dict[str, tuple[Callable[[], Awaitable[object]], float]] = {
        "signing": (ledger.sign, config.audit.head_interval),
        "outbox": (courier.round, 0),
        "leases": (partial(_renew_leases, gateway), 1),
        "backlog": (partial(_record_backlog, gateway), 1),
        "expiry": (partial(_expire, gateway), 1),
        "idle runs": (partial(_end_idle_runs, gateway), min(60, config.progress.idle)),
    }
    tasks = [asyncio.create_task(_repeat(gateway, name, *job)) for name, job in jobs.items()]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await courier.close()
        with suppress(StoreError):
            await _record_backlog(gateway)


async def faults(gateway: Gateway) -> dict[str, str]:
    """Why the gateway would not decide a call now, or could not prove it later. Empty if it is ready."""
    store, found = gateway.ledger.store, dict(gateway.faults)
    probe = Case(Run("readyz", "readyz", "readyz", "", "active", 0, 0), Terms(gateway.config, "readyz", Bounds()), 0)
    checks: dict[str, Callable[[], Awaitable[object]]] = {
        "store": lambda: store.read(log.size),
        "policy": lambda: gateway.judge.text("entry", probe, Classification(0, "other", 0)),
    }
    for name, check in checks.items():
        try:
            await check()
        except TiergateError as error:
            found[name] = str(error)
    return found


async def _repeat(gateway: Gateway, name: str, job: Callable[[], Awaitable[object]], pause: float) -> None:
    while True:
        try:
            await job()
        except Exception as error:
            cause = str(error) if isinstance(error, TiergateError) else type(error).__name__
            if gateway.faults.get(name) != cause:
                logger.error("Background job %s: %s", name, cause, exc_info=not isinstance(error, TiergateError))
            gateway.faults[name] = cause
            await asyncio.sleep(1)
        else:
            gateway.faults.pop(name, None)
            await asyncio.sleep(pause)


async def _renew_leases(gateway: Gateway) -> None:
    store = gateway.ledger.store
    if gateway.forwarding:
        await store.tidy(chores.renew_leases, list(gateway.forwarding), store.now() + results.LEASE)


async def _record_backlog(gateway: Gateway) -> None:
    while gateway.unrecorded:
        write = gateway.unrecorded.popleft()
        try:
            await write()
        except StoreError:
            gateway.unrecorded.appendleft(write)
            raise


async def _expire(gateway: Gateway) -> None:
    store = gateway.ledger.store
    for run in await store.read(queries.runs_with_overdue_approvals, store.now(), _BATCH):
        await approvals.expire_overdue(gateway, run)
    # A step whose result waits in the backlog is not lost.
    for run, step in [] if gateway.unrecorded else await store.read(queries.abandoned_steps, store.now(), _BATCH):
        if step not in gateway.forwarding:
            await results.abandon(gateway, run, step)


async def _end_idle_runs(gateway: Gateway) -> None:
    store = gateway.ledger.store
    await store.tidy(chores.forget_answers, store.now())
    since = store.now() - round(gateway.config.progress.idle * 1000)
    while runs := await store.read(queries.idle_runs, since, _BATCH):
        for run in runs:
            await lifecycle.end_if_idle(gateway, run, since)
