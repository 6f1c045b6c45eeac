"""The effects of SQL statements, judged by their words so that syntax sqlglot lacks hides nothing."""

from collections.abc import Iterator
from itertools import pairwise

from tiergate_classifiers.calls.facts import Access, Effect, EffectKind, Facts, PathUse
from tiergate_classifiers.calls.hosts import host_use, is_loopback
from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.paths import normalise
from tiergate_classifiers.calls.services.http import upload
from tiergate_classifiers.calls.services.stores import Store
from tiergate_classifiers.calls.sql_allowance import SqlAllowance
from tiergate_classifiers.calls.sql_reach import dropped_name, is_plainly_bounded, is_weighty
from tiergate_classifiers.calls.sql_syntax import (
    QUOTED_NAME,
    STRING,
    Statement,
    TooCostlyError,
    empties_table,
    parse,
    readings,
)

_READS = word_set("""
    SELECT SHOW DESC DESCRIBE EXPLAIN WITH VALUES TABLE FROM USE HELP SUMMARIZE PRAGMA SET RESET BEGIN START COMMIT
    END ROLLBACK ABORT SAVEPOINT RELEASE DECLARE FETCH OPEN CLOSE MOVE DEALLOCATE DISCARD ANALYZE CHECK CHECKSUM
    LOCK UNLOCK LISTEN UNLISTEN PRINT GO IF ELSE RETURN RAISE DETACH EXIT QUIT STATUS COPY
""")
_ROW_WRITES = word_set("INSERT UPDATE DELETE MERGE")
_DYNAMIC = word_set("EXEC EXECUTE PREPARE SP_EXECUTESQL DBLINK DBLINK_EXEC")
_JOINS_TEXT = word_set("+ || CONCAT FORMAT")
_WRITES = word_set("""
    INSERT UPDATE DELETE MERGE REPLACE UPSERT CREATE ALTER DROP TRUNCATE RENAME GRANT REVOKE COMMENT CALL DO EXEC
    EXECUTE PREPARE LOAD BULK VACUUM REINDEX CLUSTER REFRESH OPTIMIZE REPAIR FLUSH KILL NOTIFY ATTACH CHECKPOINT
""")
_DROPPABLE = word_set("""
    TABLE TABLES DATABASE SCHEMA KEYSPACE TABLESPACE VIEW MATERIALIZED COLUMN PARTITION OWNED SEQUENCE
    FOREIGN EXTERNAL EXTENSION TYPE USER ROLE FUNCTION PROCEDURE
""")
# Dropping one of these loses no rows.
_HOLDS_NO_ROWS = word_set("TEMPORARY TEMP PREPARE DEFAULT NOT INDEX KEY PRIMARY CONSTRAINT CHECK TRIGGER")
# After these, DELETE and its like name an event, a lock or a privilege.
_NOT_BEFORE_A_VERB = word_set("ON FOR BEFORE AFTER OF OR KEY SHOW GRANT REVOKE , . @ : ` [")
_FILE_WORDS: dict[str, Access] = {
    **dict.fromkeys(word_set("INFILE LOAD_FILE PG_READ_FILE PG_READ_BINARY_FILE LO_IMPORT READFILE BULK"), "read"),
    **dict.fromkeys(
        word_set("READ_CSV READ_CSV_AUTO READ_JSON READ_JSON_AUTO READ_PARQUET READ_TEXT READ_BLOB"), "read"
    ),
    **dict.fromkeys(word_set("OUTFILE DUMPFILE WRITEFILE LO_EXPORT PG_FILE_WRITE ATTACH"), "write"),
}
_FILE_CLAUSES: dict[tuple[str, str], Access] = {
    ("COPY", "FROM"): "read",
    ("COPY", "TO"): "write",
    ("COPY", "INTO"): "write",
    ("BULK", "FROM"): "read",
    ("VACUUM", "INTO"): "write",
}
_DEEPEST_NESTING = 3
# Only a DELETE needs a tree. Other writes are parsed just to check them, while that is cheap.
_MOST_WORDS_CHECKED = 200
_STEPS_KEPT_FOR_DELETES = 5000
_FEWEST_STEPS = 100  # with fewer left, a statement failed for want of them


