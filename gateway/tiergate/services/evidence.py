"""Exporting and verifying the audit log."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine

from tiergate.audit.heads import Verifier
from tiergate.audit.verify import Verified, verify
from tiergate.config.setup import Setup
from tiergate.services.callers import Caller
from tiergate.services.ledger import Ledger
from tiergate.store import log
from tiergate.store.engine import connect
from tiergate.store.folder import DataFolder
from tiergate.store.store import connected


async def export(ledger: Ledger, caller: Caller) -> tuple[str, Iterator[bytes]]:
    """A signed head and exactly the records that it covers, among them the one that notes this export."""
    await ledger.store.commit(ledger.change("audit.exported", caller.actor, {}))
    note = await ledger.sign()

    def lines() -> Iterator[bytes]:
        with connected(ledger.store.engine) as connection:
            records = log.stream(connection, 0, ledger.keyring.signer.verifier.open(note).size)
            yield from (record.line() + b"\n" for record in records)

    return note, lines()


def salvage(setup: Setup) -> Iterator[bytes]:
    """What a damaged store still holds. Nothing may be added to such a log, so this export is not recorded."""
    with _engine(setup) as engine:
        yield from (record.line() + b"\n" for record in log.whole(engine, DataFolder(setup.data)))


def public_key(setup: Setup) -> Verifier:
    return DataFolder(setup.data).keyring().signer.verifier


def verify_store(setup: Setup, note: str | None = None, key: Verifier | None = None) -> Verified:
    """Changes nothing, so it works on a store that the gateway refuses to open."""
    folder = DataFolder(setup.data)
    # The head comes first. Read after the store, it could cover records that were added in between.
    head = (key or public_key(setup)).open(folder.head() if note is None else note)
    with _engine(setup) as engine:
        return verify(log.audited(engine, folder), head)


@contextmanager
def _engine(setup: Setup) -> Iterator[Engine]:
    engine = connect(setup.config.database, DataFolder(setup.data).database, setup.config.limits.commit)
    try:
        yield engine
    finally:
        engine.dispose()
