"""The one way in which state changes: a batch of changes, with their records, in one transaction."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict
from sqlalchemy import Connection, Executable, Table, bindparam, delete, insert, null, select, update
from sqlalchemy.dialects import postgresql, sqlite

from tiergate.audit.merkle import HASH_SIZE, Tree
from tiergate.core.budget import Tally
from tiergate.core.halts import Halts
from tiergate.errors import DamagedLogError
from tiergate.store import tables
from tiergate.store.change import Change
from tiergate.store.columns import Columns
from tiergate.store.guard import Guard
from tiergate.store.prepared import Prepared

_Row = Callable[[Any, int], dict[str, Any]]  # given the seq of its change's first record

_HEAD = ("size", "frontier", "last", "time", "halts", "switched")
_LOCK_LOG = Prepared(select(*(tables.log.c[name] for name in _HEAD)).with_for_update())
_MOVE_LOG = Prepared(update(tables.log), _HEAD)
_ABOUT_A_RUN = (tables.marks.c.scope, tables.answers.c.run, tables.outbox.c.about)


class Committed(NamedTuple):
    refusals: list[Exception | None]  # one for each change
    tree: Tree
    time: int
    halts: Halts


class Committer:
    def __init__(self, dialect: str) -> None:
        def upsert(table: Table, *updated: str, adding: bool = False) -> Executable:
            statement: Any = (postgresql if dialect == "postgresql" else sqlite).insert(table)
            if updated:
                values = {name: statement.excluded[name] for name in updated}
                values = {name: table.c[name] + value for name, value in values.items()} if adding else values
                statement = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
            else:
                statement = statement.on_conflict_do_nothing()
            return statement  # type: ignore[no-any-return]

        # A row's `seq` is never updated: it keeps pointing at the decision that made the row.
        statements: dict[str, Any] = {
            "records": insert(tables.records),
            "runs": upsert(tables.runs, "state", "version", "updated_at", "subject", "erased", "folded"),
            "steps": upsert(tables.steps, "state", "lease"),
            "approvals": upsert(tables.approvals, "state", "expires_at", "escalates_at", "folded"),
            "grants": upsert(tables.grants, "state", "version", "expires_at", "folded"),
            "cases": upsert(tables.cases, "state", "due_at", "folded"),
            "marks": upsert(tables.marks),
            "remarks": upsert(tables.marks, "source"),
            "tallies": upsert(tables.tallies, *Tally.__struct_fields__, adding=True),
            "keys": upsert(tables.keys, "revoked_at", "expires_at"),
            "answers": upsert(tables.answers, "request", "run", "step", "expires_at", "sealed"),
            "deliveries": insert(tables.outbox),
            "delivered": delete(tables.outbox).where(tables.outbox.c.id == bindparam("delivery")),
            "tasks": insert(tables.tasks),
            "ended": delete(tables.tasks).where(tables.tasks.c.run == bindparam("ended")),
            "sightings": upsert(tables.sightings),
            "held": upsert(tables.legal_holds),
            "released": delete(tables.legal_holds).where(tables.legal_holds.c.target == bindparam("released")),
            "wiped": update(tables.records)
            .where(tables.records.c.seq.between(bindparam("first"), bindparam("last")))
            .values(payload=null(), payload_key=null()),
            **{
                f"erased {column.table.name}": delete(column.table).where(column == bindparam("erased"))
                for column in _ABOUT_A_RUN
            },
        }
        self._statements = {name: Prepared(statement) for name, statement in statements.items()}

    def commit(self, connection: Connection, changes: Sequence[Change], reached: int) -> Committed:
        """`reached` is a size that the log is known to have had."""
        ((size, frontier, last, time, stored_halts, switched),) = _LOCK_LOG.rows(connection)
        require_reached(size, reached)
        halts = msgspec.json.decode(stored_halts or b"{}", type=dict[str, int])
        tree = Tree(size, [frontier[at : at + HASH_SIZE] for at in range(0, len(frontier), HASH_SIZE)], last)
        time = max([time, *(draft.event.time for change in changes for draft in change.drafts)])
        guard = Guard(connection, changes, time)
        rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        refusals: list[Exception | None] = []
        for change in changes:
            refusals.append(guard.admit(change, halts))
            if refusals[-1] is None:
                if change.halts:
                    switched = tree.size
                    halts = {agent: seq for agent, seq in halts.items() if agent not in change.halts}
                    halts |= {agent: tree.size for agent, on in change.halts.items() if on}
                _add_rows(change, tree, rows)
        for name, statement in self._statements.items():
            if batch := rows.get(name):
                statement.for_each(connection, batch)
        if any(rows.values()):
            head = (tree.size, b"".join(tree.frontier), tree.last, time, msgspec.json.encode(halts), switched)
            _MOVE_LOG.for_each(connection, [dict(zip(_HEAD, head, strict=True))])
        return Committed(refusals, tree, time, halts)


def require_reached(size: int, reached: int) -> None:
    """A store that has gone back has forgotten which approvals were spent, and what was stopped."""
    if size < reached:
        raise DamagedLogError(
            f"The store holds {size} records, and held {reached}: it was rolled back while it was in use.",
            "Put the newer store back, or else stop every gateway and run `tiergate audit recover`.",
            kind="rolled back",
            seq=size,
        )


def _add_rows(change: Change, tree: Tree, rows: dict[str, list[dict[str, Any]]]) -> None:
    first = tree.size
    for draft in change.drafts:
        seq = tree.size
        envelope = draft.envelope(seq, tree.last)
        rows["records"].append(
            {
                "seq": seq,
                **Columns.of(draft.event, draft.event.time)._asdict(),
                "envelope": envelope,
                "payload_key": draft.payload_key,
                "payload": draft.payload,
                "subtree": tree.append(envelope),
            }
        )
        for start, end in draft.event.erases or ():
            rows["wiped"].append({"first": start, "last": end})
    for name, (table, row_of) in _ROWS.items():
        for one in getattr(change, name):
            rows[table].append(row_of(one, first))
    for target, placed in change.legal_holds.items():
        rows["held" if placed else "released"].append({"target": target, "seq": first, "released": target})
    for column in _ABOUT_A_RUN if change.erased else ():
        rows[f"erased {column.table.name}"] += [{"erased": run} for run in change.erased]


def _folded(*indexed: str) -> _Row:
    return lambda state, seq: (
        {name: getattr(state, name) for name in indexed} | {"folded": msgspec.json.encode(state), "seq": seq}
    )


def _plain(row: Any, seq: int) -> dict[str, Any]:
    return dict(zip(row._fields, row, strict=True), seq=seq)


def _named(name: str) -> _Row:
    return lambda value, _: {name: value}


# For each list of a change: the statement that takes it, and how one of it becomes a row.
_ROWS: dict[str, tuple[str, _Row]] = {
    "runs": ("runs", _folded("id", "root", "agent", "state", "version", "updated_at", "subject", "erased")),
    "approvals": ("approvals", _folded("id", "run", "agent", "call", "state", "expires_at", "escalates_at")),
    "grants": ("grants", _folded("id", "agent", "state", "version", "expires_at")),
    "cases": ("cases", _folded("id", "run", "agent", "state", "due_at")),
    "tallies": ("tallies", lambda one, _: {"agent": one.agent, "at": one.at, **asdict(one.tally)}),
    "ended_tasks": ("ended", _named("ended")),
    "delivered": ("delivered", _named("delivery")),
    "sightings": ("sightings", _named("name")),
    **{name: (name, _plain) for name in ("steps", "deliveries", "marks", "remarks", "keys", "answers", "tasks")},
}
