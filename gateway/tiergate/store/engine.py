"""Connections to SQLite and PostgreSQL, and the schema's migrations."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError

from tiergate.errors import SetupError

REVISION = "0001"

_MIGRATION_LOCK = 0x7469657267617465


def connect(url: str | None, default: Path, timeout: float) -> Engine:
    """Connections start out in autocommit, so that a read costs one statement; `begin` opens a transaction."""
    try:
        target = make_url(url) if url else make_url("sqlite://").set(database=str(default))
    except (ArgumentError, ValueError):
        raise SetupError("The setting database is not a valid URL.") from None
    if target.get_backend_name() == "sqlite":
        engine = create_engine(
            target,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            connect_args={"timeout": timeout},
            # A connection drops its cache of pages whenever another has written, so the last one is used again.
            pool_use_lifo=True,
        )
        event.listen(engine, "connect", _prepare_sqlite)
        return engine
    limit = round(timeout * 1000)
    server = {
        "synchronous_commit": "on",
        "lock_timeout": limit,
        "statement_timeout": 3 * limit,
        "idle_in_transaction_session_timeout": 3 * limit,
    }
    options = " ".join(f"-c {name}={value}" for name, value in server.items())
    try:
        from tiergate.store.postgres import BoundedConnection

        engine = create_engine(
            target.set(drivername="postgresql+psycopg"),
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            connect_args={
                "connect_timeout": max(2, round(timeout)),
                # A connection that died without a word would otherwise hold the one writer for minutes.
                "keepalives_idle": max(1, round(timeout)),
                "keepalives_interval": 2,
                "tcp_user_timeout": 3 * limit,
                "options": f"{options} {target.query.get('options', '')}",
            },
        )
    except ImportError:
        raise SetupError("PostgreSQL needs its driver.", "Install tiergate[postgres].") from None

    @event.listens_for(engine, "do_connect")
    def bounded(_dialect: object, _record: object, words: list[Any], settings: dict[str, Any]) -> BoundedConnection:
        connection = BoundedConnection.connect(*words, **settings)
        # Longer than the server's own time-outs, which say more.
        connection.patience = 3 * timeout + 1
        return connection

    return engine


def begin(connection: Connection) -> None:
    # IMMEDIATE takes SQLite's write lock now. Taken later, it could fail with no wait.
    _say(connection, "BEGIN IMMEDIATE" if connection.dialect.name == "sqlite" else "BEGIN")


def commit(connection: Connection) -> None:
    _say(connection, "COMMIT")


def _say(connection: Connection, sql: str) -> None:
    driver = connection.connection.dbapi_connection
    (driver.execute if isinstance(driver, sqlite3.Connection) else connection.exec_driver_sql)(sql)


def exists(engine: Engine) -> bool:
    """Connecting would create a missing SQLite file."""
    return engine.dialect.name != "sqlite" or Path(str(engine.url.database)).exists()


def create_privately(engine: Engine) -> None:
    if not exists(engine):
        try:
            Path(str(engine.url.database)).touch(0o600)
        except OSError as error:
            raise SetupError(f"Cannot create the database {engine.url.database}: {error.strerror}.") from None


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if found and found > REVISION:
        raise SetupError(f"The store has schema {found}, from a newer Tiergate.", "Upgrade Tiergate to open it.")
    return found


def migrate(connection: Connection) -> None:
    """Call it inside a transaction."""
    if revision(connection) == REVISION:
        return
    if connection.dialect.name == "postgresql":
        # Another replica's migration may take long.
        connection.connection.driver_connection.patience = None  # type: ignore[union-attr]
        connection.detach()
        for limit in ("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout"):
            connection.exec_driver_sql(f"SET LOCAL {limit} = 0")
        connection.execute(text("SELECT pg_advisory_xact_lock(:id)"), {"id": _MIGRATION_LOCK})
        if revision(connection) == REVISION:
            return
    # Imported here because it is slow to load and seldom needed.
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "tiergate.store:migrations")
    command.upgrade(settings, REVISION)


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    # With less than FULL, a power cut can lose a decision that was already answered.
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA fullfsync=ON")
    connection.execute("PRAGMA secure_delete=ON")
