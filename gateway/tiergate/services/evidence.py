"""Exporting and verifying the audit log."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine

from tiergate.audit.heads import PublicKeys
from tiergate.audit.verify import Verified, verify
from tiergate.config.setup import Setup
from tiergate.services.callers import Caller
from tiergate.services.ledger import Ledger, engine_for
from tiergate.store import crosscheck, log
from tiergate.store.folder import DataFolder
from tiergate.store.store import connected


async def export(ledger: Ledger, caller: Caller) -> tuple[str, Iterator[bytes]]:
    """A signed head and exactly the records that it covers, among them the one that notes this export."""
    await ledger.note_reading(ledger.change("audit.exported", caller.actor, {}))
    note = await ledger.sign()

    def lines() -> Iterator[bytes]:
        with connected(ledger.store.engine) as connection:
            start, end = 0, ledger.folder.keyring().public.open(note).size
            while start < end:
                yield from (record.line() + b"\n" for record in log.stream(connection, start, end))
                # A payload that was erased while this ran verifies only with the record of its erasure.
                start, end = end, (log.last_erasure(connection, end) or 0) + 1

    return note, lines()


def salvage(setup: Setup) -> Iterator[bytes]:
    """What a damaged store still holds. Nothing may be added to such a log, so this export is not recorded."""
    with open_engine(setup) as engine:
        yield from (record.line() + b"\n" for record in log.whole(engine, DataFolder(setup.data)))


def public_key(setup: Setup) -> PublicKeys:
    return DataFolder(setup.data).keyring().public


def verify_store(setup: Setup, note: str | None = None, keys: PublicKeys | None = None) -> Verified:
    """Changes nothing, so it works on a store that the gateway refuses to open."""
    folder, keys = DataFolder(setup.data), keys or public_key(setup)
    # The heads come first. Read after the store, they could cover records that were added in between.
    head = keys.open(folder.head() if note is None else note)
    # Witnesses follow the live log, which has gone on since any backup.
    witnesses = [] if folder.is_backup() else setup.config.audit.witness_folders
    witnessed = list(map(keys.open, log.witnessed(keys, witnesses)))
    with open_engine(setup) as engine:
        verified = verify(log.audited(engine, folder, head), head, keys)
        with connected(engine) as connection:
            for other in witnessed:
                log.require_prefix(connection, other)
            crosscheck.check(connection)
    return verified


@contextmanager
def open_engine(setup: Setup) -> Iterator[Engine]:
    engine = engine_for(setup)
    try:
        yield engine
    finally:
        engine.dispose()
