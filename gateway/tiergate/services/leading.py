"""Which of the processes on a store runs the jobs that need doing only once.

The others keep asking the leader whether it is there, and one takes over when a question goes unanswered. So no two
clocks are compared, and a gateway that is alone writes nothing. A stalled leader that wakes may finish a round beside
its successor. That is harmless, because every commit rechecks what it read.
"""

import secrets
import time
from math import inf

from sqlalchemy import Engine

from tiergate.store import chores
from tiergate.store.chores import Leader
from tiergate.store.store import Store, connected, transaction

LOOK_SECONDS = 1.0
ANSWER_SECONDS = 4.0
_RECOVERY_SECONDS = 3


class Leadership:
    def __init__(self, store: Store) -> None:
        self.held = False
        self._store, self._me = store, Leader(secrets.token_hex(8), None)
        self._seen, self._seen_since = Leader(None, None), inf
        self._looked, self._troubled = time.monotonic(), -inf

    @property
    def steady(self) -> bool:
        """False while the store fails or stalls, and until other processes have had time to catch up after that."""
        now = time.monotonic()
        return now - self._looked < _RECOVERY_SECONDS < now - self._troubled

    async def look(self) -> None:
        try:
            self.held = await self._leads()
        except Exception:
            self.held, self._troubled = False, time.monotonic()
            raise
        if (now := time.monotonic()) - self._looked >= _RECOVERY_SECONDS:
            self._troubled = now
        self._looked = now

    async def resign(self) -> None:
        """So that the next leader need not wait."""
        if self.held:
            self.held = False
            await self._store.tidy(chores.resign, self._me.holder)

    async def _leads(self) -> bool:
        if (found := await self._store.read(chores.leader)) == self._me:
            return True
        if found != self._seen:
            self._seen, self._seen_since = found, time.monotonic()
        unanswered = found.question is not None and time.monotonic() - self._seen_since >= ANSWER_SECONDS
        if found.holder in (None, self._me.holder) or unanswered:
            return await self._store.tidy(chores.replace_leader, found, self._me)
        if found.question is None:
            asked = Leader(found.holder, secrets.token_hex(8))
            if await self._store.tidy(chores.replace_leader, found, asked):
                self._seen, self._seen_since = asked, time.monotonic()
        return False


def is_served(engine: Engine) -> bool:
    """Asks the leader, and waits until it or a successor would have answered. A dump names one too, which does not."""
    with transaction(engine) as connection:
        asked = found = chores.leader(connection)
        # To replace a question would put off the takeover by the process that asked it.
        if found.holder and not found.question:
            chores.replace_leader(connection, found, asked := Leader(found.holder, secrets.token_hex(8)))
    ends = time.monotonic() + (ANSWER_SECONDS + 3 * LOOK_SECONDS if found.holder else 2 * LOOK_SECONDS)
    while time.monotonic() < ends:
        time.sleep(LOOK_SECONDS / 10)
        with connected(engine) as connection:
            if chores.leader(connection) != asked:
                return True
    return False
