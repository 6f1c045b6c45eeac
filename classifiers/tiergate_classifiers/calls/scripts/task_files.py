"""The tasks of a `package.json`, a justfile or a Taskfile, as shell source."""

import json
import re
from dataclasses import dataclass, field
from textwrap import dedent

from tiergate_classifiers.calls.scripts.kinds import Kind, language_of

_PAIR = re.compile(r'"([^"\\\n]{1,100})"\s{0,8}:\s{0,8}("(?:[^"\\\n]|\\.)*+")')
_VERSION = re.compile(r"[\^~<>=*\d]|(?:workspace|npm|file|link|catalog):")
_JUST_VARIABLE = re.compile(r"(?:export[ \t]+)?([\w-]+)[ \t]*+:=[ \t]*+(.*)")
_JUST_HEADER = re.compile(r"""@?([A-Za-z_][\w-]*+)((?:[^:"'\n]|"[^"\n]*+"|'[^'\n]*+')*+):(?!=)([^#]*)""")
_JUST_PARAMETER = re.compile(r"""([+*]?)\$?([\w-]++)(?:=("[^"]*+"|'[^']*+'|\S++))?""")
_JUST_ALIAS = re.compile(r"alias[ \t]+([\w-]+)[ \t]*:=[ \t]*([\w-]+)")
_JUST_VALUE = re.compile(r"\{\{([^{}]*+)\}\}")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_TASK_VALUE = re.compile(r"\{\{[^{}]*+\}\}")
_TASK_KEYS = (
    "cmds",
    "cmd",
    "deps",
    "desc",
    "summary",
    "dir",
    "env",
    "vars",
    "sources",
    "generates",
    "status",
    "silent",
)
_YAML_LINE = re.compile(r"(- ++)?(?:([\w:-]{1,100}):(?: ++|\Z))?(.*)", re.DOTALL)
_LONGEST_VALUE = 256
UNKNOWN_VALUE = "${_unknown_}"


@dataclass(slots=True)
class Task:
    lines: list[str] = field(default_factory=list)  # each runs in a shell of its own
    needs: list[str] = field(default_factory=list)
    loose: bool = False  # it has values from elsewhere, so only what it spells out counts
    language: Kind = "shell"


@dataclass(slots=True)
class TaskFile:
    tasks: dict[str, Task] = field(default_factory=dict)
    first_task: str = ""
    includes: list[str] = field(default_factory=list)
    loose_lines: list[str] = field(default_factory=list)  # of a fragment: those before any task's name


def read_package(text: str) -> TaskFile:
    try:
        scripts = json.loads(text).get("scripts", {})
        return TaskFile({name: Task([line]) for name, line in scripts.items() if isinstance(line, str)})
    except (ValueError, AttributeError, RecursionError):
        pass
    # A fragment, or a file with a slip in it that a later edit may mend.
    found = TaskFile()
    pairs = _PAIR.findall(text)
    for name, quoted in pairs:
        line = quoted[1:-1].replace('\\"', '"').replace("\\\\", "\\")
        if not _VERSION.match(line):
            found.tasks.setdefault(name, Task()).lines.append(line)
    start = text.lstrip().partition("\n")[0]
    if not _PAIR.search(start) and not start.endswith(("{", "[")):
        found.loose_lines.append(start.replace('\\"', "'").strip('":, {}[]'))
    return found


def read_justfile(text: str) -> TaskFile:
    found = TaskFile()
    values: dict[str, str] = {}
    bodies: list[tuple[Task, dict[str, str], list[str]]] = []
    body = found.loose_lines
    for line in text.replace("\\\n", " ").splitlines():
        if line[:1] in " \t":
            body.append(line)
        elif alias := _JUST_ALIAS.match(line):
            found.tasks[alias[1]] = Task(needs=[alias[2]])
        elif variable := _JUST_VARIABLE.match(line):
            values[variable[1]] = _just_value(variable[2].strip())
        elif header := _JUST_HEADER.match(line):
            task = found.tasks[header[1]] = Task(needs=re.findall(r"(?<![^\s(])[\w-]+", _QUOTED.sub("", header[3])))
            found.first_task = found.first_task or header[1]
            parameters = {
                name: "$@" if many else f"${{{number}:-{_just_value(default)}}}" if default else f"${{{number}}}"
                for number, (many, name, default) in enumerate(_JUST_PARAMETER.findall(header[2]), 1)
            }
            bodies.append((task, parameters, body := []))
    for task, parameters, body in bodies:
        source = _filled(dedent("\n".join(body)).strip(), parameters, values)
        task.loose = UNKNOWN_VALUE in source
        if source.startswith("#!"):
            task.lines, task.language = [source], language_of(source)
        else:
            task.lines = [line.strip().lstrip("@-") for line in source.splitlines() if line.strip()]
    found.loose_lines = [_filled(line, {}, values).strip().lstrip("@-") for line in found.loose_lines]
    return found


def read_taskfile(text: str) -> TaskFile:
    """Read by its indentation, so that a fragment can be read too. Each task's other keys are passed over."""
    found = TaskFile(first_task="default")
    task = Task(lines=found.loose_lines)
    key, key_depth, task_depth, block = "cmds", -1, 2, None
    for line in text.splitlines():
        depth, bare = len(line) - len(line.lstrip()), _TASK_VALUE.sub(UNKNOWN_VALUE, line.strip())
        if not bare or bare.startswith("#"):
            continue
        if block is not None and depth > block:
            task.lines[-1] += f"\n{bare}"
            continue
        listed, name, value = _YAML_LINE.fullmatch(bare).groups("")  # type: ignore[union-attr]  # it matches all
        block, value = None, _unquoted(value)
        if name and not listed and depth <= task_depth and name not in _TASK_KEYS:
            task = found.tasks.setdefault(name, Task()) if depth else Task()
            key, key_depth = "cmds", depth
        elif name and not listed and (name in _TASK_KEYS or depth <= key_depth):
            key, key_depth = name, depth
        elif name and name not in ("task", "cmd", "defer"):
            value = bare.lstrip("- ") if listed else ""
        if key == "deps" or name == "task":
            task.needs += re.findall(r"[\w:-]+", value)
        elif value and key in ("cmds", "cmd"):
            block = depth if value[0] in "|>" else None
            task.lines.append("" if block is not None else value.strip("[]"))
            task.loose = True
    return found


def _unquoted(value: str) -> str:
    return (quoted[1] or quoted[2] or "") if (quoted := _QUOTED.fullmatch(value)) else value


def _just_value(source: str) -> str:
    quoted = _QUOTED.fullmatch(source) if len(source) < _LONGEST_VALUE else None
    return (quoted[1] or quoted[2] or "") if quoted else UNKNOWN_VALUE


def _filled(source: str, parameters: dict[str, str], values: dict[str, str]) -> str:
    return _JUST_VALUE.sub(lambda at: parameters.get(name := at[1].strip(), values.get(name, UNKNOWN_VALUE)), source)
