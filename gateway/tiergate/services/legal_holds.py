"""Legal holds: a run or a subject that neither erasure nor retention may touch."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field, model_validator

from tiergate.core.approval import person_id
from tiergate.core.events import Event, timestamp
from tiergate.core.run import Run
from tiergate.core.validation import Model, Text
from tiergate.errors import ConflictError, InvalidError
from tiergate.services import alone
from tiergate.services.callers import AUDITORS, Caller
from tiergate.services.gateway import Gateway
from tiergate.services.ids import is_id
from tiergate.services.turns import know
from tiergate.services.views import Listing
from tiergate.services.workers import subject_digest
from tiergate.store import erasure, queries
from tiergate.store.change import Change


class LegalHold(Model):
    run: Text | None = Field(None, description="A run, and so its whole tree.")
    subject: Text | None = Field(None, description="Or every run of this subject, later ones included.")
    reason: Text = Field(description="It is recorded for good, so leave personal data out of it.")

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if (self.run is None) == (self.subject is None):
            raise ValueError("should name either a run or a subject")
        return self


class LegalHoldView(BaseModel):
    target: str = Field(description="The top run's id, or a keyed digest of the subject.")
    active: bool
    runs: int = Field(description="How many top runs it reaches now.")
    reason: str
    by: str
    time: str


def targets(tree: Sequence[Run]) -> list[str]:
    """The holds that would cover it."""
    return [tree[0].root, *{run.subject for run in tree if run.subject}]


def keep_out(subject: str | None, reason: str | None) -> None:
    if subject and person_id(subject) in person_id(reason or ""):
        raise InvalidError(
            "The reason names the subject, and would keep that name for good.", "Give a ticket's id instead."
        )


async def list_holds(gateway: Gateway, caller: Caller) -> Listing[LegalHoldView]:
    caller.require("read legal holds", *AUDITORS)
    store, items = gateway.ledger.store, []
    for target, seq in (await store.read(erasure.holds)).items():
        envelope, payload = await store.read(queries.record, seq)
        by = envelope.actor.person or envelope.actor.name
        runs, reason = await _reach(gateway, target), payload["reason"]
        items.append(LegalHoldView(target=target, active=True, runs=runs, reason=reason, by=by, time=envelope.time))
    return Listing(items=items, next=None)


async def place(gateway: Gateway, caller: Caller, request: LegalHold) -> LegalHoldView:
    caller.require("place a legal hold", *AUDITORS)
    return await _record(gateway, caller, request, placed=True)


async def release(gateway: Gateway, caller: Caller, request: LegalHold) -> LegalHoldView:
    caller.require("release a legal hold", "admin", "operator")
    return await _record(gateway, caller, request, placed=False)


async def _reach(gateway: Gateway, target: str) -> int:
    return 1 if is_id(target) else len(await gateway.ledger.store.read(erasure.trees_of, target))


async def _record(gateway: Gateway, caller: Caller, request: LegalHold, *, placed: bool) -> LegalHoldView:
    ledger = gateway.ledger
    keep_out(request.subject, request.reason)
    target = (
        subject_digest(ledger.keyring, request.subject)
        if request.subject
        else (await know(gateway, caller, str(request.run))).run.root
    )
    if bool(await ledger.store.read(erasure.holds, [target])) == placed:
        raise ConflictError(f"It is {'already' if placed else 'not'} under a legal hold.")
    payload = {"target": target, "reason": request.reason}
    event = Event("hold.placed" if placed else "hold.released", ledger.store.now(), caller.actor, payload)
    reason, time = ledger.redactor.text(request.reason), timestamp(event.time)
    runs = await _reach(gateway, target)
    answer = LegalHoldView(target=target, active=placed, runs=runs, reason=reason, by=caller.person, time=time)
    await alone.commit(gateway, caller, event, Change(legal_holds={target: placed}), answer)
    return answer
