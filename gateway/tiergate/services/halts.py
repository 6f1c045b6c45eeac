"""The kill switch. Every commit checks it, so it holds from the moment that it is recorded."""

from pydantic import BaseModel, Field

from tiergate.core.events import Event, EventType, timestamp
from tiergate.core.halts import EVERYONE, is_halted
from tiergate.core.validation import Model, Text
from tiergate.errors import ConflictError, ForbiddenError, NotFoundError
from tiergate.services import alone
from tiergate.services.callers import GATEWAY, PEOPLE, READERS, Caller
from tiergate.services.gateway import Gateway
from tiergate.services.turns import Turn, take
from tiergate.services.views import Listing
from tiergate.store import queries
from tiergate.store.change import Change


class Halt(Model):
    agent: Text = Field(description=f"An agent key's name, or {EVERYONE} for all.")
    reason: Text


class HaltView(BaseModel):
    agent: str
    active: bool
    reason: str
    by: str
    time: str


async def list_halts(gateway: Gateway, caller: Caller) -> Listing[HaltView]:
    caller.require("read the kill switch", *READERS)
    store = gateway.ledger.store
    halts = await store.read(queries.halts)
    shown = [seq for agent, seq in halts.items() if agent == EVERYONE or caller.sees(None, agent)]
    return Listing(items=[_view(await store.read(queries.record, seq)) for seq in shown], next=None)


async def start(gateway: Gateway, caller: Caller, request: Halt) -> HaltView:
    """Anyone who could stop the runs one by one may stop them all at once."""
    caller.require("set the kill switch", *PEOPLE, "operator")
    # PostgreSQL cannot be asked for a NUL.
    owner = None if "\0" in request.agent else await gateway.ledger.store.read(queries.owner_of, request.agent)
    if not (caller.has("reviewer", "admin", "operator") or (owner and caller.is_person(owner))):
        raise ForbiddenError("Without the reviewer or the admin role, you can halt only your own agents.")
    if owner is None and request.agent != EVERYONE:
        raise NotFoundError(
            "No agent key has that name.", f"To halt every agent, give --all, or {EVERYONE} in the API."
        )
    return await _record(gateway, caller, "halt.started", request)


async def lift(gateway: Gateway, caller: Caller, request: Halt) -> HaltView:
    caller.require("lift the kill switch", "admin", "operator")
    if request.agent not in (halts := await gateway.ledger.store.read(queries.halts)):
        raise ConflictError(
            "The kill switch is not set for that name.", f"It is set for: {', '.join(halts) or 'nobody'}."
        )
    return await _record(gateway, caller, "halt.lifted", request)


class Sweeper:
    """Brings runs that make no call into line with the switch, so that their backends are told."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._swept: int | None = None

    async def round(self) -> None:
        store = self._gateway.ledger.store
        # By the last act and not by the state: it may have been set and lifted again since the last round.
        if (switched := await store.read(queries.switched)) != self._swept:
            store.halts = halts = await store.read(queries.halts)
            active = await store.read(queries.top_runs, "active") if halts else []
            paused = await store.read(queries.top_runs, "paused")
            for run in (*active, *(run for run in paused if run.follows)):
                if is_halted(halts, run.agent) == (run.state == "active"):
                    await take(self._gateway.current, GATEWAY, run.id, _nothing)
            self._swept = switched


async def _nothing(_: Turn) -> None:
    """Taking a turn obeys the switch."""


async def _record(gateway: Gateway, caller: Caller, kind: EventType, request: Halt) -> HaltView:
    ledger = gateway.ledger
    event = Event(kind, ledger.store.now(), caller.actor, {"reason": request.reason}, agent=request.agent)
    reason, time = ledger.redactor.text(request.reason), timestamp(event.time)
    answer = HaltView(agent=request.agent, active=kind == "halt.started", reason=reason, by=caller.person, time=time)
    await alone.commit(gateway, caller, event, Change(halts={request.agent: answer.active}), answer)
    return answer


def _view(entry: queries.Entry) -> HaltView:
    envelope, actor = entry.envelope, entry.envelope.actor
    reason = entry.payload.get("reason", "")
    return HaltView(
        agent=str(envelope.agent), active=True, reason=reason, by=actor.person or actor.name, time=envelope.time
    )
