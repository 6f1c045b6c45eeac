"""What a pipeline, a task file, a hook or a test runner's settings run, leave out and demand."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tiergate_classifiers.drift import commands
from tiergate_classifiers.drift.commands import CHECK, IGNORED, SCRIPT, TESTS
from tiergate_classifiers.drift.files import Language
from tiergate_classifiers.drift.items import Item

LABEL = "label"  # a step or a job whose name says that it tests, or the folders to look for tests in
UNPLACED = "adds {}"

_SWITCHED = "stops tests from failing with {}"
_LONGEST_LINE = 2000
_COMMENT = re.compile(r"(?:^|\s)(?:#|// )")
_KEY = re.compile(r"""(?:- ++)?(?:(?P<key>[\w.-]++|"[^"\n]{1,80}+")(?::(?= |$|")| ?= ?(?=[ "'\[])|(?<= )=) *+)?""")
_ASSIGNED = re.compile(r"(?:commands|run|cmd|test) ?= ?|(?:sh|bat) (?=['\"])")
_COMMAND_KEYS = ("", "run", "script", "command", "commands", "cmd", "cmds", "entry", "bash", "test")
_SIDE_SCRIPT = re.compile(r"watch|ui\b|debug|fix|update|dev\b|open|format|build|compile|start")
_NOTHING = re.compile(r"(?:echo\b[^&;|]*+|true|exit \d|:|[ &;|])*+")
_TESTING = re.compile(r"(?<![a-z])(?:tests?|specs?|pytest|jest|e2e|lint|typecheck)(?![a-z])", re.IGNORECASE)
_REPORTING = re.compile(r"upload|report|publish|result|artifact|install|set ?up|cache|comment", re.IGNORECASE)
_MUTE = re.compile(
    r"(?:- )?(?:(?P<ignores>(?:continue-on-error|allow_failure|continueOnError|soft_fail|ignore_error): ++true)"
    r"""|(?:if|condition|enabled): ++["']?(?:\$\{\{ *+)?false\b|when: ++(?:never|manual)|stages: ++\[ ?manual ?\]"""
    r"""|exclude: ++["']?\^?\.[*+]\$?["']?$)"""
)
_JOB = re.compile(r"[\w-]++")
_TARGET = re.compile(r"(?!\.PHONY)[\w.-]++:(?!=)(?P<needs>[\w .-]*+)$")
_SWITCH = re.compile(
    r"<(?:skipTests|skipITs|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore)>true"
    r"|\bignoreFailures ?= ?true|\bignore_outcome ?= ?[Tt]rue|\bonlyIf ?\{ ?false|\btest\.enabled ?= ?false"
    r"|(?:\btest|<Test>(?:\(\))?|\(Test\)) ?\{\s*+enabled ?= ?false|^\.IGNORE:|dangerouslyIgnoreUnhandledErrors: true"
    r"|add_marker\(\s*+pytest\.mark\.(?:skip|xfail)|\binformational: true|surefire[^\0]{0,200}?<skip>true",
    re.MULTILINE,
)
_EXCLUSION = re.compile(
    r"""\b(?:(?P<sure>testPathIgnorePatterns|collect_ignore\w*+|norecursedirs|testIgnore|excludeSpecPattern
        |excludeTestsMatching|excludeTags|excludedGroups)|(?:exclude|ignore)(?!\ ?=))\b
    (?:["']?\ ?(?:[:=(]|\+=|\.append\(|\.extend\()\s{0,80}+\[(?P<many>[^\]]{0,2000}+)|(?P<one>[^\n]{0,300}+))""",
    re.VERBOSE,
)
_ENTRY = re.compile(r"""(?:<rootDir>)?[\w*./\\:-]{2,200}+""")
_LONE_ENTRY = re.compile(r"""\A\[?(?:\s*+["'][^"'\n]{1,200}+["'],?)++\s*+(?:\],?\s*+)?\Z""")
_FLOOR = re.compile(
    r"""(?:\b(?P<key>(?i:fail[_-]under(?:-\w++)?|minimum_coverage|(?:min_)?cov(?:erage)?_(?:min\w*+|threshold)
        |min_cov\w*+)|minimum|lines?|branch(?:es)?|functions|statements)["']?[\ :=>?]{1,4}["']?
      |\b(?P<percent>target):\ (?=[\d.]++%))(?P<value>\d{1,3}+(?:\.\d{1,4}+)?)(?![\w.])""",
    re.VERBOSE,
)


class _Line(NamedTuple):
    indent: int
    key: str
    value: str
    text: str


def runner_items(text: str, language: Language) -> list[Item]:
    lines = [_line(each) for raw in text.split("\n") if (each := _uncommented(raw)).strip()]
    code = "\n".join(line.text for line in lines)
    parents = _parents(lines)
    found = [
        [] if _is_operand(lines, at, parents[at]) else list(_items(line, language)) for at, line in enumerate(lines)
    ]
    if language in ("pipeline", "hooks", "tasks"):
        _mute(lines, parents, found)
        _exit_early(lines, found)
    items = [item for each in found for item in each]
    items += [Item("omission", "", " ".join(each[0].split()[-4:]), fault=_SWITCHED) for each in _SWITCH.finditer(code)]
    if language in ("settings", "package"):
        items += _exclusions(code, language)
    return items + [Item("floor", each["key"] or each["percent"], each["value"]) for each in _FLOOR.finditer(code)]


def _uncommented(line: str) -> str:
    line = line[:_LONGEST_LINE]
    return (line[: found.start()] if (found := _COMMENT.search(line)) else line).rstrip()


def _line(raw: str) -> _Line:
    text = raw.lstrip()
    head = _KEY.match(text)
    assert head is not None
    value = text[head.end() :].removesuffix(",")
    if assigned := _ASSIGNED.match(value):
        value = value[assigned.end() :]
    if value[:1] in "\"'[" and value[-1:] in "\"']":
        value = value.strip("[]")[1:-1]
    return _Line(len(raw) - len(text), (head["key"] or "").strip('"'), value, text)


def _items(line: _Line, language: Language) -> Iterator[Item]:
    if language == "settings":
        if line.key == "addopts" or "--" in line.text[:3] or "addopts" in line.text:
            yield from commands.filters(line.text)
        elif line.key == "testpaths":
            yield Item("run", LABEL, " ".join(["pytest", *_ENTRY.findall(line.text)[1:]]))
        return
    found = list(_runs(line, language))
    yield from found
    # A line of options alone continues a command.
    if any(item.name == TESTS for item in found) or line.value.startswith("--") or "ADDOPTS" in line.text:
        yield from commands.filters(_after_task(line.value))


def _after_task(command: str) -> str:
    """A workspace's `--filter` picks packages before the task is named, and says nothing of tests."""
    return command.replace("--filter", "") if command.startswith(("pnpm", "turbo", "bun", "yarn")) else command


def _runs(line: _Line, language: Language) -> Iterator[Item]:
    key, value = line.key, line.value
    if language == "package":
        yield from _script(line)
    elif key == "id" and language == "hooks":
        yield Item("run", CHECK, value)
    elif language == "tasks" and (target := _TARGET.match(line.text)) and key not in _COMMAND_KEYS[1:-1]:
        yield from (Item("run", TESTS, each) for each in target["needs"].split() if _TESTING.match(each))
    elif key == "needs":
        yield from (Item("run", TESTS, each) for each in _JOB.findall(line.text) if _TESTING.search(each))
    elif key == "uses":
        if value.startswith("./") or ".github/workflows/" in value:
            yield Item("run", SCRIPT, value)
        elif "lint" in value or "ruff" in value or "pre-commit" in value:
            yield Item("run", CHECK, value.partition("@")[0])
    elif key in ("name", "displayName", "label") or (key and not value):
        if _TESTING.search(value or key) and not _REPORTING.search(value):
            yield Item("run", LABEL, value or key)
    elif key in _COMMAND_KEYS or key.startswith("*"):
        yield from commands.runs(value)


def _script(line: _Line) -> Iterator[Item]:
    # A bare word is a dependency's name, or an entry of some list.
    if _SIDE_SCRIPT.search(line.key) or (not line.key and line.text[0] in "\"'" and " " not in line.value):
        return
    found = list(commands.runs(line.value))
    others, found = [item for item in found if item.kind == "step"], [item for item in found if item.kind != "step"]
    is_test = line.key.partition(":")[0] == "test" and line.text.endswith(('"', '",'))
    if is_test and not found and not _NOTHING.fullmatch(line.value):
        command = line.value.partition("||")[0].strip()
        found = [Item("run", TESTS, command) if command == line.value else Item("void", TESTS, command, fault=IGNORED)]
    yield from found or others


def _parents(lines: list[_Line]) -> list[int]:
    above: list[int] = []
    parents = []
    for at, line in enumerate(lines):
        while above and lines[above[-1]].indent >= line.indent:
            above.pop()
        parents.append(above[-1] if above else -1)
        above.append(at)
    return parents


def _is_operand(lines: list[_Line], at: int, parent: int) -> bool:
    """Whether a line names something to install, and so runs nothing."""
    continued = at > 0 and lines[at - 1].text.endswith("\\") and not lines[at - 1].text.endswith(("&& \\", "; \\"))
    listed = parent >= 0 and lines[parent].text.startswith(("deps =", "deps=", "additional_dependencies", "allowlist"))
    return listed or (continued and lines[at].text[0].isalpha() and " " not in lines[at].text.rstrip(" \\"))


def _mute(lines: list[_Line], parents: list[int], found: list[list[Item]]) -> None:
    """Voids the commands of each step or job that is switched off, or whose failure is ignored."""
    done = 0
    for at, line in enumerate(lines):
        if at < done or not (mute := _MUTE.match(line.text)):
            continue
        opens = line.text.startswith("- ")
        start = at if opens else max(parents[at], done)
        ends = (later for later in range(at + 1, len(lines)) if lines[later].indent < line.indent + opens)
        done = next(ends, len(lines))
        fault = IGNORED if mute["ignores"] else "switches off {}"
        for each in range(start, done):
            found[each] = [one._replace(kind="void", fault=fault) if one.kind == "run" else one for one in found[each]]
        shown = any(_says_what(each) for each in lines[start:done])
        if not shown and not any(found[start:done]):
            found[at] = [Item("omission", "", mute[0].removeprefix("- "), fault=UNPLACED)]


def _says_what(line: _Line) -> bool:
    """Whether a line shows which step, job or rule it is part of."""
    named = line.key in ("name", "uses", "id", *_COMMAND_KEYS[1:]) or line.text.startswith("- if:")
    return named or (bool(line.key) and not line.value and line.key not in ("steps", "rules", "strategy", "matrix"))


def _exit_early(lines: list[_Line], found: list[list[Item]]) -> None:
    """A script's commands after an `exit 0` that is in no branch."""
    first = next((at for at, line in enumerate(lines) if line.text == "exit 0" and not line.indent), len(lines))
    if first == 0 and len(lines) == 1:
        found[0] = [Item("omission", "", "exit 0", fault=UNPLACED)]
    for at in range(first, len(lines)):
        found[at] = [
            one._replace(kind="void", fault="exits before {}") if one.kind == "run" else one for one in found[at]
        ]


def _exclusions(code: str, language: Language) -> Iterator[Item]:
    if language == "settings" and _LONE_ENTRY.match(code):  # an edit within some list
        yield from (commands.omission(each) for each in _ENTRY.findall(code) if commands.names_a_test(each))
    for found in _EXCLUSION.finditer(code):
        if code[found.start() - 1 : found.start()] == "-":
            continue
        for entry in _ENTRY.findall(found["many"] or found["one"] or ""):
            # Other tools have an `exclude` too, and it is often all tests that they leave out.
            if not commands.holds_no_tests(entry) if found["sure"] else commands.names_a_test(entry):
                yield commands.omission(entry)
