"""Exporting and verifying the audit log."""

from collections.abc import Iterator

from tiergate.audit.heads import Verifier
from tiergate.audit.verify import Verified, verify
from tiergate.config.setup import Setup
from tiergate.errors import DamagedLogError
from tiergate.services.callers import Caller
from tiergate.services.ledger import Ledger
from tiergate.store import log
from tiergate.store.engine import connect, exists, revision
from tiergate.store.folder import DataFolder
from tiergate.store.store import connected


async def export(ledger: Ledger, caller: Caller) -> Iterator[bytes]:
    """Every record up to and including the one that notes this export."""
    await ledger.store.commit(ledger.change("audit.exported", caller.actor, {}))
    # Signed first, so that every exported record is under a head.
    head = ledger.keyring.signer.verifier.open(await ledger.sign())

    def lines() -> Iterator[bytes]:
        with connected(ledger.store.engine) as connection:
            yield from (record.line() + b"\n" for record in log.stream(connection, 0, head.size))

    return lines()


def public_key(setup: Setup) -> Verifier:
    return DataFolder(setup.data).keyring().signer.verifier


def verify_store(setup: Setup, note: str | None = None, key: Verifier | None = None) -> Verified:
    """Changes nothing, so it works on a store that the gateway refuses to open."""
    folder = DataFolder(setup.data)
    # The head comes first. Read after the store, it could cover records that were added in between.
    head = (key or public_key(setup)).open(folder.head() if note is None else note)
    engine = connect(setup.config.database, folder.database, setup.config.limits.commit)
    try:
        if not exists(engine):
            raise DamagedLogError(f"The database is missing, and the head signs {head.size} records.")
        with connected(engine) as connection:
            records = log.stream(connection, 0, log.size(connection)) if revision(connection) else iter(())
            return verify(records, head)
    finally:
        engine.dispose()
