"""Reads. Each takes a connection, and gives values that know nothing of the database."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, func, select

from tiergate.audit.records import Envelope, decode_envelope
from tiergate.core.approval import LIVE_STATES, Approval, ApprovalState
from tiergate.core.budget import Tally, dollars
from tiergate.core.events import EventType, RunState
from tiergate.core.run import OPEN_STATES, Run
from tiergate.store import tables
from tiergate.store.change import Step, StepState, StoredAnswer
from tiergate.store.prepared import Prepared, among, quick
from tiergate.store.tables import answers, approvals, keys, marks, records, runs, steps, tallies

Wanted = str | frozenset[str] | None  # a value, any of several, or no filter

_decode_run = msgspec.json.Decoder(Run).decode
_decode_approval = msgspec.json.Decoder(Approval).decode

# A run's first record is the one that opened it, and holds the brief.
_OPENING = select(records.c.payload).where(records.c.run == runs.c.id).order_by(records.c.seq).limit(1)
_RUNS = select(runs.c.folded, _OPENING.scalar_subquery())
_RUN = Prepared(_RUNS.where(runs.c.id == bindparam("id")))
_STEP = Prepared(
    select(steps.c.id, steps.c.run, steps.c.state, steps.c.lease, records.c.payload)
    .join(records, records.c.seq == steps.c.seq)
    .where(steps.c.id == bindparam("id"))
)
_TALLY = select(*(func.coalesce(func.sum(tallies.c[name]), 0) for name in Tally.__struct_fields__)).where(
    tallies.c.agent == bindparam("agent"), tallies.c.at > bindparam("since")
)
_MARKS = Prepared(
    select(marks.c.digest, marks.c.source).where(marks.c.scope == bindparam("scope"), among(marks.c.digest))
)
_ANSWER = Prepared(
    select(answers, steps.c.state)
    .outerjoin(steps, steps.c.id == answers.c.step)
    .where(answers.c.id == bindparam("id"), answers.c.expires_at > bindparam("now"))
)
_APPROVAL_FOR = Prepared(
    select(approvals.c.folded)
    .where(approvals.c.run == bindparam("run"), approvals.c.call == bindparam("call"))
    .order_by((approvals.c.state == "rejected").desc(), approvals.c.seq.desc())
    .limit(1)
)
_IDS_A_QUERY = 500


class Entry(NamedTuple):
    envelope: Envelope
    payload: dict[str, Any]  # empty once erased

    def as_json(self) -> dict[str, Any]:
        return {**msgspec.to_builtins(self.envelope), "payload": self.payload}


class Page(NamedTuple):
    limit: int
    after: str | None = None
    oldest_first: bool = False


def is_revoked(connection: Connection, key_id: str) -> bool:
    return connection.scalar(select(keys.c.id).where(keys.c.id == key_id, keys.c.revoked_at.is_(None))) is None


@quick
def run(connection: Connection, run_id: str) -> tuple[Run, dict[str, Any]] | None:
    """The run, and the payload of the record that opened it."""
    found = _RUN.rows(connection, id=run_id)
    return (_decode_run(found[0][0]), decode_payload(found[0][1])) if found else None


def list_runs(connection: Connection, /, page: Page, **equal: Wanted) -> list[tuple[Run, dict[str, Any]]]:
    query = paged(_RUNS, runs, page, equal)
    return [(_decode_run(folded), decode_payload(opening)) for folded, opening in connection.execute(query)]


def tree(connection: Connection, root: str, states: Collection[RunState] = ()) -> list[tuple[Run, dict[str, Any]]]:
    """The top run and all of its workers, oldest first."""
    query = _RUNS.where(runs.c.root == root).order_by(runs.c.id)
    rows = connection.execute(query.where(runs.c.state.in_(states)) if states else query)
    return [(_decode_run(folded), decode_payload(opening)) for folded, opening in rows]


def idle_runs(connection: Connection, since: int, limit: int) -> Sequence[str]:
    """A worker that waits is not idle: it ends with its parent, or with those that it comes after."""
    idle = select(runs.c.id).where(runs.c.state.in_(set(OPEN_STATES) - {"waiting"}), runs.c.updated_at <= since)
    return connection.scalars(idle.limit(limit)).all()


def tally(connection: Connection, agent: str, since: int) -> Tally:
    runs, stops, usd, reserved = connection.execute(_TALLY, {"agent": agent, "since": since}).one()
    return Tally(int(runs), int(stops), dollars(usd), dollars(reserved))


def latest(connection: Connection, run_id: str, types: Collection[EventType], limit: int) -> list[Entry]:
    """The run's last records of these types, oldest first."""
    query = select(records.c.envelope, records.c.payload).where(records.c.run == run_id, records.c.type.in_(types))
    rows = connection.execute(query.order_by(records.c.seq.desc()).limit(limit)).all()
    return [Entry(decode_envelope(envelope), decode_payload(payload)) for envelope, payload in reversed(rows)]


