"""Finds a program in the table and reads its call. Programs that are not there are searched for ones that are."""

import re
from functools import cache
from importlib.resources import files as resources

from . import marks
from .arguments import Arguments, parse_arguments
from .call import Call
from .execution import run_file
from .files import guessed
from .readers import READERS
from .roles import OUTPUTS, ROLES, apply
from .table import Program, Vocabulary, load

VOCABULARY = Vocabulary(ROLES, OUTPUTS, READERS)

_SUFFIX = re.compile(r"\.(?:exe|cmd|bat)\Z|(?<=[a-z])-?[0-9][0-9.]{0,8}\Z")
_SCRIPT = re.compile(r"\.[a-z]{1,4}\Z")
_COMMAND_OPTIONS = frozenset(["-c", "-x", "--command", "--cmd", "--exec", "--run", "--shell"])
_UNDESCRIBED = Arguments(Program())


@cache
def programs() -> Program:
    tables = sorted((resources(__package__) / "programs").iterdir(), key=lambda table: table.name)
    return load((table.read_text("utf-8") for table in tables if table.name.endswith(".toml")), VOCABULARY)


def find_program(name: str) -> Program | None:
    return programs().child(name) or programs().child(_SUFFIX.sub("", name))


def read_program(call: Call) -> str:
    """Record what the call does, and return what it prints."""
    path = "[" if call.words[0] == marks.BRACKET else call.words[0]
    folder, _, name = path.rpartition("/")
    if marks.is_pattern(name) and (marks.is_unknown(name) or not _SCRIPT.search(name)):
        call.unknown_code(name)
        return _undescribed(call)
    program = find_program(name)
    installed = "/" not in path or folder.endswith("bin")
    if not installed or program is None:
        _record(call, path)
        if "/" in path:
            run_file(call, path, "", call.words[1:])
        call.effect("opaque")
        if program is None or program.everyday:  # a project's `./install` is not the system's
            return _undescribed(call)
    args = parse_arguments(program, call.words)
    if installed and not (program.effect == "none" and "command" in program.args and args.of("command")):
        _record(call, name)
    if args.program.wraps:
        _undescribed(call)
    return READERS.get(args.program.reader, apply)(call, args)


def _record(call: Call, name: str) -> None:
    words = [marks.shown(word) for word in (name, *call.words[1:])]
    if call.report.is_new(("command", *words)):
        call.report.facts.commands.append(words)


def _undescribed(call: Call) -> str:
    """Read a program that may be a wrapper: the first known program among its words is taken to run."""
    words = call.words
    for position, word in enumerate(words[1:], 1):
        before = words[position - 1]
        if before in _COMMAND_OPTIONS and " " in word and _may_be_wrapped(word.split(" ", 1)[0]):
            call.script(word)
        elif _may_be_wrapped(word):
            output = call.run(words[position:])
            # After an option it may be only that option's value, with the real command still to come.
            if before == "--" or not before.startswith("-"):
                return output
        else:
            guessed(call, _UNDESCRIBED, word)
    return marks.derived(call.stdin, *words) + "\n"


def _may_be_wrapped(word: str) -> bool:
    folder, _, name = word.rpartition("/")
    if folder:
        return folder.endswith("bin") and find_program(name) is not None
    program = programs().child(name) or (find_program(name) if name.startswith(("python", "pip")) else None)
    return program is not None and name.islower() and not program.everyday
