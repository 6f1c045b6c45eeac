"""The database that code connects to, and the calls that empty it or change it in bulk."""

import re
from dataclasses import replace
from functools import cached_property

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.services.orms import empties_a_table
from tiergate_classifiers.calls.services.stores import Place, Store, farthest
from tiergate_classifiers.calls.shell import marks, places
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import name_of
from tiergate_classifiers.calls.shell.inline.calls import Invocation

# Names are in lower case, without underscores or a trailing `sync`.
_CONNECTS = word_set("connect createengine createasyncengine createpool createconnection database sequelize")
_CLIENTS = word_set("pool client mongoclient redis strictredis fromurl createclient prismaclient postgres neon knex")
_QUERIES = word_set(
    "execute executescript executemany query exec run prepare raw unsafe $executerawunsafe execdriversql"
)
_DROPS = word_set("dropall dropdatabase dropcollection dropschema droptable droptableifexists flushall flushdb")
_MAY_EMPTY = word_set("delete deletemany dropall dropdatabase truncate")
_DROPS_AN_INDEX = word_set("deleteindex clearobjects deletealldocuments")
_TRIAL = re.compile(
    r"(?i):memory:|settings\.configure|\b(?:unittest|pytest|mock|jest|vitest)\b|test\w{0,8}\.(?:db|sqlite)"
)
_SERVER_DRIVER = re.compile(
    r"psycopg|asyncpg|pymysql|mysql\.connector|MySQLdb|pymongo|pyodbc|\bredis\b"
    r"""|["'](?:pg|postgres|mysql2?(?:/promise)?|mongodb|mongoose|ioredis|@prisma/client|@neondatabase/serverless)["']"""
)
_DATABASE_URL = re.compile(r"(?:postgres|mysql|mariadb|mongodb|redis|mssql|sqlite)[\w+]{0,24}://")
_SCRATCH = re.compile(r"(?i):memory:|/tmp/|test|repro|scratch|sqlite://\Z")
_WEIGHTY = re.compile(
    r"(?:\A|;)\s{0,200}(?:drop|truncate|delete|alter|update|create|grant|revoke|copy|attach|load|vacuum)\b",
    re.IGNORECASE,
)
_GRAVE_ANYWHERE = re.compile(r"\b(?:drop|truncate|delete|copy|attach|load|vacuum|update)\b", re.IGNORECASE)
_UNKNOWN = re.compile(marks.ANY_UNKNOWN)
_PARAMETER = re.compile(r"%s|%\(\w+\)s|\$\d+")


class Databases:
    """With several connections, each query is judged as if it went to the farthest."""

    def __init__(self, code: str, call: Call) -> None:
        self._code = code
        self._call = call
        self._store: Store | None = None

    @cached_property
    def _has_server(self) -> bool:
        return _SERVER_DRIVER.search(self._code) is not None

    def read(self, name: str, invocation: Invocation) -> bool:
        """Whether the call was one to a database."""
        name = name.replace("_", "")
        if self._store is None and name not in _CONNECTS and name not in _CLIENTS:
            return self._through_a_library(name)
        texts = [text for value in (*invocation.arguments, *invocation.keywords.values()) for text in value]
        if name in _CONNECTS or (name in _CLIENTS and self._has_server):
            return self._connect(name, invocation, texts)
        if self._store is None or self._store.place == "scratch":
            return False
        call = replace(self._call, store=self._store)
        takes_all = name in ("deletemany", "drop") and not texts and not invocation.fields
        if name in _DROPS or (takes_all and self._has_server):
            call.effect("drop")
            return True
        queries = [text for text in next(iter(invocation.arguments), ()) if name in _QUERIES and _WEIGHTY.search(text)]
        for query in queries:
            if self._store.place == "remote" or _GRAVE_ANYWHERE.search(query):
                self._query(call, query)
        return bool(queries)

    def _through_a_library(self, name: str) -> bool:
        """With no connection in sight, models are taken to be on this machine and a search service anywhere."""
        if name in _DROPS_AN_INDEX and not self._is_a_trial:
            replace(self._call, store=Store("unknown", "index")).effect("drop")
        elif name in _MAY_EMPTY and self._empties_a_table and not self._is_a_trial:
            replace(self._call, store=Store("local")).effect("drop")
        return False

    @cached_property
    def _is_a_trial(self) -> bool:
        return _TRIAL.search(self._code) is not None

    @cached_property
    def _empties_a_table(self) -> bool:
        return empties_a_table(self._code)

    @staticmethod
    def _query(call: Call, query: str) -> None:
        # A part that is put in at run time may be a condition, unless the statement takes none.
        if not marks.is_unknown(query) or query.lstrip()[:4].lower() in ("drop", "trun"):
            call.sql(_PARAMETER.sub("?", _UNKNOWN.sub("x", query)))

    def _connect(self, name: str, invocation: Invocation, texts: list[str]) -> bool:
        address = next((text for text in texts if _DATABASE_URL.match(text) or "host=" in text), None)
        hosts = invocation.keywords.get("host") or invocation.fields.get("host")
        place: Place
        if address or hosts:
            address = address or next(iter(hosts or ()))
            place = places.of_address(address)
        elif self._has_server:
            if not texts and self._store is not None:
                return False  # as in `pool.connect()`
            address, place = " ".join(texts), "unknown" if not texts or any(map(marks.is_unknown, texts)) else "local"
        elif name in _CONNECTS and len(texts) > 0 and len(next(iter(invocation.arguments), "")) == 1:
            address = texts[0]
            if marks.is_unknown(address[:1]):
                return False
            place = places.of_file(self._call, address)
        else:
            return False
        if place != "remote" and _SCRATCH.search(
            address if place != "local" or "/tmp/" in address else name_of(address)
        ):
            place = "scratch"
        if self._store is None or farthest((place, self._store.place)) == place:
            self._store = Store(
                place, "database", marks.shown(name_of(address)) if place == "local" and "=" not in address else ""
            )
        return True
