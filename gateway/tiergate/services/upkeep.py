"""What a serving gateway does in the background, and whether it is fit to serve."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version

from tiergate import metrics
from tiergate.core.events import SYSTEM, Event
from tiergate.core.run import Run
from tiergate.errors import StoreError, TiergateError, UnavailableError
from tiergate.policy.reading import Heard
from tiergate.policy.terms import Terms
from tiergate.services import approvals, caps, decisions, erasure, grants, halts, lifecycle, model_calls, results
from tiergate.services.callers import GATEWAY
from tiergate.services.deliveries import Courier
from tiergate.services.gateway import Gateway, KnownRun
from tiergate.services.ids import is_id
from tiergate.services.turns import Turn
from tiergate.services.witnesses import Witnesses
from tiergate.store import chores, log, queries, reviews
from tiergate.store.change import Change
from tiergate_classifiers.text import Classification

_BATCH = 100

logger = logging.getLogger(__name__)


@asynccontextmanager
async def serving(gateway: Gateway) -> AsyncIterator[None]:
    ledger, config, courier = gateway.ledger, gateway.config, Courier(gateway)
    gateway.judge.policy.prepare()
    witnesses = Witnesses(gateway)
    payload = {"version": version("tiergate"), "settings": gateway.judge.settings}
    started = Event("gateway.started", ledger.store.now(), SYSTEM, payload, mode=config.mode)
    await ledger.store.commit(Change(await ledger.drafts([started], gateway.judge.digests)))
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


async def faults(gateway: Gateway) -> dict[str, str]:
    """Why the gateway would not decide a call now, or could not prove it later. Empty if it is ready."""
    store, found = gateway.ledger.store, dict(gateway.faults)
    probe = Run("readyz", "readyz", "readyz", "", "active", 0, 0)
    terms = Terms.without_brief(gateway.config, probe.agent)
    situation = decisions.situation(Turn(gateway, GATEWAY, [KnownRun(probe, terms)]))
    checks: dict[str, Callable[[], Awaitable[object]]] = {
        "store": lambda: store.read(log.size),
        "policy": lambda: gateway.judge.text("message", situation, Heard("", Classification(0, "other", 0))),
    }
    for name, check in checks.items():
        try:
            await check()
        except UnavailableError as error:
            found[name] = error.public
    return found


async def count_cases(gateway: Gateway) -> None:
    """Brings the metrics up to date. They keep their last values while the store is down."""
    store = gateway.ledger.store
    with suppress(StoreError):
        waiting, overdue = await store.read(reviews.count_cases, store.now())
        metrics.CASES.set(waiting)
        metrics.OVERDUE_CASES.set(overdue)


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
