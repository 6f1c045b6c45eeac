"""What a serving gateway does in the background."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial

from tiergate.errors import StoreError, TiergateError, UnavailableError
from tiergate.services import approvals, caps, erasure, grants, halts, lifecycle, model_calls, results
from tiergate.services.deliveries import Courier
from tiergate.services.gateway import Gateway
from tiergate.services.ids import is_id
from tiergate.services.witnesses import Witnesses
from tiergate.store import chores, queries, reviews

_BATCH = 100

logger = logging.getLogger(__name__)


@asynccontextmanager
async def running(gateway: Gateway) -> AsyncIterator[None]:
    ledger, config, courier, witnesses = gateway.ledger, gateway.config, Courier(gateway), Witnesses(gateway)
    jobs: dict[str, tuple[Callable[[], Awaitable[object]], float]] = {
        "signing": (ledger.sign, config.audit.head_interval),
        "witnesses": (witnesses.round, config.audit.head_interval),
        "retention": (partial(erasure.retain, gateway), min(600, config.audit.retention.runs or 600)),
        "outbox": (courier.round, 0),
        "leases": (partial(_renew_leases, gateway), 1),
        "backlog": (gateway.backlog.flush, 1),
        "expiry": (partial(_expire_approvals, gateway), 1),
        "kill switch": (halts.Sweeper(gateway).round, 0.5),
        "lost steps": (partial(_settle_abandoned_steps, gateway), 1),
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
        await gateway.backlog.close()
        with suppress(TiergateError):
            await witnesses.round()


async def _repeat(gateway: Gateway, name: str, job: Callable[[], Awaitable[object]], pause: float) -> None:
    while True:
        try:
            await job()
        except Exception as error:
            cause = str(error) if isinstance(error, TiergateError) else type(error).__name__
            if name not in gateway.faults:
                logger.error("Background job %s: %s", name, cause, exc_info=not isinstance(error, TiergateError))
            gateway.faults[name] = error.public if isinstance(error, UnavailableError) else cause
            await asyncio.sleep(1)
        else:
            gateway.faults.pop(name, None)
            await asyncio.sleep(pause)


async def _renew_leases(gateway: Gateway) -> None:
    store = gateway.ledger.store
    if gateway.forwarding:
        await store.tidy(chores.renew_leases, list(gateway.forwarding), store.now() + results.LEASE)


async def _expire_approvals(gateway: Gateway) -> None:
    store = gateway.ledger.store
    runs = await store.read(queries.runs_with_overdue_approvals, store.now(), _BATCH)
    await _each(partial(approvals.expire_overdue, gateway, run) for run in runs)
    unanswered = await store.read(queries.approvals_to_escalate, store.now(), _BATCH)
    await _each(partial(approvals.escalate, gateway, approval) for approval in unanswered)
    overdue = await store.read(reviews.overdue_grants, store.now(), _BATCH)
    await _each(partial(grants.expire, gateway, grant) for grant in overdue)


async def _settle_abandoned_steps(gateway: Gateway) -> None:
    store = gateway.ledger.store
    # A step whose result waits in the backlog is not lost.
    steps = [] if gateway.backlog else await store.read(queries.abandoned_steps, store.now(), _BATCH)
    await _each(
        partial(model_calls.abandon if is_id(step, "model") else results.abandon, gateway, run, step)
        for run, step in steps
        if step not in gateway.forwarding
    )


async def _end_idle_runs(gateway: Gateway) -> None:
    store = gateway.ledger.store
    await store.tidy(chores.forget_answers, store.now())
    await store.tidy(chores.forget_tallies, caps.oldest_needed(gateway.config, store.now()))
    since = store.now() - round(gateway.config.progress.idle * 1000)
    while runs := await store.read(queries.idle_runs, since, _BATCH):
        await _each(partial(lifecycle.end_if_idle, gateway, run, since) for run in runs)


async def _each(jobs: Iterable[Callable[[], Awaitable[None]]]) -> None:
    """One run that cannot be dealt with holds up no other."""
    failure = None
    for job in jobs:
        try:
            await job()
        except StoreError:
            raise
        except Exception as error:
            failure = error
    if failure:
        raise failure
