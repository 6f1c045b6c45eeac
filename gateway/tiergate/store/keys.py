"""Reads of keys, sessions and links, and clearing the last two."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, bindparam, delete, select

from tiergate.store.change import Key
from tiergate.store.prepared import Prepared, quick
from tiergate.store.tables import keys

_BY_HASH = Prepared(select(keys).where(keys.c.hash == bindparam("hash")))


@quick
def by_hash(connection: Connection, hashed: str) -> Key | None:
    found = _BY_HASH.rows(connection, hash=hashed)
    return Key(*found[0]) if found else None


def lineage(connection: Connection, hashed: str) -> list[Key]:
    """A session or a link, and then each credential that it rests on."""
    found = _where(connection, keys.c.hash == hashed)
    while found and found[-1].parent and (parent := _where(connection, keys.c.id == found[-1].parent)):
        found += parent
    return found


def all_keys(connection: Connection) -> list[Key]:
    return _where(connection, keys.c.kind == "key")


def agent_keys(connection: Connection) -> list[Key]:
    return _where(connection, keys.c.role == "agent")


def called(connection: Connection, name_or_id: str) -> list[Key]:
    return _where(connection, (keys.c.id == name_or_id) | (keys.c.name == name_or_id))


def resting_on(connection: Connection, ids: Collection[str]) -> list[Key]:
    return _where(connection, keys.c.parent.in_(ids) & keys.c.revoked_at.is_(None))


def sessions_and_links(connection: Connection) -> list[Key]:
    return _where(connection, (keys.c.kind != "key") & keys.c.revoked_at.is_(None))


def forget_sessions(connection: Connection, before: int) -> None:
    connection.execute(delete(keys).where(keys.c.kind.in_(("session", "link")), keys.c.expires_at <= before))


def _where(connection: Connection, condition: ColumnElement[bool]) -> list[Key]:
    return [Key(*row) for row in connection.execute(select(keys).where(condition).order_by(keys.c.id))]
