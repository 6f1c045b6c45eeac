"""The tables. Only `records.payload` holds free text; what must be sent later is sealed."""

from sqlalchemy import BigInteger, Double, Index, Integer, Table, text
from sqlmodel import Field, SQLModel

# On SQLite only a plain INTEGER key is the row's own id, which saves an index.
_RowId = BigInteger().with_variant(Integer(), "sqlite")


def _sparse(name: str, present: str, *columns: str) -> Index:
    """An index that costs nothing for the many rows without a value in `present`."""
    where = text(f"{present} IS NOT NULL")
    return Index(name, *columns, sqlite_where=where, postgresql_where=where)


class LogRow(SQLModel, table=True):
    """One row. Every commit locks it, which is what keeps `seq` free of gaps."""

    __tablename__ = "log"

    origin: str = Field(primary_key=True)
    size: int = Field(sa_type=BigInteger)
    frontier: bytes
    last: bytes  # the newest leaf's hash
    time: int = Field(sa_type=BigInteger)
    halts: bytes | None = None  # the kill switch, as JSON: here, so that every commit sees it at no cost
    switched: int | None = Field(default=None, sa_type=BigInteger)  # the last record that set or lifted it


class RecordRow(SQLModel, table=True):
    """The columns from `type` to `rules` repeat the envelope, for searching."""

    __tablename__ = "records"
    __table_args__ = (
        Index("ix_records_run", "run", "seq"),
        _sparse("ix_records_person", "person", "person", "seq"),
        _sparse("ix_records_rules", "rules", "seq", "time", "verdict", "rules"),
    )

    seq: int = Field(primary_key=True, sa_type=_RowId, sa_column_kwargs={"autoincrement": False})
    type: str
    time: int = Field(sa_type=BigInteger, index=True)
    run: str | None
    agent: str | None
    person: str | None  # as `person_id` spells it; None unless a person acted in person
    verdict: str | None
    rules: str | None  # each between spaces; None if there are none
    envelope: bytes
    payload_key: bytes | None
    payload: bytes | None
    subtree: bytes  # root of the largest perfect subtree that ends here; proofs need no more


class KeyRow(SQLModel, table=True):
    """Anything that is shown to prove who one is: a key, a session of the console, or a one-time sign-in link."""

    __tablename__ = "keys"

    id: str = Field(primary_key=True)
    name: str = Field(index=True)
    role: str
    owner: str
    hash: str = Field(unique=True)
    created_at: int = Field(sa_type=BigInteger)
    revoked_at: int | None = Field(default=None, sa_type=BigInteger)
    expires_at: int | None = Field(default=None, sa_type=BigInteger)
    kind: str = Field(index=True)
    parent: str | None = Field(index=True)  # the key that a session was started with
    claims: bytes | None  # JSON: what an identity provider said of the person


class RunRow(SQLModel, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        Index("ix_runs_agent", "agent", "id"),
        Index("ix_runs_state", "state", "id"),
        _sparse("ix_runs_subject", "subject", "subject"),
    )

    id: str = Field(primary_key=True)
    root: str = Field(index=True)  # the top run of its tree
    agent: str
    state: str
    version: int = Field(sa_type=BigInteger)
    updated_at: int = Field(sa_type=BigInteger)
    subject: str | None  # keyed digest
    erased: bool
    folded: bytes


class StepRow(SQLModel, table=True):
    """An allowed step or model call."""

    __tablename__ = "steps"
    __table_args__ = (_sparse("ix_steps_lease", "lease", "lease"),)

    id: str = Field(primary_key=True)
    run: str
    seq: int = Field(sa_type=BigInteger)  # of its decision
    state: str
    lease: int | None = Field(
        sa_type=BigInteger
    )  # until when its process is known to be alive, or its estimate reserved


class ApprovalRow(SQLModel, table=True):
    __tablename__ = "approvals"
    __table_args__ = (Index("ix_approvals_call", "run", "call"), Index("ix_approvals_state", "state", "id"))

    id: str = Field(primary_key=True)
    run: str | None
    agent: str
    call: str
    state: str
    expires_at: int = Field(sa_type=BigInteger)
    escalates_at: int | None = Field(sa_type=BigInteger)
    seq: int = Field(sa_type=BigInteger)  # of the held decision, which shows the reviewer the call
    folded: bytes


