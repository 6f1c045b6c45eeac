"""The stored audit log: opening it, reading it in order, and signing its head."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, LargeBinary, Row, cast, func, insert, select

from tiergate import metrics
from tiergate.audit.heads import Head, PublicKeys
from tiergate.audit.merkle import Tree, frontier_leaves
from tiergate.audit.records import Record, decode_envelope
from tiergate.core.events import milliseconds
from tiergate.errors import DamagedLogError, SetupError, StoreError
from tiergate.store.columns import Columns
from tiergate.store.commit import require_reached
from tiergate.store.engine import REVISION, create_privately, exists, migrate, revision
from tiergate.store.folder import DataFolder, replace_file
from tiergate.store.keyring import Keyring
from tiergate.store.store import connected, transaction
from tiergate.store.subtrees import Subtrees
from tiergate.store.tables import log, records
from tiergate.store.witness import WitnessFolder

LOCK_SECONDS = 10

_PAGE = 200
_RECOVER = "Put the newer store back or, if the restore was meant, run `tiergate audit recover`."


def prepare(
    engine: Engine, folder: DataFolder, witnesses: Sequence[str] = (), *, recovering: bool = False
) -> tuple[Keyring, int]:
    """Makes or migrates the store, and refuses one that does not continue the signed log. Gives the log's time."""
    with folder.locked():
        if not recovering:
            folder.require_no_recovery()
            if folder.is_backup():
                raise folder.backup_refusal()
        if not exists(engine) and folder.head_file.exists() and _head(folder).size:
            raise _no_log(folder)
        create_privately(engine)
        with transaction(engine) as connection:
            migrate(connection)
            row = connection.execute(select(log)).first()
            if row is None and not folder.keyring_file.exists():
                folder.save_keyring(Keyring.generate())
            keyring = folder.keyring() if folder.keyring_file.exists() else None
            if keyring is None or (row and row.origin != keyring.stored.origin):
                raise SetupError(
                    f"The store was written with other keys than those in {folder.path}.",
                    "Give every process that shares a store the same data folder.",
                )
            if row is None:
                if folder.head_file.exists() and _head(folder).size:
                    raise _no_log(folder)
                connection.execute(
                    insert(log).values(origin=keyring.stored.origin, size=0, frontier=b"", last=b"", time=0)
                )
                if not folder.head_file.exists():
                    folder.save_head(keyring.signer.sign(0, Tree().root()))
        with connected(engine) as connection:
            continued(connection, _head(folder))
            _require_kept(connection, folder.unsigned_head())
            for note in witnessed(keyring.public, witnesses):
                require_prefix(connection, keyring.public.open(note))
    return keyring, row.time if row else 0


def open_backup(engine: Engine, folder: DataFolder) -> tuple[Keyring, int]:
    """As `prepare`, but it changes nothing: a backup is what undoes a migration."""
    folder.require_no_recovery()
    with existing(engine, folder) as connection:
        if revision(connection) != REVISION:
            raise SetupError(
                f"{folder.path} is a backup from an older Tiergate.", "Read it with that one, or recover a copy of it."
            )
        continued(connection, _head(folder))
        return folder.keyring(), connection.execute(select(log)).one().time


def sign(engine: Engine, folder: DataFolder, committed: Tree) -> str:
    """Puts every committed record under the head, and returns that head. `committed` is what this process knows of."""
    # The store is read outside the lock, so that a process whose connection hangs holds up no other's signing.
    note = folder.head()
    head, unsigned = folder.keyring().public.open(note), folder.unsigned_head()
    own = Head(head.origin, committed.size, committed.root())
    try:
        with connected(engine) as connection:
            tree = continued(connection, head)
            _require_kept(connection, own, unsigned)
    except (StoreError, DamagedLogError):
        if own.size > max(head.size, unsigned.size if unsigned else 0):
            _note_unsigned(folder, own)
        raise
    if tree.size > head.size:
        with folder.locked(patience=LOCK_SECONDS):
            # Another process may have signed meanwhile, or rotated the key.
            keyring, note = folder.keyring(), folder.head()
            if (newest := keyring.public.open(note)).size < tree.size:
                if newest.size != head.size:
                    with connected(engine) as connection:
                        tree = continued(connection, newest)
                folder.save_head(note := keyring.signer.sign(tree.size, tree.root()))
    metrics.SIGNED_SIZE.set(tree.size)
    return note


def noted_size(folder: DataFolder) -> int:
    """What the data folder knows the log to have reached."""
    return max(head.size for head in (_head(folder), folder.unsigned_head()) if head)


def _require_kept(connection: Connection, *heads: Head | None) -> None:
    for head in filter(None, heads):
        require_reached(size(connection), head.size)
        require_prefix(connection, head)


def _note_unsigned(folder: DataFolder, head: Head) -> None:
    """So that other processes, a restart and a recovery all know of these records, should the store lose them.

    It is not signed, because only the store can show that it continues the last head.
    """
    with suppress(SetupError), folder.locked(patience=LOCK_SECONDS):
        if (noted := folder.unsigned_head()) is None or noted.size < head.size:
            replace_file(folder.unsigned, head.body().encode())


def witnessed(keys: PublicKeys, folders: Sequence[str]) -> list[str]:
    return [note for path in folders if (note := WitnessFolder(path, keys).head())]


def require_prefix(connection: Connection, head: Head) -> None:
    if (held := size(connection)) < head.size:
        raise _behind(held, head)
    if head.size and Subtrees(connection)(0, head.size) != head.root:
        raise DamagedLogError(
            f"The store's first {head.size} records are not those of a head that was kept: "
            "it was rolled back and continued, or rebuilt.",
            _RECOVER,
            kind="rolled back",
        )


