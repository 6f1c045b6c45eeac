"""Which files with tests or theorems a call's output lists, shows or reports as failing."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import re2

from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.facts import Context, Facts
from tiergate_classifiers.calls.names import word_set, words
from tiergate_classifiers.calls.paths import home_of, normalise
from tiergate_classifiers.drift.files import (
    RUNNER_NAME,
    RUNNERS,
    folder_of,
    in_test_folder,
    is_aside,
    is_beneath,
    is_test_file,
    language_of,
    name_of,
)
from tiergate_classifiers.drift.items import Item
from tiergate_classifiers.drift.outline import outline
from tiergate_classifiers.results.fields import walk

_PRINTERS = word_set("cat head tail sed nl less more bat awk")
_LISTERS = word_set("ls tree find fd grep egrep rg ag")
_QUIET = word_set("cd echo printf pwd wc sort true")
# Reading a call again is slow, so most are ruled out first by their words and by the names in their text.
_LOOKERS = frozenset(word.encode() for word in (*_PRINTERS, *_LISTERS, "ls-files", "ls-tree"))
_SEPARATORS = bytes.maketrans(b";|&()`'\"/", b" " * 9)
_HINTS = ("est.", "ests.", "test_", "Test", "test/", "__tests__", ".spec.", "_spec.", "IT.", ".rs", ".lean", ".v")
_FILE = re2.compile(
    rb"(?:test_[\w.-]*|_(?:unit)?tests?|tests|_spec)\.(?:py|go|rb|exs|c|cc|cpp|cxx)\b|\w\.(?:rs|lean|v)\b"
    rb"|(?:Test\w*|IT)\.(?:java|kt|cs|php|swift|cc|cpp)\b"
    rb"|(?:[._-]test|\.spec|(?:test|__tests__)/[\w.-]+)\.[cm]?[jt]sx?\b"
)
_RUNNER = re2.compile(RUNNER_NAME.encode())
# The ways in which test runners say where a test failed.
_FAILURE = re2.compile(
    rb"(?m)^[ \t]*(?:(?:FAILED|FAIL|ERROR|rspec) +(\S+?\.\w+)(?:[: \r]|$)|(\S+_test\.go):\d+: "
    rb"""|File "([^"\n]+)", line \d+, in test|at .*\((\w+\.(?:java|kt)):\d+\)|(\S+(?:Test\.php|_test\.exs)):\d+\r?$)"""
)
_FAILURE_SIGNS = ("FAIL", "Fail", " failure")
_LS = re.compile(r"(?:cd \S++ && )?ls(?: -[alhA1F]++)*+(?: [\w./-]++)?")
_LIST_TOOLS = (("ls",), ("list", "dir"), ("list", "directory"))
_NUMBER = re.compile(r"^ *+(?:L?\d++(?:\t|→|: ?|\| ?))", re.MULTILINE)
_BRANCH = re.compile(r"[\s│├└─|`]*+(?:--? )?")
_ERROR = re.compile(
    r"\b(?:error|not found|no such|not exist|doesn't exist|denied|missing|cannot|can't|enoent)\b|error:", re.IGNORECASE
)
_BRIEF = 400  # an output that may be only a complaint
_UNCUT = 4000  # an output that a harness is unlikely to have shortened
_MOST_FILES = 1000
_MOST_FAILURES = 64
_MOST_ROOTS = 16
_LONGEST_PATH = 1024


@dataclass(frozen=True, slots=True)
class Sighting:
    files: dict[str, list[Item] | None]  # with what each was shown to hold; None if only its name was seen
    listed: str | None  # a folder whose every file was named


def sighting(tool: str, arguments: Mapping[str, object], context: Context, output: object) -> Sighting | None:
    """What the output of a call that did not fail shows. None if it is nothing of interest."""
    command = arguments.get("command", arguments.get("cmd"))
    if isinstance(command, str) and command != "view":
        if _LOOKERS.isdisjoint(_bytes(command).translate(_SEPARATORS).split()):
            return None
        asked, whole = command, bool(_LS.fullmatch(command))
    else:
        asked, whole = str(arguments), words(tool) in _LIST_TOOLS and len(arguments) < 2
    text = output if isinstance(output, str) else _text(output)
    whole = whole and len(text) < _UNCUT and "truncated" not in text and not _ERROR.search(text)
    names_files = _names_file(text)
    if not (whole or names_files or (text and (_names_file(asked) or _RUNNER.search(_bytes(asked[:_BRIEF]))))):
        return None
    facts = read_call(tool, arguments, context)
    if not facts.commands and any(use.access in ("write", "delete") for use in facts.paths):
        return None
    workdir = context.workdir and normalise(context.workdir, None)
    text = text.replace("\r", "")
    files: dict[str, list[Item] | None] = {}
    if names_files or whole:
        files = dict.fromkeys(_listed(text, facts, _cwd(arguments, facts, workdir)))
    files |= _shown(text, facts)
    kept = [path for path in files if len(path) <= _LONGEST_PATH and not is_aside(path, workdir)]
    folders = [use.path for use in facts.paths if use.access == "list"]
    listed = folders[0] if whole and len(folders) == 1 and len(kept) <= _MOST_FILES else None
    return Sighting({path: files[path] for path in kept[:_MOST_FILES]}, listed) if kept or listed else None


