"""The first tables."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, String, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "log",
        Column("origin", String, primary_key=True),
        Column("size", BigInteger, nullable=False),
        Column("frontier", LargeBinary, nullable=False),
        Column("last", LargeBinary, nullable=False),
        Column("time", BigInteger, nullable=False),
        Column("halts", LargeBinary),
        Column("switched", BigInteger),
    )
    op.create_table(
        "records",
        Column("seq", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True, autoincrement=False),
        Column("type", String, nullable=False),
        Column("time", BigInteger, nullable=False, index=True),
        Column("run", String),
        Column("agent", String),
        Column("person", String),
        Column("verdict", String),
        Column("rules", String),
        Column("envelope", LargeBinary, nullable=False),
        Column("payload_key", LargeBinary),
        Column("payload", LargeBinary),
        Column("subtree", LargeBinary, nullable=False),
    )
    op.create_index("ix_records_run", "records", ["run", "seq"])
    _sparse_index("ix_records_person", "records", "person", ["person", "seq"])
    _sparse_index("ix_records_rules", "records", "rules", ["seq", "time", "verdict", "rules"])
    op.create_table(
        "keys",
        Column("id", String, primary_key=True),
        Column("name", String, nullable=False, index=True),
        Column("role", String, nullable=False),
        Column("owner", String, nullable=False),
        Column("hash", String, nullable=False, unique=True),
        Column("created_at", BigInteger, nullable=False),
        Column("revoked_at", BigInteger),
        Column("expires_at", BigInteger),
        Column("kind", String, nullable=False, index=True),
        Column("parent", String, index=True),
        Column("claims", LargeBinary),
    )
    op.create_table(
        "runs",
        Column("id", String, primary_key=True),
        Column("root", String, nullable=False, index=True),
        Column("agent", String, nullable=False),
        Column("state", String, nullable=False),
        Column("version", BigInteger, nullable=False),
        Column("updated_at", BigInteger, nullable=False),
        Column("subject", String),
        Column("erased", Boolean, nullable=False),
        Column("folded", LargeBinary, nullable=False),
    )
    op.create_index("ix_runs_agent", "runs", ["agent", "id"])
    op.create_index("ix_runs_state", "runs", ["state", "id"])
    _sparse_index("ix_runs_subject", "runs", "subject", ["subject"])
    op.create_table(
        "steps",
        Column("id", String, primary_key=True),
        Column("run", String, nullable=False),
        Column("seq", BigInteger, nullable=False),
        Column("state", String, nullable=False),
        Column("lease", BigInteger),
    )
    _sparse_index("ix_steps_lease", "steps", "lease", ["lease"])
    op.create_table(
        "approvals",
        Column("id", String, primary_key=True),
        Column("run", String),
        Column("agent", String, nullable=False),
        Column("call", String, nullable=False),
        Column("state", String, nullable=False),
        Column("expires_at", BigInteger, nullable=False),
        Column("escalates_at", BigInteger),
        Column("seq", BigInteger, nullable=False),
        Column("folded", LargeBinary, nullable=False),
    )
    op.create_index("ix_approvals_call", "approvals", ["run", "call"])
    op.create_index("ix_approvals_state", "approvals", ["state", "id"])
    op.create_table(
        "grants",
        Column("id", String, primary_key=True),
        Column("agent", String, nullable=False, index=True),
        Column("state", String, nullable=False, index=True),
        Column("version", BigInteger, nullable=False),
        Column("expires_at", BigInteger, nullable=False),
        Column("seq", BigInteger, nullable=False),
        Column("folded", LargeBinary, nullable=False),
    )
    op.create_table(
        "cases",
        Column("id", String, primary_key=True),
        Column("run", String, nullable=False, unique=True),
        Column("agent", String, nullable=False),
        Column("state", String, nullable=False),
        Column("due_at", BigInteger, nullable=False),
        Column("folded", LargeBinary, nullable=False),
    )
    op.create_index("ix_cases_state", "cases", ["state", "id"])
    op.create_table(
        "marks",
        Column("scope", String, primary_key=True),
        Column("digest", String, primary_key=True),
        Column("source", String),
    )
    op.create_table(
        "tallies",
        Column("agent", String, primary_key=True),
        Column("at", BigInteger, primary_key=True),
        Column("runs", Integer, nullable=False),
        Column("stops", Integer, nullable=False),
        Column("usd", Double, nullable=False),
        Column("reserved", Double, nullable=False),
    )
    op.create_table(
        "answers",
        Column("id", String, primary_key=True),
        Column("request", String, nullable=False),
        Column("run", String, index=True),
        Column("step", String),
        Column("expires_at", BigInteger, nullable=False, index=True),
        Column("sealed", LargeBinary, nullable=False),
    )
    op.create_table(
        "outbox",
        Column("id", String, primary_key=True),
        Column("receiver", String, nullable=False),
        Column("about", String, nullable=False),
        Column("kind", String, nullable=False),
        Column("seq", BigInteger, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("due_at", BigInteger, nullable=False, index=True),
        Column("expires_at", BigInteger, nullable=False),
        Column("sealed", LargeBinary, nullable=False),
    )
    op.create_index("ix_outbox_lane", "outbox", ["receiver", "about", "seq"])
    op.create_table(
        "tasks",
        Column("run", String, primary_key=True),
        Column("sealed", LargeBinary, nullable=False),
    )
    op.create_table(
        "legal_holds", Column("target", String, primary_key=True), Column("seq", BigInteger, nullable=False)
    )
    op.create_table("sightings", Column("name", String, primary_key=True))
    op.create_table(
        "leaders", Column("duty", String, primary_key=True), Column("holder", String), Column("question", String)
    )
    op.execute("INSERT INTO leaders (duty) VALUES ('jobs')")


def _sparse_index(name: str, table: str, present: str, columns: list[str]) -> None:
    where = text(f"{present} IS NOT NULL")
    op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)
