"""Reads what a shell command would do. Nothing is run, and nothing is looked up."""

from collections.abc import Callable, Sequence

from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.dispatch import programs
from tiergate_classifiers.calls.shell.interpreter import Interpreter
from tiergate_classifiers.calls.shell.report import Report
from tiergate_classifiers.calls.shell.scanner import parse
from tiergate_classifiers.calls.shell.syntax import Node, Simple, TooDeepError, UnreadableError

__all__ = ["is_scanner", "read_argv", "read_shell"]


def is_scanner(word: str) -> bool:
    """Whether the word is the name of a program that tests hosts."""
    program = programs().child(word)
    return program is not None and program.scans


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
    programs()  # a mistake in the table is not a fault of the call, so it is raised
    try:
        Interpreter(report, source).read(build(source))
    except UnreadableError as error:
        report.effect("unreadable", f"{error.cause}: {source}")
    except RecursionError:
        report.effect("unreadable", f"{TooDeepError.cause}: {source}")
    except Exception:  # the call is in doubt, and keeps the facts found so far
        report.effect("unreadable", f"a fault in the shell reader: {source}")
