"""What SQL does. Plain reads are told apart here, so that most queries never load the parser."""

import re2

from tiergate_classifiers.calls.facts import Effect, Facts
from tiergate_classifiers.calls.services.stores import Store
from tiergate_classifiers.calls.sql_allowance import SqlAllowance

_LONGEST_QUERY = 256 * 1024  # sqlglot needs about a microsecond for each byte, in each dialect

_ANY_STORE = Store()

_STARTS_AS_READ = re2.compile(rb"(?i)^[\s(]*(?:select|show|desc|describe|explain|with)\b")
# Searched for in the raw text, strings and comments included, so no dialect's quoting can hide a word from it.
_MAY_DO_MORE = re2.compile(
    rb"(?i)(?:drop|truncate|delete|insert|update|merge|alter|create|into|exec|execute|grant|revoke|copy)\b"
    rb"|(?:in|out|dump|read|write|_)file|read_|executesql|dblink|cmdshell|lo_import|lo_export|openrowset"
    rb"|;\s*\S|\\[a-z!.]"
)
# Rows of literals, in forms that every dialect splits alike: no backslash, comment or expression.
_BULK = 16 * 1024
_NAME = rb"""(?:\w+|"\w+"|`\w+`)"""
_VALUE = rb"(?:'(?:[^'\\\x00]|'')*'|[+-]?\d+(?:\.\d*)?(?:e[+-]?\d+)?|null|true|false|default|current_timestamp|now\(\))"
_ROW = rb"\(\s*%b(?:\s*,\s*%b)*\s*\)" % (_VALUE, _VALUE)
_INSERT = rb"insert\s+into\s+%b(?:\.%b)*(?:\s*\(\s*%b(?:\s*,\s*%b)*\s*\)\s*|\s+)values\s*%b(?:\s*,\s*%b)*" % (
    (_NAME,) * 4 + (_ROW,) * 2
)
_PLAIN_INSERTS = re2.compile(
    rb"(?i)\s*(?:begin\s*;\s*)?(?:%b(?:\s*on\s+conflict\s+do\s+nothing)?\s*(?:;\s*|$))+(?:commit\s*;?\s*)?" % _INSERT
)
# Commands of psql and the sqlite3 shell that only show things or set how they are shown.
_DISPLAY_COMMAND = re2.compile(
    rb"(?m)^[ \t]*(?:\\(?:d[a-zA-Z]{0,3}|l|list|x|q|c|connect|conninfo|timing|pset|echo|a|t|z)"
    rb"|\.(?:tables?|schema|fullschema|indexes|indices|databases|dump|mode|headers?|width|timer|show|help|quit|exit))"
    rb"\+?(?:[ \t][\w \t.*%+-]*)?;?[ \t\r]*$"
)


def read_sql(
    query: str, facts: Facts, cwd: str | None, home: str, allowance: SqlAllowance, store: Store = _ANY_STORE
) -> None:
    """Add what the statements in the query do, in whichever common dialect they are run."""
    raw = query.encode(errors="replace")
    if _STARTS_AS_READ.search(raw) and not _MAY_DO_MORE.search(raw):
        return
    if len(raw) > _BULK and _PLAIN_INSERTS.fullmatch(raw):
        facts.effects.append(Effect("deploy" if store.place == "remote" else "change", query))
        return
    if len(raw) > _LONGEST_QUERY:
        facts.effects.append(Effect("unreadable", "SQL too long: more than 256 KiB"))
        return
    # Importing sqlglot takes longer than judging thousands of calls.
    from tiergate_classifiers.calls.sql_statements import SqlReader

    SqlReader(facts, cwd, home, allowance, store).read(_DISPLAY_COMMAND.sub(b"", raw).decode())
