"""How far an SQL statement reaches: to rows that it names, to rows in bulk, or to the schema and who may use it."""

import re
from collections.abc import Iterator, Set

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.services.stores import Place
from tiergate_classifiers.calls.sql_syntax import QUOTED_NAME, STRING, Statement

_PRIVILEGES = word_set("GRANT REVOKE")
_STRUCTURE = word_set("CREATE ALTER DROP RENAME")
_LOADS = word_set("MERGE COPY LOAD BULK")
_ADMINISTRATION = word_set("KILL FLUSH")
_ENDS_CONDITION = word_set("RETURNING ORDER LIMIT")
_BEFORE_A_NAME = word_set("DROP TRUNCATE DELETE ALTER FROM TABLE DATABASE SCHEMA VIEW MATERIALIZED IF EXISTS ONLY")
# Columns whose value picks one row, or one owner's few.
_KEY = re.compile(
    r"(?:\w*_)?(?:id|uuid|guid|pk|key|email|username|login|slug|sku|code|number|no|name|token|ref)|\w+(?-i:Id)", re.I
)
# These are matched against a statement's shape, in which a column is `c`, a key `k` and a literal `v`.
# `x` is how an unknown variable of the shell reads.
_NAMES_ROWS = re.compile(r"(?:c\.|k\.)?k(?:=[vx]|\[IN\]\([vx](?:,[vx])*+\))(?:::[ck])?")
_COMPARISON = r"(?:[ck]\.)?[ck](?:(?:=|<|>|<=|>=|<>|!=)v|\[IN\]\(v(?:,v)*+\)|\[IS\](?:\[NOT\])?v)"
_PLAIN_DELETE = re.compile(rf"\[DELETE\]\[FROM\](?:[ck]\.)?[ck]\[WHERE\]{_COMPARISON}(?:\[AND\]{_COMPARISON})*+")
_KEYWORDS = word_set("DELETE FROM WHERE AND OR IN IS NOT SELECT")
_VALUES = word_set("NULL TRUE FALSE ?")
_FEW_ROWS = 10


def is_weighty(statement: Statement, verbs: Set[str], place: Place) -> bool:
    """Whether a change that drops nothing needs a person, on a database in that place."""
    words = statement.words
    if place in ("local", "scratch"):
        return False
    if verbs & _PRIVILEGES or words[:2] == ("ALTER", "SYSTEM"):
        return True
    # `ON CONFLICT DO UPDATE` changes the rows that are inserted, and a trigger's body runs later.
    picks = verbs & {"UPDATE", "DELETE"} and words[0] not in ("INSERT", "CREATE", "MERGE")
    if place == "unknown":
        return bool(picks) and not _names_rows(statement)
    if verbs & _STRUCTURE:
        return {"TEMP", "TEMPORARY"}.isdisjoint(words[1:3])
    if verbs & (_LOADS | _ADMINISTRATION) or ("SELECT" in words and "INTO" in words and "VALUES" not in words):
        return True
    return bool(picks) and not _names_rows(statement)


def is_plainly_bounded(words: tuple[str, ...]) -> bool:
    """Whether it is a DELETE that only compares columns with values, which takes no parser to tell."""
    return words[0] == "DELETE" and _PLAIN_DELETE.fullmatch("".join(map(_shape, words, words))) is not None


def dropped_name(statement: Statement) -> str:
    """The table or database that goes, if there is just one."""
    words = (*statement.words, "", "")
    at = next(at for at, word in enumerate(words) if word not in _BEFORE_A_NAME)
    at += 2 * (words[at + 1] == ".")
    return statement.values[at] if 0 < at < len(statement.values) and "," not in words else ""


def _names_rows(statement: Statement) -> bool:
    words = statement.words
    if words[-2:-1] == ("LIMIT",) and words[-1].isdecimal() and len(words[-1]) < 9 and int(words[-1]) <= _FEW_ROWS:
        return True
    return all(any(_NAMES_ROWS.fullmatch(term) for term in terms) for terms in _alternatives(statement))


def _alternatives(statement: Statement) -> Iterator[list[str]]:
    """The shapes of the outermost WHERE's terms: a list for each side of an OR. With no WHERE, one that is empty."""
    terms: list[list[str]] = []
    depth = 0
    for word, value in zip(statement.words, statement.values, strict=True):
        outermost = depth == 0
        depth += (word == "(") - (word == ")")
        if outermost and (word == "WHERE" or (terms and word == "AND")):
            terms.append([])
        elif outermost and terms and word == "OR":
            yield ["".join(term) for term in terms]
            terms = [[]]
        elif outermost and terms and word in _ENDS_CONDITION:
            break
        elif terms:
            terms[-1].append(_shape(word, value))
    yield ["".join(term) for term in terms]


def _shape(word: str, value: str) -> str:
    if word in _KEYWORDS:
        return f"[{word}]"
    if word == "X":
        return "x"
    if word == STRING or word in _VALUES or word.removeprefix("$")[:1].isdigit():
        return "v"
    if word == QUOTED_NAME or word[0].isalpha() or word[0] == "_":
        return "k" if len(value) <= 64 and _KEY.fullmatch(value) else "c"
    return "" if word == "$" else word