class GrantRow(SQLModel, table=True):
    __tablename__ = "grants"

    id: str = Field(primary_key=True)
    agent: str = Field(index=True)
    state: str = Field(index=True)
    version: int = Field(sa_type=BigInteger)
    expires_at: int = Field(sa_type=BigInteger)
    seq: int = Field(sa_type=BigInteger)  # of the application, which names the assets
    folded: bytes


class CaseRow(SQLModel, table=True):
    __tablename__ = "cases"
    __table_args__ = (Index("ix_cases_state", "state", "id"),)

    id: str = Field(primary_key=True)
    run: str = Field(unique=True)
    agent: str
    state: str
    due_at: int = Field(sa_type=BigInteger)
    folded: bytes


class MarkRow(SQLModel, table=True):
    """A keyed digest of a value that a run has seen, or of a text that was relabelled for an agent."""

    __tablename__ = "marks"

    scope: str = Field(primary_key=True)
    digest: str = Field(primary_key=True)
    source: str | None  # such as the step, or the case


class TallyRow(SQLModel, table=True):
    """What an agent used in the stretch of time that ends at `at`, for its caps."""

    __tablename__ = "tallies"

    agent: str = Field(primary_key=True)
    at: int = Field(primary_key=True, sa_type=BigInteger)
    runs: int
    stops: int
    usd: float = Field(sa_type=Double)
    reserved: float = Field(sa_type=Double)


class AnswerRow(SQLModel, table=True):
    """The first answer under an Idempotency-Key, or what a model front keeps to answer with."""

    __tablename__ = "answers"

    id: str = Field(primary_key=True)
    request: str
    run: str | None = Field(index=True)  # the top run of the tree that it is about, for erasure
    step: str | None  # the forward that has to end before the answer stands
    expires_at: int = Field(sa_type=BigInteger, index=True)
    sealed: bytes


class DeliveryRow(SQLModel, table=True):
    """A task, a stop or an alert that its receiver has not yet accepted."""

    __tablename__ = "outbox"
    __table_args__ = (Index("ix_outbox_lane", "receiver", "about", "seq"),)

    id: str = Field(primary_key=True)
    receiver: str
    about: str
    kind: str
    seq: int = Field(sa_type=BigInteger)
    attempts: int
    due_at: int = Field(sa_type=BigInteger, index=True)
    expires_at: int = Field(sa_type=BigInteger)
    sealed: bytes


class TaskRow(SQLModel, table=True):
    """The unredacted brief of an open run with a backend, which is sent it each time the run becomes active."""

    __tablename__ = "tasks"

    run: str = Field(primary_key=True)
    sealed: bytes


class LegalHoldRow(SQLModel, table=True):
    __tablename__ = "legal_holds"

    target: str = Field(primary_key=True)  # a top run, or the keyed digest of a subject
    seq: int = Field(sa_type=BigInteger)  # of the record that placed it


class SightingRow(SQLModel, table=True):
    """A part of the configuration that has matched a call at least once."""

    __tablename__ = "sightings"

    name: str = Field(primary_key=True)


class LeaderRow(SQLModel, table=True):
    """One row: the lease on the background jobs that only one process runs."""

    __tablename__ = "leaders"

    duty: str = Field(primary_key=True)
    holder: str | None
    question: str | None  # set by a process that would take over, and cleared by a holder that is alive


def _table(name: str) -> Table:
    return SQLModel.metadata.tables[name]


log, records, keys, runs, steps = map(_table, ("log", "records", "keys", "runs", "steps"))
approvals, marks, answers, outbox = map(_table, ("approvals", "marks", "answers", "outbox"))
tasks, sightings, grants, cases, tallies = map(_table, ("tasks", "sightings", "grants", "cases", "tallies"))
legal_holds, leaders = map(_table, ("legal_holds", "leaders"))
