"""The denial for a decision that the store could not take. It is recorded itself once the store is back."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import msgspec

from tiergate import metrics
from tiergate.core.decision import Kind, Ruling
from tiergate.core.events import Event
from tiergate.errors import NotFoundError, StoreError, UnauthenticatedError
from tiergate.services.callers import GATEWAY, Caller
from tiergate.services.gateway import Gateway
from tiergate.services.ids import new_id
from tiergate.services.turns import Turn, know, take
from tiergate.services.views import Decision
from tiergate.store.change import Change

logger = logging.getLogger(__name__)


def deny(
    gateway: Gateway,
    asker: Caller | Callable[[], Awaitable[Caller]],
    kind: Kind,
    run: str | None,
    asked: dict[str, Any],
    error: StoreError,
    denied: str | None = None,
) -> Decision:
    """`asker` is a function where the store failed before the key could be checked."""
    ledger, ruling = gateway.ledger, Ruling.failure(error)
    reason, time = ruling.explain(ledger.redactor.text), ledger.store.now()
    denied = denied or new_id(kind if kind in ("step", "model") else "run")
    logger.error("Denied %s: %s", denied, error)

    async def record() -> None:
        try:
            caller = asker if isinstance(asker, Caller) else await asker()
        except UnauthenticatedError:
            return
        reached = None
        with suppress(NotFoundError):
            reached = (await know(gateway, caller, run or "")).run
        # Under an Idempotency-Key, a retry is given that very run.
        if reached and kind == "entry" and not caller.attempt:
            await take(gateway, GATEWAY, reached.id, _end_unwanted)
        payload = {"kind": kind, "id": denied, **asked, "reason": reason}
        event = Event("system.denied", time, caller.actor, payload, verdict="deny", rules=ruling.rules)
        if reached:
            event = msgspec.structs.replace(event, run=reached.id, agent=reached.agent)
        event = msgspec.structs.replace(event, step=denied if kind in ("step", "model") else None)
        await ledger.store.commit(Change(await ledger.drafts([event])))

    gateway.backlog.add(f"the denial {denied}", len(msgspec.json.encode(asked)), record)
    metrics.count_decision(kind, "deny", ruling.rules)
    return Decision(id=denied, verdict="deny", rules=ruling.rules, reason=reason, tier=0, state=None)


async def _end_unwanted(turn: Turn) -> None:
    """The store failed as it was committing the run, and the commit landed all the same."""
    if not turn.run.ended:
        turn.record("run.stopped", {"reason": "Its caller was told that it could not be opened."}, state="terminated")
        await turn.commit()
