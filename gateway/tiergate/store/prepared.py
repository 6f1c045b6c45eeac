"""Statements of the step path, compiled once. SQLAlchemy's work on each execution costs several times SQLite's own."""

import sqlite3
from collections.abc import Collection, Sequence
from typing import Any, TypeVar

from msgspec.json import encode
from sqlalchemy import ClauseElement, ColumnElement, Connection, bindparam
from sqlalchemy.dialects.postgresql import psycopg
from sqlalchemy.dialects.sqlite import pysqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

Query = TypeVar("Query")

QUICK: set[object] = set()

_DIALECTS: dict[str, Any] = {"sqlite": pysqlite, "postgresql": psycopg}


def quick(query: Query) -> Query:
    """Marks a read that only looks rows up by their key, which on SQLite is far less work than a hop to a thread."""
    QUICK.add(query)
    return query


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among, "sqlite")
def _among_json(among: _Among, compiler: Any, **options: Any) -> str:
    return "{} IN (SELECT value FROM json_each({}))".format(
        *(compiler.process(one, **options) for one in among.clauses)
    )


@compiles(_Among, "postgresql")
def _among_array(among: _Among, compiler: Any, **options: Any) -> str:
    return "{} = ANY({})".format(*(compiler.process(one, **options) for one in among.clauses))


def among(column: ColumnElement[Any]) -> ColumnElement[bool]:
    """The column is one of the parameter `ids`. Unlike IN, it is one statement for any number of them."""
    return _Among(column, bindparam("ids"))


class Prepared:
    """Values go to the driver as they are, and come back as it gives them."""

    def __init__(self, statement: ClauseElement, columns: Sequence[str] | None = None) -> None:
        """`columns` are those that an update sets, if not all."""
        self._statement, self._columns = statement, columns
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def rows(self, connection: Connection, ids: Collection[str] | None = None, **values: Any) -> Sequence[Any]:
        sql, constants = self._for(connection)
        driver = connection.connection.dbapi_connection
        if isinstance(driver, sqlite3.Connection):
            return driver.execute(sql, constants | values | {"ids": ids and encode(list(ids)).decode()}).fetchall()
        return connection.exec_driver_sql(sql, constants | values | {"ids": list(ids or ())}).all()

    def for_each(self, connection: Connection, rows: list[dict[str, Any]]) -> None:
        sql, driver = self._for(connection)[0], connection.connection.dbapi_connection
        if isinstance(driver, sqlite3.Connection):
            driver.executemany(sql, rows)
        else:
            connection.exec_driver_sql(sql, rows)

    def _for(self, connection: Connection) -> tuple[str, dict[str, Any]]:
        if (name := connection.dialect.name) not in self._compiled:
            dialect = _DIALECTS[name].dialect(paramstyle="named" if name == "sqlite" else "pyformat")
            compiled = self._statement.compile(dialect=dialect, column_keys=self._columns)
            self._compiled[name] = (str(compiled), dict(compiled.params or {}))
        return self._compiled[name]
