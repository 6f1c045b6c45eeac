"""The outbox. Tasks, stops and alerts are stored with the change that causes them, and sent until accepted."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress

from tiergate import metrics
from tiergate.backends.webhook import NoReplyError, post
from tiergate.core.events import SYSTEM, Event
from tiergate.core.halts import is_halted
from tiergate.errors import StoreError
from tiergate.services.gateway import Gateway
from tiergate.services.ids import new_id
from tiergate.store import chores, queries
from tiergate.store.change import Change, Delivery
from tiergate.store.keyring import Keyring

_TIMEOUT_SECONDS = 10
_CLAIM = (_TIMEOUT_SECONDS + 5) * 1000
_LONGEST_PAUSE = 300_000
_KEPT = 3 * 86_400_000
_AT_ONCE = 16  # for each receiver, so that a dead one holds up no other

logger = logging.getLogger(__name__)


def queued(keyring: Keyring, receiver: str, about: str, kind: str, body: bytes, now: int) -> Delivery:
    message = new_id("msg")
    return Delivery(message, receiver, about, kind, 0, now, now + _KEPT, keyring.seal(body, message))


class Courier:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._store = gateway.ledger.store
        self._sending: dict[asyncio.Task[None], str] = {}

    async def round(self) -> None:
        """Starts what is due, then waits for new mail or for a second."""
        self._gateway.mail.clear()
        busy = [receiver for receiver, count in Counter(self._sending.values()).items() if count >= _AT_ONCE]
        now = self._store.now()
        due = await self._store.read(chores.due_deliveries, now, busy, _AT_ONCE)
        for delivery in due:
            if await self._store.tidy(chores.postpone, delivery, delivery.attempts + 1, now + _CLAIM):
                task = asyncio.create_task(self._deliver(delivery._replace(attempts=delivery.attempts + 1)))
                self._sending[task] = delivery.receiver
                task.add_done_callback(self._sending.pop)
        if not due:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._gateway.mail.wait(), 1)

    async def close(self) -> None:
        """What does not finish now is sent again, under the same key, when its claim runs out."""
        if self._sending:
            _, unfinished = await asyncio.wait(self._sending, timeout=1)
            for task in unfinished:
                task.cancel()

    async def _deliver(self, delivery: Delivery) -> None:
        fault = await self._attempt(delivery)
        now = self._store.now()
        outcome = "delivered" if fault is None else "abandoned" if now >= delivery.expires_at else "retried"
        metrics.DELIVERIES.labels(outcome).inc()
        if fault:
            logger.warning("Could not deliver %s %s to %s: %s", delivery.kind, delivery.id, delivery.receiver, fault)
        with suppress(StoreError):
            if outcome == "retried":
                pause = min(500 * 2 ** min(delivery.attempts, 20), _LONGEST_PAUSE)
                await self._store.tidy(chores.postpone, delivery, delivery.attempts, now + pause)
                return
            facts = {name: getattr(delivery, name) for name in ("id", "receiver", "kind", "attempts")}
            about = delivery.about
            run, grants = about if about.startswith("run_") else None, (about,) if about.startswith("grant_") else None
            event = Event("delivery.finished", now, SYSTEM, facts | {"outcome": outcome}, run, grants=grants)
            await self._store.commit(Change(await self._gateway.ledger.drafts([event]), delivered=[delivery.id]))
            self._gateway.mail.set()

    async def _attempt(self, delivery: Delivery) -> str | None:
        gateway = self._gateway.current
        if (receiver := gateway.receivers.by_name.get(delivery.receiver)) is None:
            return "it is no longer in the configuration"
        if delivery.kind == "task" and await self._is_halted(delivery.about):
            return "the kill switch is on"
        body = gateway.ledger.keyring.unseal(delivery.sealed, delivery.id)
        try:
            await post(gateway.session, receiver, delivery.id, body, _TIMEOUT_SECONDS)
        except NoReplyError as error:
            return str(error)
        return None

    async def _is_halted(self, run_id: str) -> bool:
        try:
            halts = await self._store.read(queries.halts)
            found = await self._store.read(queries.run, run_id) if halts else None
        except StoreError:
            return True
        return found is not None and is_halted(halts, found[0].agent)
