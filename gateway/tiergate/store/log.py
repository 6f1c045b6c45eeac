"""The stored audit log: opening it, reading it in order, and signing its head."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, Engine, LargeBinary, cast, func, insert, select

from tiergate import metrics
from tiergate.audit.heads import Head
from tiergate.audit.merkle import Tree, frontier_leaves
from tiergate.audit.records import Record
from tiergate.errors import DamagedLogError, SetupError
from tiergate.store.engine import create_privately, migrate
from tiergate.store.folder import DataFolder
from tiergate.store.keyring import Keyring
from tiergate.store.store import connected, transaction
from tiergate.store.tables import log, records

_PAGE = 200


def prepare(engine: Engine, folder: DataFolder) -> tuple[Keyring, int]:
    """Makes or migrates the store, and refuses one that does not continue the signed log. Gives the log's time."""
    with folder.locked():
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
                connection.execute(insert(log).values(origin=keyring.stored.origin, size=0, frontier=b"", time=0))
                if not folder.head_file.exists():
                    folder.save_head(keyring.signer.sign(0, Tree().root()))
        with connected(engine) as connection:
            _extended(connection, keyring.signer.verifier.open(folder.head()))
    return keyring, row.time if row else 0


def sign(engine: Engine, folder: DataFolder, keyring: Keyring) -> str:
    """Puts every committed record under the head, and returns that head."""
    with folder.locked(), connected(engine) as connection:
        note = folder.head()
        head = keyring.signer.verifier.open(note)
        tree = _extended(connection, head)
        if tree.size > head.size:
            note = keyring.signer.sign(tree.size, tree.root())
            folder.save_head(note)
    metrics.SIGNED_SIZE.set(tree.size)
    return note


def size(connection: Connection) -> int:
    last = connection.scalar(select(func.max(records.c.seq)))
    return 0 if last is None else int(last) + 1


def stream(connection: Connection, start: int, end: int) -> Iterator[Record]:
    """In pages, so that neither memory nor a read lock grows with the log."""
    columns = select(records.c.seq, *map(_bytes, Record._fields)).order_by(records.c.seq)
    while page := connection.execute(columns.where(records.c.seq >= start, records.c.seq < end).limit(_PAGE)).all():
        yield from (Record(*row[1:]) for row in page)
        start = page[-1].seq + 1


def _extended(connection: Connection, head: Head) -> Tree:
    """The tree of all committed records, built up from the head, so that a rewritten log is never signed."""
    row = connection.execute(select(log)).one()
    if row.size < head.size:
        raise DamagedLogError(
            f"The store holds {row.size} records, but the signed head covers {head.size}: "
            "it was cut short, or restored from an older backup.",
            "Put the newer store back.",
        )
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


def _bytes(column: str) -> ColumnElement[bytes]:
    """SQLite lets an edit put text in any column, and that has to show as damage, not as a crash."""
    return cast(records.c[column], LargeBinary)
