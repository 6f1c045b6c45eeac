"""What a serving gateway does in the background."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple

from tiergate import metrics
from tiergate.config.settings import Config
from tiergate.errors import StoreError, TiergateError, UnavailableError
from tiergate.services import approvals, caps, erasure, grants, halts, leading, lifecycle, model_calls, results
from tiergate.services.deliveries import Courier
from tiergate.services.gateway import Gateway
from tiergate.services.ids import is_id
from tiergate.services.witnesses import Witnesses
from tiergate.store import chores, engine, log, queries, reviews

WATCH_SECONDS = 5.0

_BATCH = 100

logger = logging.getLogger(__name__)


class _Job(NamedTuple):
    name: str  # public, in /readyz and the metrics
    round: Callable[[], Awaitable[object]]
    pause: float | Callable[[Config], float]


@asynccontextmanager
async def running(gateway: Gateway) -> AsyncIterator[None]:
    """For the life of the process. Each round reads the generation in force, so a reload interrupts none."""
    courier, witnesses, leadership = Courier(gateway), Witnesses(gateway), leading.Leadership(gateway.ledger.store)
    in_every_process = _Crew(
        gateway,
        # A process that could not sign what it commits has to say that it is not ready. No size is signed twice.
        _Job("signing", gateway.ledger.sign, lambda config: config.audit.head_interval),
        # Each delivery is claimed by one process. The one that queued a stop sends it at once.
        _Job("outbox", courier.round, 0),
        _Job("leases", partial(_renew_leases, gateway), 1),
        _Job("backlog", gateway.backlog.flush, 1),
        _Job("other_processes", _Watch(gateway).round, WATCH_SECONDS),
    )
    in_the_leader = _Crew(
        gateway,
        _Job("witnesses", witnesses.round, lambda config: config.audit.head_interval),
        _Job("retention", lambda: erasure.retain(gateway.current), _retention_pause),
        _Job("expiry", lambda: _expire_approvals(gateway.current), 1),
        _Job("kill_switch", halts.Sweeper(gateway).round, 0.5),
        _Job("lost_steps", lambda: _settle_abandoned_steps(gateway.current, leadership), 1),
        _Job("idle_runs", lambda: _end_idle_runs(gateway.current), lambda config: min(60, config.progress.idle)),
    )

    async def lead() -> None:
        try:
            await leadership.look()
        finally:
            if leadership.held:
                in_the_leader.start()
            else:
                await in_the_leader.stop()
                metrics.FAILING_WITNESSES.set(0)

    election = _Crew(gateway, _Job("election", lead, leading.LOOK_SECONDS))
    in_every_process.start()
    election.start()
    try:
        yield
    finally:
        for crew in (election, in_the_leader, in_every_process):
            await crew.stop()
        await courier.close()
        await gateway.backlog.close()
        with suppress(TiergateError):
            await leadership.resign()
        # Leader or not: this process may be the last, and its last records need a witness too.
        with suppress(TiergateError):
            await witnesses.round()


class _Crew:
    """Jobs that start and stop together."""

    def __init__(self, gateway: Gateway, *jobs: _Job) -> None:
        self._gateway, self._jobs = gateway, jobs
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        if not self._tasks:
            self._tasks = [asyncio.create_task(self._repeat(job), name=f"job {job.name}") for job in self._jobs]

    async def stop(self) -> None:
        # Again and again, because a time-out that expires at the same moment can swallow a cancellation.
        while unfinished := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(unfinished, timeout=1)
        self._tasks = []
        for job in self._jobs:
            self._gateway.faults.pop(job.name, None)

    async def _repeat(self, job: _Job) -> None:
        faults = self._gateway.faults
        while True:
            config = self._gateway.current.config
            try:
                await job.round()
            except Exception as error:
                cause = str(error) if isinstance(error, TiergateError) else type(error).__name__
                if job.name not in faults:
                    logger.error(
                        "Background job %s: %s", job.name, cause, exc_info=not isinstance(error, TiergateError)
                    )
                faults[job.name] = error.public if isinstance(error, UnavailableError) else cause
                await asyncio.sleep(1)
            else:
                faults.pop(job.name, None)
                await (self._rest(config, job.pause(config)) if callable(job.pause) else asyncio.sleep(job.pause))

    async def _rest(self, config: Config, seconds: float) -> None:
        """A reload ends it, since the job may now have other work, or a shorter pause."""
        ends = time.monotonic() + seconds
        while self._gateway.current.config is config and (left := ends - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(min(left, 1))


class _Watch:
    """Notices what no commit would: that another process has migrated the store, or erased a run."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._seen: int | None = None

    async def round(self) -> None:
        store = self._gateway.ledger.store
        await store.read(engine.revision)
        size = await store.read(log.size)
        if self._seen is not None and await store.read(log.last_erasure, self._seen) is not None:
            self._gateway.current.known_runs.clear()
        self._seen = size


def _retention_pause(config: Config) -> float:
    return min(600, config.audit.retention.runs or 600)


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


async def _settle_abandoned_steps(gateway: Gateway, leadership: leading.Leadership) -> None:
    store = gateway.ledger.store
    steps = await store.read(queries.abandoned_steps, store.now(), _BATCH)
    # While the store was down no process could renew a lease, and a step whose result waits in a backlog is not lost.
    if gateway.backlog or not leadership.steady:
        return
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
