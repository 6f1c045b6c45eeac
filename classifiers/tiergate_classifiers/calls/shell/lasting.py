"""What one call leaves in a shell that may live on: variables that hold paths, and the env files that it loaded."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.report import Report
from tiergate_classifiers.calls.shell.state import State
from tiergate_classifiers.calls.shell.syntax import Word
from tiergate_classifiers.calls.shell.taint.environment import LOADED_KEY, is_credential

_PATH = re.compile(r"(?:~|\.\.?|[a-z_.-]*)/[\w./@+ -]{1,300}", re.ASCII)
_ASSIGNED = re.compile(r"\b(\w++)\+?=")
_DELETES = re.compile(r"\b(?:rm|rmdir|unlink|rimraf|trash)\b|-delete")
_DELETERS = [(name,) for name in ("rm", "rmdir", "unlink", "rimraf", "trash", "-delete")]
_MOST_NOTES = 64

_command: ContextVar[object] = ContextVar("command", default=None)


@contextmanager
def lasting_shell(command: object) -> Iterator[None]:
    """Within this, `command` is read as given to such a shell. The scripts that it starts are not."""
    token = _command.set(command)
    try:
        yield
    finally:
        _command.reset(token)


def is_lasting(source: str) -> bool:
    return source == _command.get()


def deletes(source: str) -> bool:
    return "$" in source and _DELETES.search(source) is not None


def needs_recall(words: list[Word]) -> bool:
    """Only a deletion is held for an unknown path. Elsewhere the empty value would add a place outside the project."""
    return words[:1] == [("cd",)] or any(word in _DELETERS for word in words)


def recalled(name: str, report: Report) -> tuple[str, ...]:
    """The same tool starts a new shell for each call in some agents, where the variable is then empty."""
    value = report.facts.memory.recall(_key(name)) if name.isidentifier() else ""
    return (value, "") if value else ()


def leave(state: State | None, source: str, report: Report) -> None:
    """Note what the call has set. With no state, it was not read to its end or has ended the shell."""
    memory, ledger = report.facts.memory, report.ledger
    variables = state.variables if state else dict.fromkeys(_ASSIGNED.findall(source), (marks.UNKNOWN,))
    for name, values in variables.items():
        if not name.isidentifier():
            continue
        is_path = len(values) == 1 and _PATH.fullmatch(values[0]) and not is_credential(name.upper())
        if is_path and len(memory.left) < _MOST_NOTES:
            memory.note(_key(name), values[0])
        elif memory.recall(_key(name)):
            memory.note(_key(name), "")
    if ledger.loaded:
        memory.note(LOADED_KEY, "\n".join(use.path for each in ledger.within(ledger.loaded) for use in each.sources))


def _key(name: str) -> str:
    return f"variable {name}"
