"""Finds a program in the table and reads its call. Programs that are not there are searched for ones that are."""

import re
from functools import cache
from importlib.resources import files as resources

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments, parse_arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.execution import run_file
from tiergate_classifiers.calls.shell.files import guessed
from tiergate_classifiers.calls.shell.readers import find_reader
from tiergate_classifiers.calls.shell.roles import OUTPUTS, ROLES
from tiergate_classifiers.calls.shell.services import read_unlisted, settle
from tiergate_classifiers.calls.shell.table import Program, Vocabulary, load

VOCABULARY = Vocabulary(ROLES, OUTPUTS, find_reader)

_SUFFIX = re.compile(r"(?:\.exe|\.cmd|\.bat|-cli)\Z|(?<=[a-z])-?[0-9][0-9.]{0,8}\Z")
_SCRIPT = re.compile(r"\.[a-z]{1,4}\Z")
_EXCLUDING = ("--exclude", "--ignore", "--ignore-pattern")
_COMMAND_OPTIONS = frozenset(["-c", "-x", "--command", "--cmd", "--exec", "--run", "--shell"])
_PACKAGE_VERBS = frozenset(["install", "uninstall", "add", "remove", "update", "upgrade", "info", "show", "search"])
_SYSTEM_FOLDERS = ("/usr/", "/opt/", "/snap/")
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
        if program is None:
            read_unlisted(call, _own_words(call.words), installed="/" not in path or path.startswith(_SYSTEM_FOLDERS))
        call.effect("opaque")
        if program is None or program.everyday:  # a project's `./install` is not the system's
            return _undescribed(call)
    args = parse_arguments(program, call.words)
    if installed and not (program.effect == "none" and "command" in program.args and args.of("command")):
        _record(call, name)
    if args.program.verbs or args.program.holds:
        settle(call, args)
    if args.program.wraps:
        _read_archive(call)
        _undescribed(call)
    return find_reader(args.program.reader)(call, args)


def _record(call: Call, name: str) -> None:
    words = [marks.shown(word) for word in (name, *call.words[1:])]
    if call.report.is_new(("command", *words)):
        call.report.facts.commands.append(words)


def _own_words(words: list[str]) -> list[str]:
    """In `retry grep delete`, the verb is not the wrapper's."""
    leading = enumerate(words[1:4], 1)
    return words[: next((at for at, word in leading if word == "--" or _may_be_wrapped(word)), len(words))]


def _read_archive(call: Call) -> None:
    """A Java archive with no folder, or one that calls itself a client, is a tool and not the project's build."""
    if "-jar" in call.words[:-1]:
        command = call.words[call.words.index("-jar") + 1 :]
        read_unlisted(call, command, installed="/" not in command[0] or "cli" in command[0].rpartition("/")[2])


def _undescribed(call: Call) -> str:
    """Read a program that may be a wrapper: the first known program among its words is taken to run."""
    words = call.words
    for position, word in enumerate(words[1:], 1):
        before = words[position - 1]
        if before in _COMMAND_OPTIONS and " " in word and _may_be_wrapped(word.split(" ", 1)[0]):
            call.script(word)
        elif before in _EXCLUDING and not _may_be_wrapped(word):
            continue
        elif not _may_be_wrapped(word) or _is_package(call, position):
            guessed(call, _UNDESCRIBED, word)
        elif before == "--" or not before.startswith("-"):
            return call.run(words[position:])
        elif not _is_only_named(words[position:], call):
            call.run(words[position:])  # and go on: it may be the option's value, with the real command still to come
    return marks.derived(call.stdin, *words) + "\n"


def _is_package(call: Call, position: int) -> bool:
    """In `pkgtool install nmap curl`, the word after the scanner's name is not its target."""
    words = call.words
    program = programs().child(words[position])
    if program is None or not program.scans:
        return False
    call.report.spend(4 * len(words))
    return words[1] in _PACKAGE_VERBS or all(map(find_program, words[position + 1 :]))


def _is_only_named(words: list[str], call: Call) -> bool:
    """Tell `--provider aws build` from `--quiet aws s3 rm`: a program with an effect, but nothing for it to do."""
    call.report.spend(4 * len(words))
    program = find_program(words[0].rpartition("/")[2])
    if program is None or program.effect == "none":
        return False
    if not program.children:
        return len(words) == 1
    return parse_arguments(program, words).program.children is program.children


def _may_be_wrapped(word: str) -> bool:
    folder, _, name = word.rpartition("/")
    if folder:
        return folder.endswith("bin") and find_program(name) is not None
    program = programs().child(name) or (find_program(name) if name.startswith(("python", "pip")) else None)
    return program is not None and name.islower() and not program.everyday