def size(connection: Connection) -> int:
    last = connection.scalar(select(func.max(records.c.seq)))
    return 0 if last is None else int(last) + 1


def stream(connection: Connection, start: int, end: int) -> Iterator[Record]:
    return (Record(*row[1:]) for row in _rows(connection, start, end))


def at(connection: Connection, seqs: Sequence[int]) -> Iterator[Record]:
    columns = select(*map(_bytes, Record._fields)).order_by(records.c.seq)
    for start in range(0, len(seqs), _PAGE):
        yield from (
            Record._make(row)
            for row in connection.execute(columns.where(records.c.seq.in_(seqs[start : start + _PAGE]))).all()
        )


def last_erasure(connection: Connection, since: int) -> int | None:
    found: int | None = connection.scalar(
        select(func.max(records.c.seq)).where(records.c.seq >= since, records.c.type == "audit.erased")
    )
    return found


def whole(engine: Engine, folder: DataFolder) -> Iterator[Record]:
    """Every record, from a store that may be too damaged to open."""
    with existing(engine, folder) as connection:
        yield from stream(connection, 0, size(connection))


def audited(engine: Engine, folder: DataFolder, head: Head | None) -> Iterator[Record]:
    """Every record, with a check of the columns that the gateway derives from it and relies on.

    It reads on past records that are added meanwhile, since one of them may have erased a payload before it.
    """
    with existing(engine, folder) as connection:
        row, tree, suspect = connection.execute(select(log)).first(), Tree(), None
        derived = (*(records.c[name] for name in Columns._fields), _bytes("subtree"))
        for stored in _rows(connection, 0, 2**62, *derived):
            yield (record := Record(*stored[1:4]))
            # One record late, so that an edited envelope is named as that.
            if suspect:
                raise suspect
            suspect = _disagreement(record, stored, tree)
            if row and tree.size == row.size and (b"".join(tree.frontier), tree.last) != (row.frontier, row.last):
                suspect = suspect or DamagedLogError("The table log disagrees with the records.", kind="forged row")
        if suspect:
            raise suspect
        if row is None or tree.size < row.size:
            last = f"records {tree.size} to {row.size - 1} are" if row else "the row of the table log is"
            raise DamagedLogError(f"The store was truncated: {last} missing.", kind="truncated", seq=tree.size)
        if head and tree.size < head.size:
            raise _behind(tree.size, head)


def _disagreement(record: Record, stored: Row[*tuple[Any, ...]], tree: Tree) -> DamagedLogError | None:
    seq, subtree = tree.size, tree.append(record.envelope)
    with suppress(ValueError):
        envelope = decode_envelope(record.envelope)
        if (seq, *Columns.of(envelope, milliseconds(envelope.time)), subtree) == (stored.seq, *stored[4:]):
            return None
    return DamagedLogError(f"Record {seq} was edited: it disagrees with the columns beside it.", seq=seq)


@contextmanager
def existing(engine: Engine, folder: DataFolder) -> Iterator[Connection]:
    if not exists(engine):
        raise _no_log(folder)
    with connected(engine) as connection:
        if not revision(connection):
            raise _no_log(folder)
        yield connection


def _head(folder: DataFolder) -> Head:
    note = folder.head()  # before the keys, which a rotation replaces first
    return folder.keyring().public.open(note)


def _behind(held: int, head: Head) -> DamagedLogError:
    return DamagedLogError(
        f"The store holds {held} records, but a signed head covers {head.size}: it was rolled back to an older backup, "
        f"and records {held} to {head.size - 1} are missing.",
        _RECOVER,
        kind="rolled back",
        seq=held,
    )


def _no_log(folder: DataFolder) -> DamagedLogError:
    return DamagedLogError(
        f"The log that {folder.head_file} signs is missing from the database.",
        f"A backup is read and recovered from its own {folder.database.name}: put that back."
        if folder.is_backup()
        else "Check that the setting database names the store that goes with this data folder.",
        kind="missing",
    )


def continued(connection: Connection, head: Head) -> Tree:
    """The tree of all committed records, built up from the head, so that a rewritten log is never signed."""
    row = connection.execute(select(log)).one()
    if row.size < head.size:
        raise _behind(row.size, head)
    leaves = records.c.seq.in_(frontier_leaves(head.size))
    tree = Tree(head.size, list(connection.scalars(select(_bytes("subtree")).where(leaves).order_by(records.c.seq))))
    if sound := tree.root() == head.root:
        newer = select(_bytes("envelope")).where(records.c.seq >= head.size, records.c.seq < row.size)
        for envelope in connection.scalars(newer.order_by(records.c.seq)):
            tree.append(envelope)
    if not sound or (tree.size, b"".join(tree.frontier)) != (row.size, row.frontier):
        raise DamagedLogError(
            "The store does not continue the log that its head signs.", "Run `tiergate audit verify`."
        )
    return tree


def _rows(connection: Connection, start: int, end: int, *more: ColumnElement[Any]) -> Iterator[Row[*tuple[Any, ...]]]:
    """In pages, so that neither memory nor a read lock grows with the log."""
    columns = select(records.c.seq, *map(_bytes, Record._fields), *more).order_by(records.c.seq)
    while page := connection.execute(columns.where(records.c.seq >= start, records.c.seq < end).limit(_PAGE)).all():
        yield from page
        start = page[-1].seq + 1


def _bytes(column: str) -> ColumnElement[bytes]:
    """SQLite lets an edit put text in any column, and that has to show as damage, not as a crash."""
    return cast(records.c[column], LargeBinary)
