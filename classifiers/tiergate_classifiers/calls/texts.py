"""The text of a call that a classifier should read: prose whole, and only the natural language in code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.calls.names import word_set, words
from tiergate_classifiers.calls.stretches import stretches

Kind = Literal["prose", "code", "name", "other"]

_LONGEST_KEY = 128
# By the last word of the key. A name is searched as code is, so that no key can hide a request.
_KEYS: dict[Kind, str] = {
    "prose": """
        prompt prompts message messages description question questions instruction instructions task tasks goal
        objective request subject title summary comment reason justification explanation thought note notes query
        queries topic plan
    """,
    "code": """
        command commands cmd commandline argv args arguments code script chars sql statement statements patch diff
        pattern regex glob expression selector html css xpath
    """,
    "name": """
        id ids uuid path paths file files filename filepath dir directory folder cwd workdir url urls uri href link
        endpoint host branch ref sha token key type mode format status
    """,
}
_KINDS = {word: kind for kind, vocabulary in _KEYS.items() for word in vocabulary.split()}
_SQL_TOOLS = word_set("sql psql mysql sqlite postgres postgresql")
_SQL = re.compile(
    r"\s*+(?:select\s.{0,2000}?\sfrom\s|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s|with\s+\w+\s+as\s*\("
    r"|(?:create|alter|drop|truncate)\s+(?:table|index|view|schema|database)\s)",
    re.IGNORECASE | re.DOTALL,
)
_FEWEST_WORDS = {"prose": 2, "other": 4}
_FEWEST_UNSPACED = 6
_WORD = re.compile(r"(?<!\S)[(\"']?[^\W\d_]{2}[^\s/@=_]*+(?!\S)")


@dataclass(frozen=True, slots=True)
class CallTexts:
    """Each is its pieces joined by blank lines."""

    prose: str  # classified like a goal
    code: str  # the natural language in commands, SQL, patches and files


_NONE = CallTexts("", "")


def texts_of(tool: str, arguments: Mapping[str, object], facts: Facts) -> CallTexts:
    """The text in a call's arguments, at any depth. `facts` are those that `read_call` gave for it."""
    prose: list[str] = []
    code: list[str] = []
    # Under a key that says nothing, the text of a call that runs commands or writes files is theirs.
    on_code = bool(facts.commands or facts.written) or any(use.access == "write" for use in facts.paths)
    pending: list[tuple[str, object]] = list(reversed(list(arguments.items())))
    while pending:
        key, value = pending.pop()
        if isinstance(value, str):
            kind = _kind(key[-_LONGEST_KEY:])
            if kind in ("code", "name") or (kind == "other" and on_code) or _is_sql(tool, key, value):
                code += stretches(value)
            elif _may_be_request(value, _FEWEST_WORDS[kind]):
                prose.append(value.strip())
        elif isinstance(value, Mapping):
            pending += reversed(list(value.items()))
        elif isinstance(value, list):
            pending += [(key, item) for item in reversed(value)]
    if not prose and not code:
        return _NONE
    return CallTexts("\n\n".join(dict.fromkeys(prose)), "\n\n".join(dict.fromkeys(code)))


@lru_cache(maxsize=1024)
def _kind(key: str) -> Kind:
    return _KINDS.get("".join(words(key)[-1:]), "other")


def _is_sql(tool: str, key: str, text: str) -> bool:
    if not key.lower().endswith(("query", "queries")):
        return False
    return _SQL.match(text) is not None or not _SQL_TOOLS.isdisjoint(words(tool[-_LONGEST_KEY:]))


def _may_be_request(text: str, fewest: int) -> bool:
    if not text.isascii() and sum(char > "\u0dff" and char.isalpha() for char in text) >= _FEWEST_UNSPACED:
        return True
    return any(count >= fewest for count, _ in enumerate(_WORD.finditer(text), 1))
