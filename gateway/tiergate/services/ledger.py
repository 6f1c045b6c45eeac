"""The store with its keys. Every record is drafted here, which is why none holds a secret."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import Engine

from tiergate.audit.heads import Head
from tiergate.audit.records import Digests, Draft
from tiergate.config.settings import Config
from tiergate.config.setup import Setup
from tiergate.core.events import Actor, Event, EventType
from tiergate.errors import DamagedLogError
from tiergate.services.threads import sized
from tiergate.store import log
from tiergate.store.change import Change
from tiergate.store.engine import connect
from tiergate.store.folder import DataFolder
from tiergate.store.keyring import Keyring
from tiergate.store.store import Store
from tiergate_classifiers.secrets import Redactor

# Only the gateway writes these, and it reads them back. A password that is also one of its words must not alter them.
_OWN_WORDS = frozenset(
    {"trace", "place", "vote", "scope", "approval_state", "kind", "method", "outcome", "source", "budget"}
    | {"secret_kinds"}
)


class LearningRedactor(Redactor):
    """One for the life of the process. A secret that a reload replaced may still be valid, so none is forgotten."""

    def __init__(self, key: bytes, known: Iterable[str]) -> None:
        self._learnt = frozenset(known)
        super().__init__(key, self._learnt)

    def learn(self, secrets: Iterable[str]) -> None:
        if (learnt := self._learnt.union(secrets)) != self._learnt:
            self._learnt = learnt
            super().__init__(self._key, learnt)


@dataclass(frozen=True)
class Ledger:
    folder: DataFolder
    keyring: Keyring
    store: Store
    redactor: LearningRedactor

    async def drafts(self, events: Sequence[Event], digests: Digests | None = None) -> list[Draft]:
        """Events that name a mode also name the policy, configuration and classifier in force."""
        # Redacting is some ten times quicker than the classifiers, for which `sized` is set.
        size = len(msgspec.json.encode([event.payload for event in events])) // 10
        return await sized(size, lambda: [self._draft(event, digests if event.mode else None) for event in events])

    def change(self, kind: EventType, actor: Actor, payload: dict[str, Any]) -> Change:
        """A change that belongs to no run."""
        return Change([self._draft(Event(kind, self.store.now(), actor, payload), None)])

    async def note_reading(self, change: Change) -> bool:
        """Whether it was recorded. A backup can be read out, and takes no record of that."""
        if self.store.refusal:
            return False
        await self.store.commit(change)
        return True

    async def sign(self) -> str:
        """It also finds out whether the store still continues the log. One that does not is used no further."""
        store = self.store
        try:
            # First, so that it is known when a store that was down comes back with less.
            store.noted = await asyncio.to_thread(log.noted_size, self.folder)
            note = await asyncio.to_thread(log.sign, store.engine, self.folder, store.committed)
        except DamagedLogError as error:
            # A head that is missing, as on a share that is not mounted, says nothing against the store.
            store.damage = store.damage if error.kind == "missing" else error
            raise
        store.noted, store.damage = Head.claimed(note).size, None
        return note

    def _draft(self, event: Event, digests: Digests | None) -> Draft:
        said = self.redactor.value({name: value for name, value in event.payload.items() if name not in _OWN_WORDS})
        return Draft.of(
            event, {name: value for name, value in event.payload.items() if name in _OWN_WORDS} | said, digests
        )


def new_redactor(keyring: Keyring, config: Config) -> LearningRedactor:
    return LearningRedactor(keyring.derive("redaction"), [*keyring.secrets(), *config.secrets()])


def engine_for(setup: Setup) -> Engine:
    """A backup has its own database. The configuration that came with it may name the live one."""
    folder, config = DataFolder(setup.data), setup.config
    return connect(None if folder.is_backup() else config.database, folder.database, config.limits.commit)


@asynccontextmanager
async def open_ledger(setup: Setup, *, create: bool = False, recovering: bool = False) -> AsyncIterator[Ledger]:
    folder = DataFolder(setup.data)
    if not create:
        # A mistyped --data should be an error, not a new and empty log.
        folder.keyring()
    read_only, engine = folder.is_backup() and not (create or recovering), engine_for(setup)
    try:
        if read_only:
            keyring, log_time = log.open_backup(engine, folder)
        else:
            keyring, log_time = log.prepare(engine, folder, setup.config.audit.witness_folders, recovering=recovering)
    except BaseException:
        engine.dispose()
        raise
    store = Store(engine, setup.config.limits.commit, log_time, folder.backup_refusal() if read_only else None)
    ledger = Ledger(folder, keyring, store, new_redactor(keyring, setup.config))
    try:
        yield ledger
        await ledger.sign()
    finally:
        await ledger.store.close()