def history(
    connection: Connection, run_id: str, types: Collection[EventType] = (), after: int = -1, limit: int | None = None
) -> list[Entry]:
    query = select(records.c.envelope, records.c.payload).where(records.c.run == run_id, records.c.seq > after)
    if types:
        query = query.where(records.c.type.in_(types))
    rows = connection.execute(query.order_by(records.c.seq).limit(limit))
    return [Entry(decode_envelope(envelope), decode_payload(payload)) for envelope, payload in rows]


def histories(connection: Connection, run_ids: Sequence[str], types: Collection[EventType]) -> list[Entry]:
    query = select(records.c.envelope, records.c.payload).where(records.c.type.in_(types))
    found = [
        Entry(decode_envelope(envelope), decode_payload(payload))
        for start in range(0, len(run_ids), _IDS_A_QUERY)
        for envelope, payload in connection.execute(
            query.where(records.c.run.in_(run_ids[start : start + _IDS_A_QUERY]))
        )
    ]
    return sorted(found, key=lambda entry: entry.envelope.seq)


@quick
def step(connection: Connection, step_id: str) -> tuple[Step, dict[str, Any]] | None:
    """The step, and the payload of its decision."""
    found = _STEP.rows(connection, id=step_id)
    return (Step(*found[0][:-1]), decode_payload(found[0][-1])) if found else None


def abandoned_steps(connection: Connection, now: int, limit: int) -> list[tuple[str, str]]:
    lapsed = select(steps.c.run, steps.c.id).where(steps.c.lease.is_not(None), steps.c.lease < now)
    return [(run_id, step_id) for run_id, step_id in connection.execute(lapsed.limit(limit))]


def approval(connection: Connection, approval_id: str) -> Approval | None:
    folded = connection.scalar(select(approvals.c.folded).where(approvals.c.id == approval_id))
    return _decode_approval(folded) if folded else None


@quick
def approval_for(connection: Connection, run_id: str, call: str) -> Approval | None:
    """A rejection if there is one, because it is final. Otherwise the newest."""
    found = _APPROVAL_FOR.rows(connection, run=run_id, call=call)
    return _decode_approval(found[0][0]) if found else None


def live_approvals(connection: Connection, run_id: str) -> list[Approval]:
    live = select(approvals.c.folded).where(approvals.c.run == run_id, approvals.c.state.in_(LIVE_STATES))
    return [_decode_approval(folded) for folded in connection.scalars(live)]


def runs_with_overdue_approvals(connection: Connection, now: int, limit: int) -> Sequence[str]:
    overdue = select(approvals.c.run).where(
        approvals.c.run.is_not(None), approvals.c.state.in_(LIVE_STATES), approvals.c.expires_at <= now
    )
    return connection.scalars(overdue.distinct().limit(limit)).all()


