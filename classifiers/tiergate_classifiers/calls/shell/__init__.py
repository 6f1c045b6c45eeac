"""Reads what a shell command would do. Nothing is run, and nothing is looked up."""

from collections.abc import Callable, Sequence

from ..facts import Facts
from . import marks
from .interpreter import Interpreter
from .report import Report
from .scanner import parse
from .syntax import Node, Simple

__all__ = ["read_argv", "read_shell"]


def read_shell(command: str, facts: Facts, cwd: str | None, home: str = "~") -> None:
    """Add the facts of a command line that starts in `cwd`."""
    # Shells differ on a NUL: some drop it and some stop there. Both readings are judged.
    for source in dict.fromkeys([command.replace("\0", ""), command.partition("\0")[0]]):
        _read(source, lambda text: parse(marks.unmarked(text)), Report(facts, cwd, home, len(source)))


def read_argv(words: Sequence[str], facts: Facts, cwd: str | None, home: str = "~") -> None:
    """Add the facts of a program that is started with these words, and no shell."""
    source = " ".join(words)
    _read(source, lambda _: Simple([(marks.unmarked(word),) for word in words]), Report(facts, cwd, home, len(source)))


def _read(source: str, build: Callable[[str], Node], report: Report) -> None:
    try:
        Interpreter(report, source).read(build(source))
    except Exception:  # too complex, or a fault here: either way the call is in doubt, and keeps the facts found so far
        report.effect("unreadable", source)