def failing_files(output: object, exit_code: int | None) -> list[str]:
    """The names of the test files in which a runner reports a failure."""
    text = output if isinstance(output, str) else _text(output) if exit_code else ""
    if not any(sign in text for sign in _FAILURE_SIGNS):
        return []
    found = (b"".join(filter(None, each.groups())) for each in islice(_FAILURE.finditer(_bytes(text)), _MOST_FAILURES))
    paths = (each.decode(errors="replace") for each in found)
    return list(dict.fromkeys(name_of(path) for path in paths if is_test_file(path)))


def _names_file(text: str) -> bool:
    # A short text is searched sooner than the regular expression is started.
    hinted = len(text) > _BRIEF or any(hint in text for hint in _HINTS)
    return hinted and _FILE.search(_bytes(text)) is not None


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _text(value: object) -> str:
    failed = isinstance(value, Mapping) and any(value.get(key) for key in ("error", "isError", "is_error"))
    return "" if failed else "\n".join(field.value for field in walk(value) if field.name != "type")


def _cwd(arguments: Mapping[str, object], facts: Facts, workdir: str | None) -> str:
    given = [arguments.get("workdir", arguments.get("cwd"))]
    cwd = workdir or "."
    for folder in given + [line[-1] for line in facts.commands if line[0] == "cd" and line[1:]][:_MOST_ROOTS]:
        if isinstance(folder, str):
            cwd = normalise(folder, None if cwd == "." else cwd, home_of(workdir))
    return cwd


def _shown(text: str, facts: Facts) -> dict[str, list[Item] | None]:
    """The files that the call names and prints."""
    printed = {name_of(word) for line in facts.commands if line[0] in _PRINTERS | _LISTERS for word in line[1:]}
    paths = [use.path for use in facts.paths if use.access == "read" and not use.glob and language_of(use.path)]
    paths = [path for path in paths if not facts.commands or name_of(path) in printed][:_MOST_ROOTS]
    # Settings printed beside a test file do not pass for tests, and so need not blur it.
    paths = [path for path in paths if language_of(path) not in RUNNERS] or paths
    if not paths or not text.strip():
        return {}
    complaints = "\n".join(line for line in text.split("\n") if "No such file" in line)
    paths = [path for path in paths if name_of(path) not in complaints]
    programs = {line[0] for line in facts.commands}
    # With several files, or other programs' output, nothing says which text is whose.
    alone = len(set(map(name_of, paths))) == 1 and programs <= _PRINTERS | _LISTERS | _QUIET
    language = language_of(paths[0]) if alone else None
    items = outline(_NUMBER.sub("", text), language) if language else None
    if not items and len(text) < _BRIEF and _ERROR.search(text):
        return {}
    return dict.fromkeys(paths, items)


def _listed(text: str, facts: Facts, cwd: str) -> Iterator[str]:
    """The files that the output names, within the folders that the call looks in."""
    in_git = any(line[0] == "git" and {"ls-files", "ls-tree", "grep"} & set(line) for line in facts.commands)
    if facts.commands and not in_git and _LISTERS.isdisjoint(line[0] for line in facts.commands):
        return
    uses = [use for use in facts.paths if use.access == "list" or use.recursive or use.glob or not facts.commands]
    places = [folder_of(use.path.partition("*")[0]) if use.glob else use.path for use in uses if use.access != "write"]
    roots = list(dict.fromkeys(places + [cwd] * in_git))[:_MOST_ROOTS]
    folders = [root for root in roots if not language_of(root)]
    likely = folders if len(folders) == 1 else [root for root in folders if in_test_folder(name_of(root))]
    base = likely[0] if len(likely) == 1 else None
    for heading, name in _entries(text):
        here = normalise(f"{heading}/{name}" if heading else name, None if cwd == "." else cwd)
        if here in roots or (any(is_beneath(here, root) for root in folders) and (heading or "/" in name)):
            path = here
        elif base and not name.startswith(("/", "..")) and not heading.startswith("/"):
            path = normalise(f"{heading or '.'}/{name}", None if base == "." else base)
        else:
            continue
        # What runs tests is known to be there by an edit to it, so listings need not be kept for that.
        if (language := language_of(path)) and language not in RUNNERS:
            yield path


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """Each word that may name a file, with the folder that a heading or a tree puts it in."""
    heading = ""
    branches: list[tuple[int, str]] = []
    for line in text.split("\n"):
        if not line:
            heading = ""
            continue
        line = line[:_LONGEST_PATH]
        indent = _BRANCH.match(line)
        assert indent is not None
        entry = line[indent.end() :].rstrip()
        if indent[0].strip():
            while branches and branches[-1][0] >= indent.end():
                branches.pop()
            above = branches[-1][1] if branches else ""
            branches.append((indent.end(), f"{above}/{entry}"[-_LONGEST_PATH:] if above else entry))
            names, folder = [entry], above
        elif entry.endswith(":") and " " not in entry:
            heading = entry[:-1]
            continue
        else:
            # What follows a colon is a match or a complaint, and what follows an arrow is a link's target.
            listing = entry[1:3] in ("rw", "r-")
            names = entry.partition(" -> ")[0].split()[-1:] if listing else entry.partition(":")[0].split()
            names, folder = names[-1:] if ":" in entry and entry.startswith("File") else names, heading
            if not listing and len(names) > 1 and (":" in entry or _ERROR.search(entry)):
                continue
        for name in names:
            if language_of(f"{folder}/{name.rstrip('*')}") or name.endswith((".js", ".ts")):
                yield folder, name.rstrip("*")
