"""Makes a restored store the start of a new log, so that no name ever has two signed histories."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection, Engine, select, update

from tiergate.audit.heads import Head
from tiergate.audit.merkle import Tree
from tiergate.audit.verify import verify
from tiergate.errors import ConflictError, DamagedLogError, SetupError
from tiergate.store import crosscheck, log, tables
from tiergate.store.folder import DataFolder, replace_file
from tiergate.store.keyring import new_origin
from tiergate.store.store import transaction
from tiergate.store.subtrees import Subtrees


class _Plan(msgspec.Struct, frozen=True):
    abandoned: str
    kept: int
    origin: str


def begin(
    engine: Engine, folder: DataFolder, witnesses: Sequence[str], kept: str | None, anyway: bool
) -> tuple[str, int]:
    """Gives the abandoned head, and how many records are kept. After a crash it can be called again."""
    folder.keyring()
    with folder.locked():
        if folder.recovering.exists():
            plan = msgspec.json.decode(folder.recovering.read_bytes(), type=_Plan)
        else:
            plan = _plan(engine, folder, witnesses, kept, anyway)
            replace_file(folder.recovering, msgspec.json.encode(plan))
        folder.retention_paused.touch()
        folder.unsigned.unlink(missing_ok=True)
        replace_file(
            folder.head_file.with_name(f"abandoned-for-{plan.origin.partition('/')[2]}"), plan.abandoned.encode()
        )
        if (keyring := folder.keyring()).stored.origin != plan.origin:
            folder.save_keyring(keyring := keyring.rotated(plan.origin))
        with transaction(engine) as connection:
            connection.execute(update(tables.log).values(origin=plan.origin))
            size = log.size(connection)
            folder.save_head(keyring.signer.sign(size, Subtrees(connection)(0, size) if size else Tree().root()))
    return plan.abandoned, plan.kept


def _plan(engine: Engine, folder: DataFolder, witnesses: Sequence[str], kept: str | None, anyway: bool) -> _Plan:
    keyring = folder.keyring()
    keys = keyring.public
    # A head is only abandoned here, so it need not verify: the key that signed it may have been lost with the rest.
    notes = [
        *([folder.head()] if folder.head_file.exists() else []),
        *log.witnessed(keys, witnesses),
        *filter(None, [kept]),
    ]
    with log.existing(engine, folder) as connection:
        if connection.scalar(select(tables.log.c.origin)) not in {key.name for key in keys.verifiers}:
            raise SetupError("The database is not a backup of this data folder's store.")
        lost = [note for note in notes if not _continues(connection, Head.claimed(note))]
        unsigned = folder.unsigned_head()
        shows_loss = bool(lost or (unsigned and not _continues(connection, unsigned)))
        size = log.size(connection)
        own = Head(keyring.stored.origin, size, Subtrees(connection)(0, size) if size else Tree().root())
    if not (shows_loss or anyway or folder.is_backup()):
        raise ConflictError(
            "No head shows that records were lost, so there seems to be nothing to recover from.",
            "If the whole folder was restored, give the newest head that was kept with --head, or else --anyway.",
        )
    # Signing it anew must not launder a store that was edited and not restored.
    verify(log.audited(engine, folder, None), own, keys)
    with log.existing(engine, folder) as connection:
        crosscheck.check(connection)
    return _Plan(max(lost or notes, key=lambda note: Head.claimed(note).size, default=""), size, new_origin())


def _continues(connection: Connection, head: Head) -> bool:
    try:
        log.require_prefix(connection, head)
    except DamagedLogError:
        return False
    return True