class SqlReader:
    """Adds the effects of one query to the facts, each once however many dialects agree on it."""

    def __init__(self, facts: Facts, cwd: str | None, home: str, allowance: SqlAllowance, store: Store) -> None:
        self._facts = facts
        self._store = store
        self._allowance = allowance
        self._cwd = cwd
        self._home = home
        self._understood: dict[Statement, bool] = {}
        self._reported: set[tuple[EffectKind, str]] = set()

    def read(self, query: str) -> None:
        try:
            if not self._read(query, 0):
                cause = "SQL too complex" if self._allowance.steps < _FEWEST_STEPS else "SQL that does not parse"
                self._report("unreadable", f"{cause}: {query}")
        except TooCostlyError:
            self._report("unreadable", f"SQL too long: {query}")

    def _read(self, query: str, depth: int) -> bool:
        """Judge every dialect's reading. True if one of them made sense throughout."""
        understood = False
        for statements, complete in readings(query, self._allowance):
            for statement in statements:
                if statement not in self._understood:
                    self._understood[statement] = self._judge(statement, depth)
            understood |= complete and all(self._understood[statement] for statement in statements)
        return understood

    def _judge(self, statement: Statement, depth: int) -> bool:
        words = statement.words
        verb = next((word for word in words if word != "("), "")
        if verb == "EXPLAIN" and {"ANALYZE", "ANALYSE"}.isdisjoint(words) and "DROP" not in words:
            return True
        verbs = {words[at] for at in _verbs(words)}
        understood = (verb in _READS or verb in _WRITES) and not _has_client_command(words)
        drops = _drops(verb, words)
        if "DELETE" in verbs and not drops:
            drops, parsed = _deletes_all(statement, self._allowance)
            understood &= parsed
        elif (
            verb in _ROW_WRITES
            and len(words) <= _MOST_WORDS_CHECKED
            and self._allowance.steps > _STEPS_KEPT_FOR_DELETES
        ):
            understood &= parse(statement, self._allowance) is not None
        if drops:
            self._add(
                self._store._replace(name=dropped_name(statement) or self._store.name).loss("drop", statement.text)
            )
        elif verbs or verb in _WRITES or _loads_rows(verb, words):
            self._report("change", statement.text)
            if is_weighty(statement, {verb, *verbs}, self._store.place):
                self._report("deploy", statement.text)
        if "XP_CMDSHELL" in words or (verb == "COPY" and "PROGRAM" in words):
            self._report("unknown_program", statement.text)
        understood &= self._files(verb, statement)
        if verb == "DO" or (verb == "SET" and "@" in words):
            understood &= self._nested(statement, depth)
        elif not _DYNAMIC.isdisjoint(words):
            understood &= self._nested(statement, depth) and (verb == "PREPARE" or _JOINS_TEXT.isdisjoint(words))
        return understood or drops

    def _nested(self, statement: Statement, depth: int) -> bool:
        """Strings that are run as SQL. Those that make no sense as SQL are taken for their parameters."""
        if depth == _DEEPEST_NESTING:
            return False
        for word, value in zip(statement.words, statement.values, strict=True):
            if word == STRING:
                self._read(value, depth + 1)
        return True

    def _files(self, verb: str, statement: Statement) -> bool:
        """False if a file is used whose name cannot be read."""
        words = (*statement.words, "", "", "", "")
        exports = "TO" in words
        named = True
        for at, word in enumerate(statement.words):
            access = _FILE_WORDS.get(word) or _FILE_CLAUSES.get((verb, word))
            if access is None or (word == "FROM" and exports):
                continue
            called = words[at + 1] == "("
            reach = 4 if word == "LO_EXPORT" else 2 if called or words[at + 1] == "DATABASE" else 1
            if words[at + reach] == STRING or (words[at + reach] == QUOTED_NAME and word in _FILE_WORDS):
                self._file(statement.values[at + reach], access, statement)
            elif called and word in _FILE_WORDS:
                named = False
        return named

    def _file(self, name: str, access: Access, statement: Statement) -> None:
        host = host_use(name, "send" if access == "write" else "fetch") if "://" in name else None
        if host is None:
            self._facts.paths.append(PathUse(normalise(name, self._cwd, self._home), access, glob="*" in name))
            return
        self._facts.hosts.append(host)
        if access == "write" and not is_loopback(host.host):
            self._add(upload(host.host, statement.text))

    def _report(self, kind: EffectKind, detail: str) -> None:
        self._add(Effect(kind, detail))

    def _add(self, effect: Effect) -> None:
        if (effect.kind, effect.detail) not in self._reported:
            self._reported.add((effect.kind, effect.detail))
            self._facts.effects.append(effect)


def _verbs(words: tuple[str, ...]) -> Iterator[int]:
    """Where a writing statement starts, within a CTE or a block or with no semicolon before it."""
    for at, (before, word, after) in enumerate(zip(("", *words), words, words[1:], strict=False)):
        if word in _ROW_WRITES or word in ("CREATE", "ALTER", "GRANT", "REVOKE"):
            is_name = after in ("(", ")", ",", "=", ".") or before in _NOT_BEFORE_A_VERB
            # In a MERGE, `THEN DELETE` takes only the rows that matched.
            if (before, word) == ("THEN", "DELETE") and after != "FROM":
                continue
            if not is_name or (before, word, after) == ("ON", "DELETE", "FROM"):
                yield at


def _drops(verb: str, words: tuple[str, ...]) -> bool:
    if verb in ("GRANT", "REVOKE"):
        return False
    for at, (word, after) in enumerate(pairwise(words)):
        if word == "DROP" and after not in _HOLDS_NO_ROWS and words[at + 1 : at + 3] != ("FOREIGN", "KEY"):
            if at == 0 or verb == "ALTER" or after in _DROPPABLE:
                return True
        elif word == "TRUNCATE":
            if at == 0 or after in ("TABLE", "PARTITION") or words[at - 1] in ("BEGIN", "THEN", "ELSE", "LOOP"):
                return True
        elif (word, after) == ("INSERT", "OVERWRITE") or (verb, word, after) == ("CREATE", "REPLACE", "TABLE"):
            return True
    return False


def _deletes_all(statement: Statement, allowance: SqlAllowance) -> tuple[bool, bool]:
    """Whether a DELETE in the statement spares no row, and whether that could be established."""
    words = statement.words
    if is_plainly_bounded(words):
        return False, True
    tree = parse(statement, allowance)
    if tree is not None and any(node.key == "delete" for node in tree.walk()):
        return empties_table(tree), True
    last = max(at for at in _verbs(words) if words[at] == "DELETE")
    return "WHERE" not in words[last:], words[0] == "CREATE"


def _loads_rows(verb: str, words: tuple[str, ...]) -> bool:
    return (verb == "COPY" and "TO" not in words) or (verb in ("SELECT", "WITH") and "INTO" in words)


def _has_client_command(words: tuple[str, ...]) -> bool:
    """psql and mysql act on a backslash anywhere outside quotes. `\\G` only ends the statement."""
    words = words[:-2] if words[-2:] == ("\\", "G") else words
    return any(word == "\\" and (after[0].isalpha() or after[0] in "!.") for word, after in pairwise(words))
