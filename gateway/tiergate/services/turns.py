"""One change to a run and its workers: read, record events, fold them in, commit. Runs change in no other way."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tiergate.core.brief import Bounds, Brief
from tiergate.core.run import Run
from tiergate.errors import NotFoundError, StoreError
from tiergate.policy.terms import Terms
from tiergate.services import alerting, attempts, consequences
from tiergate.services.callers import GATEWAY, Caller
from tiergate.services.gateway import Gateway, KnownRun
from tiergate.services.ids import is_id
from tiergate.services.recorder import Recorder
from tiergate.services.threads import in_step
from tiergate.store import queries
from tiergate.store.change import Mark, StaleError

T = TypeVar("T")

_RUNS_KEPT = 1024
_TRIES = 200


class Turn(Recorder):
    async def has(self, mark: Mark | None) -> bool:
        """Asked inside the turn, so that of two processes that bring the same thing only one records it."""
        return mark is not None and mark.digest in await self.store.read(queries.find_marks, mark.scope, [mark.digest])

    async def commit(self, answer: BaseModel | None = None, forwarding: str | None = None) -> None:
        """`answer` is what a repeat under the caller's Idempotency-Key gets, once the step `forwarding` has ended."""
        gateway, change = self.gateway, self.change
        await consequences.follow(self)
        alerting.announce(gateway, change, self.events, [cause for _, cause in self.moves], self.runs)
        if answer is not None and self.caller.attempt:
            change.answers.append(
                await attempts.remember(gateway.ledger, self.caller.attempt, answer, forwarding, self.run.root)
            )
        change.runs = [run for run in self.runs.values() if run is not self.read[run.id]]
        change.runs_read = {
            run_id: self.read[run_id].version for run_id in (*self.known, *(run.id for run in change.runs))
        }
        await in_step()
        change.drafts = await gateway.ledger.drafts(self.events, gateway.judge.digests)
        try:
            await self.store.commit(change)
        finally:
            for run_id in change.runs_read:
                gateway.known_runs.pop(run_id, None)
        # An erased brief must not live on in memory.
        for run_id, known in () if change.erased else self.known.items():
            _keep(gateway, known._replace(run=self.runs[run_id]))
        gateway.coverage.mark(change.sightings)
        if change.deliveries:
            gateway.mail.set()
        for approval in change.approvals:
            if waiting := gateway.votes.get(approval.id):
                waiting.set()


async def know(gateway: Gateway, caller: Caller, run_id: str, *, fresh: bool = False) -> KnownRun:
    """Unless `fresh`, the run may be behind the store. A commit finds that out."""
    known = None if fresh else gateway.known_runs.get(run_id)
    if known is None and is_id(run_id) and (stored := await gateway.ledger.store.read(queries.run, run_id)):
        run, opening = stored
        parent = await know(gateway, GATEWAY, run.above[0]) if run.above else None
        known = KnownRun(run, _terms(gateway, run, opening, parent))
        _keep(gateway, known)
    if known is None or not caller.sees(known.run.id, known.run.agent):
        raise NotFoundError("There is no such run.")
    return known


async def take(
    gateway: Gateway, caller: Caller, run_id: str, act: Callable[[Turn], Awaitable[T]], *, fresh: bool = True
) -> T:
    """Calls `act` with the run's tree to itself, and again if another process changed the tree meanwhile.

    Only an act that always commits may do without `fresh`: one that refuses could do so from an old state.
    """
    run = (await know(gateway, caller, run_id)).run

    async def attempt(again: bool) -> T:
        # From the top down: whatever is read after the top run is as new as its version says.
        ids = (*reversed(run.above), run.id)
        chain = [await know(gateway, GATEWAY, one, fresh=fresh or again) for one in ids]
        if chain[0].run.follows or gateway.ledger.store.halts:
            own = Turn(gateway, GATEWAY, chain[:1])
            if consequences.obey_switch(own):
                await own.commit()
                raise StaleError
        return await act(Turn(gateway, caller, chain[::-1]))

    return await until_fresh(gateway, run.root, attempt)


async def until_fresh(gateway: Gateway, subject: str, attempt: Callable[[bool], Awaitable[T]]) -> T:
    """One attempt at a time on a tree or a grant in this process, repeated while another process gets there first."""
    arrived = time.monotonic()
    async with gateway.turns.setdefault(subject, asyncio.Lock()):
        if gateway.ledger.store.stalled_at > arrived:
            # Or each in the queue would wait out a time-out of its own, after all those before it.
            raise StoreError("The store did not answer while this call waited for its turn.")
        for tries in range(_TRIES):
            with suppress(StaleError):
                return await attempt(tries > 0)
    raise StoreError(f"Other processes kept changing {subject}.")


def _terms(gateway: Gateway, run: Run, opening: dict[str, Any], parent: KnownRun | None) -> Terms | None:
    """An open run without its brief would have no limits, so it gets no terms: it can only be stopped."""
    around = parent and parent.readable_terms
    try:
        brief: Bounds = Brief.model_validate(opening.get("brief"))
    except ValidationError:
        if not run.ended:
            return None
        brief = Bounds()
    return None if parent and not around else Terms(gateway.config, run.agent, brief, around, not run.delegated)


def _keep(gateway: Gateway, known: KnownRun) -> None:
    gateway.known_runs[known.run.id] = known
    gateway.known_runs.move_to_end(known.run.id)
    if len(gateway.known_runs) > _RUNS_KEPT:
        gateway.known_runs.popitem(last=False)