def approvals_to_escalate(connection: Connection, now: int, limit: int) -> list[Approval]:
    due = select(approvals.c.folded).where(approvals.c.state == "pending", approvals.c.escalates_at <= now)
    return [_decode_approval(folded) for folded in connection.scalars(due.limit(limit))]


def halts(connection: Connection) -> dict[str, int]:
    return msgspec.json.decode(connection.scalar(select(tables.log.c.halts)) or b"{}", type=dict[str, int])


def switched(connection: Connection) -> int | None:
    seq: int | None = connection.scalar(select(tables.log.c.switched))
    return seq


def record(connection: Connection, seq: int) -> Entry:
    envelope, payload = connection.execute(
        select(records.c.envelope, records.c.payload).where(records.c.seq == seq)
    ).one()
    return Entry(decode_envelope(envelope), decode_payload(payload))


def top_runs(connection: Connection, state: RunState) -> list[Run]:
    top = select(runs.c.folded).where(runs.c.state == state, runs.c.root == runs.c.id)
    return [_decode_run(folded) for folded in connection.scalars(top)]


def owner_of(connection: Connection, agent: str) -> str | None:
    owner: str | None = connection.scalar(select(keys.c.owner).where(keys.c.name == agent, keys.c.role == "agent"))
    return owner


def list_approvals(
    connection: Connection, /, page: Page, now: int, state: ApprovalState | None = None, **equal: Wanted
) -> list[tuple[Approval, Entry]]:
    """Each approval, with the decision that held the call, or with the application."""
    query = select(approvals.c.folded, records.c.envelope, records.c.payload)
    query = query.join(records, records.c.seq == approvals.c.seq)
    if state:
        query = query.where(in_state(approvals, state, LIVE_STATES, now))
    rows = connection.execute(paged(query, approvals, page, equal))
    return [
        (_decode_approval(one), Entry(decode_envelope(envelope), decode_payload(payload)))
        for one, envelope, payload in rows
    ]


@quick
def find_marks(connection: Connection, scope: str, digests: Sequence[str]) -> dict[str, str | None]:
    """Those of the digests that are marked, each with where it came from."""
    return dict(_MARKS.rows(connection, digests, scope=scope)) if digests else {}


@quick
def answer(connection: Connection, answer_id: str, now: int) -> tuple[StoredAnswer, StepState | None] | None:
    found = _ANSWER.rows(connection, id=answer_id, now=now)
    return (StoredAnswer(*found[0][:-1]), found[0][-1]) if found else None


def task(connection: Connection, run_id: str) -> bytes | None:
    sealed: bytes | None = connection.scalar(select(tables.tasks.c.sealed).where(tables.tasks.c.run == run_id))
    return sealed


def sightings(connection: Connection) -> set[str]:
    return set(connection.scalars(select(tables.sightings.c.name)))


def in_state(table: Table, state: str, live: Collection[str], now: int) -> ColumnElement[bool]:
    """For rows that expire: one that is past its time is expired, whether or not that is recorded yet."""
    stored, overdue = table.c.state == state, table.c.expires_at <= now
    if state == "expired":
        return stored | (table.c.state.in_(live) & overdue)
    return stored & ~overdue if state in live else stored


def paged(
    query: Select[*tuple[Any, ...]], table: Table, page: Page, equal: Mapping[str, Wanted]
) -> Select[*tuple[Any, ...]]:
    """One row more than the limit tells the caller that there is a next page."""
    for name, wanted in equal.items():
        if wanted is not None:
            query = query.where(table.c[name] == wanted if isinstance(wanted, str) else table.c[name].in_(wanted))
    if page.after:
        query = query.where(table.c.id > page.after if page.oldest_first else table.c.id < page.after)
    return query.order_by(table.c.id if page.oldest_first else table.c.id.desc()).limit(page.limit + 1)


def decode_payload(payload: bytes | None) -> dict[str, Any]:
    return msgspec.json.decode(payload, type=dict[str, Any]) if payload else {}
