"""Sends each new head to the witnesses. That is not recorded, or every head would call for another."""

import asyncio
import logging

from msgspec.json import encode

from tiergate import metrics
from tiergate.backends.webhook import NoReplyError, post
from tiergate.core.events import timestamp
from tiergate.errors import TiergateError
from tiergate.services.gateway import Gateway
from tiergate.services.ids import new_id
from tiergate.store.witness import WitnessFolder

_TIMEOUT_SECONDS = 3

logger = logging.getLogger(__name__)


class Witnesses:
    """One that fails delays nothing, and is sent the newest head in the next round."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._sent: dict[str, str] = {}
        self._failing: set[str] = set()

    async def round(self) -> None:
        gateway = self._gateway.current
        if names := [*gateway.config.audit.witness_folders, *(name for name, _ in gateway.receivers.witnesses)]:
            note = await gateway.ledger.sign()
            await asyncio.gather(*(self._tell(gateway, name, note) for name in names if self._sent.get(name) != note))
        self._failing.intersection_update(names)
        metrics.FAILING_WITNESSES.set(len(self._failing))

    async def _tell(self, gateway: Gateway, name: str, note: str) -> None:
        try:
            if receiver := gateway.receivers.by_name.get(name):
                body = encode(
                    {"type": "audit.head", "timestamp": timestamp(gateway.ledger.store.now()), "data": {"head": note}}
                )
                await post(gateway.session, receiver, new_id("msg"), body, _TIMEOUT_SECONDS)
            else:
                await asyncio.wait_for(asyncio.to_thread(self._keep, name), _TIMEOUT_SECONDS)
        except (NoReplyError, TiergateError, TimeoutError) as error:
            if name not in self._failing:
                logger.error("Could not give the head to the witness %s: %s", name, str(error) or "it timed out")
            self._failing.add(name)
        else:
            self._sent[name] = note
            self._failing.discard(name)

    def _keep(self, path: str) -> None:
        gateway, folder = self._gateway, self._gateway.ledger.folder
        # Processes that stop together all come here. The lock is not signing's, which a hung share must not hold up.
        with folder.locked(f"witness-{gateway.ledger.keyring.digest(path)[:8]}.lock", _TIMEOUT_SECONDS):
            note = folder.head()
            WitnessFolder(path, folder.keyring().public).keep(note)
