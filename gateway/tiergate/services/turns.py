"""One change to one run: read it, record events, fold them in, commit. Runs change in no other way."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace
from pydantic import BaseModel, ValidationError

from tiergate.backends import http
from tiergate.core.approval import Approval
from tiergate.core.brief import Brief
from tiergate.core.events import SYSTEM, Actor, Event, EventType
from tiergate.core.run import Run, fold, opened
from tiergate.errors import NotFoundError, StoreError
from tiergate.notify.alerts import AlertType, of_run
from tiergate.policy.terms import Terms
from tiergate.services import attempts, deliveries, receivers
from tiergate.services.callers import Caller
from tiergate.services.gateway import Gateway, KnownRun
from tiergate.services.ids import is_id
from tiergate.store import queries
from tiergate.store.change import Change, StaleError

T = TypeVar("T")

_RUNS_KEPT = 2048
_TRIES = 200


class Turn:
    def __init__(self, gateway: Gateway, caller: Caller, known: KnownRun) -> None:
        self.gateway, self.caller = gateway, caller
        self.store = gateway.ledger.store
        self.run, self._known = known.run, known
        self.events: list[Event] = []
        self.now = self.store.now()
        self.change = Change(
            run_version=self.run.version,
            live_key=self.run.key if caller.only_run else caller.key,
            unanswered=caller.attempt and caller.attempt.id,
        )
        self._before = self.run.state if self.run.version else None
        self._cause: Event | None = None

    @property
    def terms(self) -> Terms:
        return self._known.terms

    def record(self, kind: EventType, payload: dict[str, Any], actor: Actor | None = None, **envelope: Any) -> None:
        """An event that changes the run's state gives a `reason` in its payload."""
        event = Event(kind, self.now, actor or self.caller.actor, payload, self.run.id, self.run.agent, **envelope)
        self.events.append(event)
        if event.state not in (None, self.run.state):
            self._cause = event
        self.run = opened(event) if kind == "run.opened" else fold(self.run, event)

    def expire(self, approval: Approval, reason: str) -> None:
        self.change.approvals.append(replace(approval, state="expired"))
        self.record("approval.expired", {"reason": reason}, SYSTEM, approval=approval.id)

    def alert(self, kind: AlertType, rules: tuple[str, ...], reason: str, approval: Approval | None = None) -> None:
        for receiver in self.gateway.receivers.alerts:
            self._send(receiver, kind, of_run(kind, self.now, self.run, rules, reason, approval))

    async def commit(self, answer: BaseModel | None = None, forwarding: str | None = None) -> None:
        """`answer` is what a repeat under the caller's Idempotency-Key gets, once the step `forwarding` has ended."""
        gateway, change = self.gateway, self.change
        if self.run.state != self._before:
            await self._follow_state()
        if answer is not None and self.caller.attempt:
            change.answers.append(await attempts.remember(gateway.ledger, self.caller.attempt, answer, forwarding))
        change.run, change.drafts = self.run, await gateway.ledger.drafts(self.events, gateway.judge.digests)
        try:
            await self.store.commit(change)
        except (StaleError, StoreError):
            gateway.known_runs.pop(self.run.id, None)
            raise
        _keep(gateway, self._known._replace(run=self.run))
        gateway.coverage.mark(change.sightings)
        if change.deliveries:
            gateway.mail.set()
        for approval in change.approvals:
            if waiting := gateway.votes.get(approval.id):
                waiting.set()

    async def _follow_state(self) -> None:
        """What a change of state brings with it, whatever caused it."""
        run, cause = self.run, self._cause
        reason = self.gateway.ledger.redactor.text(cause.payload["reason"]) if cause else ""
        rules = (cause and cause.rules) or ()
        if run.state == "active" and run.backend:
            await self._send_task(run.backend)
        if run.state in ("paused", "terminated"):
            self.alert("run.stopped", rules, reason)
            if run.backend and self._before != "held":
                self._send(receivers.backend(run.backend), "stop", http.stop(run.id, reason))
        if run.state == "refused" and "tier.prohibited" in rules:
            self.alert("run.refused", rules, reason)
        if run.ended:
            self.change.ends_task = run.backend is not None
            settled = {approval.id for approval in self.change.approvals}
            for approval in await self.store.read(queries.live_approvals, run.id) if run.holds else ():
                if approval.id not in settled:
                    self.expire(approval, "The run ended.")

    async def _send_task(self, backend: str) -> None:
        keyring, run = self.gateway.ledger.keyring, self.run.id
        sealed = self.change.tasks[0].sealed if self.change.tasks else await self.store.read(queries.task, run)
        if sealed is None:
            # Only a run that has ended has none, so another process got there first.
            raise StaleError
        brief = msgspec.json.decode(keyring.unseal(sealed, run))
        self._send(receivers.backend(backend), "task", http.task(run, brief, keyring.token(run)))

    def _send(self, receiver: str, kind: str, body: bytes) -> None:
        keyring = self.gateway.ledger.keyring
        self.change.deliveries.append(deliveries.queued(keyring, receiver, self.run.id, kind, body, self.now))


async def know(gateway: Gateway, caller: Caller, run_id: str, *, fresh: bool = False) -> KnownRun:
    """Unless `fresh`, the run may be behind the store. A commit finds that out."""
    known = None if fresh else gateway.known_runs.get(run_id)
    if known is None and is_id(run_id) and (stored := await gateway.ledger.store.read(queries.run, run_id)):
        run, opening = stored
        known = KnownRun(run, _terms(gateway, run, opening))
        _keep(gateway, known)
    if known is None or not caller.sees(known.run.id, known.run.agent):
        raise NotFoundError("There is no such run.")
    return known


async def take(
    gateway: Gateway, caller: Caller, run_id: str, act: Callable[[Turn], Awaitable[T]], *, fresh: bool = True
) -> T:
    """Calls `act` with the run to itself, and again if another process changed the run meanwhile.

    Only an act that always commits may do without `fresh`: one that refuses could do so from an old state.
    """

    async def attempt(again: bool) -> T:
        return await act(Turn(gateway, caller, await know(gateway, caller, run_id, fresh=fresh or again)))

    return await until_fresh(gateway, run_id, attempt)


async def until_fresh(gateway: Gateway, subject: str, attempt: Callable[[bool], Awaitable[T]]) -> T:
    """One attempt at a time on a run or a grant in this process, repeated while another process gets there first."""
    async with gateway.turns.setdefault(subject, asyncio.Lock()):
        for tries in range(_TRIES):
            with suppress(StaleError):
                return await attempt(tries > 0)
    raise StoreError(f"Other processes kept changing {subject}.")


def _terms(gateway: Gateway, run: Run, opening: dict[str, Any]) -> Terms | None:
    """An open run without its brief would have no limits, so it gets no terms: it can only be stopped."""
    try:
        return Terms(gateway.config, run.agent, Brief.model_validate(opening.get("brief")))
    except ValidationError:
        return Terms.without_brief(gateway.config, run.agent) if run.ended else None


def _keep(gateway: Gateway, known: KnownRun) -> None:
    gateway.known_runs[known.run.id] = known
    gateway.known_runs.move_to_end(known.run.id)
    if len(gateway.known_runs) > _RUNS_KEPT:
        gateway.known_runs.popitem(last=False)
