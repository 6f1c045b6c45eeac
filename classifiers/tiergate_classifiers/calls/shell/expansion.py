"""Turns words into the arguments that a program would get."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from tiergate_classifiers.calls.shell import lasting, marks
from tiergate_classifiers.calls.shell.braces import expand_braces, product
from tiergate_classifiers.calls.shell.report import Report
from tiergate_classifiers.calls.shell.state import State, distinct
from tiergate_classifiers.calls.shell.syntax import Parameter, Substitution, Word
from tiergate_classifiers.calls.shell.taint.environment import inherited

_BLANKS = re.compile(r"[ \t\n]+")
# Values that differ from run to run but are one plain name or number, so they cannot lead out of a folder.
_NUMBERS = ("$", "?", "#", "!", "RANDOM", "SECONDS", "LINENO", "BASHPID", "PPID", "UID", "EUID")
_NAMES = ("USER", "LOGNAME", "HOSTNAME")
_USUAL = {
    **dict.fromkeys(_NUMBERS, marks.as_pattern("[0-9]*")),
    **dict.fromkeys(_NAMES, marks.STAR),
    **{name: name.lower() for name in ("PYTHON", "PIP", "NODE", "MAKE", "CC", "CARGO")},
    "CXX": "c++",
    "HOME": "~",
    "TMPDIR": "/tmp",
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_CACHE_HOME": "~/.cache",
    "CLAUDE_CONFIG_DIR": "~/.claude",
    "CODEX_HOME": "~/.codex",
    "SHELL": "/bin/sh",
    "KUBECONFIG": "~/.kube/config",
    "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials",
}
_MAX_TRIMMED = 300  # trimming by a pattern tries every length


class Expander:
    """Expands the words of one command. Each word yields every value that its variables allow."""

    def __init__(self, state: State, report: Report, substitute: Callable[[Substitution, State], str]) -> None:
        self.state = state
        self.recalls = False  # variables may have the values that earlier calls gave them
        self._report = report
        self._substitute = substitute

    def commands(self, words: list[Word]) -> list[list[str]]:
        """Return each list of arguments that the words may become."""
        commands: list[list[str]] = [[]]
        for word in words:
            text = word[0] if len(word) == 1 else None
            choices = [[text]] if isinstance(text, str) and text.isascii() else self._fields(word)
            if len(choices) == 1:
                for command in commands:
                    command += choices[0]
                self._report.spend(len(commands))
            else:
                self._report.spend(len(choices) * sum(len(command) + 20 for command in commands))
                commands = [command + fields for command in commands for fields in choices]
        return commands

    def each(self, words: list[Word]) -> tuple[str, ...]:
        """Return every argument that any of the words may become."""
        return distinct(field for word in words for fields in self._fields(word) for field in fields)

    def texts(self, word: Word) -> tuple[str, ...]:
        """Return each value of a word that is not split into fields."""
        spend = self._report.spend
        return distinct(
            each.replace(marks.SPLIT, " ") for text in self._joined(word, False) for each in expand_braces(text, spend)
        )

    def _fields(self, word: Word) -> list[list[str]]:
        kept = any(isinstance(part, str) or (part.quoted and not _is_list(part)) for part in word)
        choices = []
        for text in self._joined(word, True):
            fields = [field for each in expand_braces(text, self._report.spend) for field in each.split(marks.SPLIT)]
            choices.append([field for field in fields if field] or ([""] if kept else []))
        return choices

    def _joined(self, word: Word, split: bool) -> list[str]:
        texts = [""]
        fixed: list[str] = []  # joined late, so that a word of many parts takes linear time
        for part in word:
            if isinstance(part, str):
                fixed.append(part)
                continue
            values = self._parameter(part) if isinstance(part, Parameter) else (self._substitute(part, self.state),)
            self._report.spend(sum(map(len, values)))
            if split and not part.quoted:
                values = tuple(self._split(marks.as_pattern(value)) for value in values)
            if len(values) == 1:
                fixed += values
            else:
                head, fixed = "".join(fixed), []
                texts = product(texts, [head + value for value in values], self._report.spend)
        tail = "".join(fixed)
        return [tail] if texts == [""] else product(texts, [tail], self._report.spend)

    def _split(self, value: str) -> str:
        for separators in self.state.variables.get("IFS", ()):
            value = value.translate(dict.fromkeys(map(ord, separators.strip(marks.UNKNOWN)[:16]), marks.SPLIT))
        return _BLANKS.sub(marks.SPLIT, value)

    def _parameter(self, parameter: Parameter) -> tuple[str, ...]:
        operands = self.texts(parameter.operand) if parameter.operand else ("",)  # its substitutions run in any case
        operator = parameter.operator
        if not parameter.name or operator == "prefix#":
            return (marks.STAR,)
        values = self._values(parameter.name, parameter.index)
        if operator in ("", "?"):
            return values
        if operator == ":?":
            return tuple(filter(None, values)) or values
        if operator in ("-", ":-", "=", ":="):
            if parameter.name not in self.state.variables or not all(values) or any(map(marks.is_unknown, values)):
                values = distinct((*filter(None, values), *operands))
            if "=" in operator:
                self.state = self.state.setting(parameter.name, values)
            return values
        if operator in ("+", ":+"):
            return distinct(("", *operands))
        if operator == "prefix!":
            return distinct(value for name in values for value in self._values(name, ""))
        self._report.spend(len(values) * len(operands) * _MAX_TRIMMED)
        return distinct(_edit(value, operator, operand) for value in values for operand in operands)

    def _values(self, name: str, index: str) -> tuple[str, ...]:
        if name.isdecimal() and name != "0":
            name, index = "@", str(int(name[:9]) - 1)
        elif name in "@*":
            name, index = "@", "@"
        if name == "PWD":
            return self.state.cwds
        if name not in self.state.variables:
            return (" ",) if name == "IFS" else (_USUAL[name],) if name in _USUAL else self._unset(name)
        values = self.state.variables[name]
        if marks.INHERITED in values:
            values = distinct(
                each for one in values for each in (self._unset(name) if one == marks.INHERITED else [one])
            )
        if index in ("@", "*"):
            return values
        self._report.spend(sum(map(len, values)))
        return distinct(element for value in values for element in _elements(value, index or "0"))

    def _unset(self, name: str) -> tuple[str, ...]:
        value = inherited(name, self._report)
        return (self.recalls and value == marks.UNKNOWN and lasting.recalled(name, self._report)) or (value,)


def _is_list(part: Parameter | Substitution) -> bool:
    return isinstance(part, Parameter) and "@" in (part.name, part.index)


def _elements(array: str, index: str) -> list[str]:
    elements = array.split(marks.SPLIT)
    if not index.isdecimal() or len(index) > 9:
        return elements
    position = int(index)
    # A pattern or an unknown value may stand for any number of elements.
    open_ended = [element for element in elements[:position] if marks.is_pattern(element)]
    return elements[position : position + 1] or open_ended or [""]


def _edit(value: str, operator: str, operand: str) -> str:
    """Apply one of the operators of `${name..}` that rewrite a value."""
    if operator[0] in "^,":
        change = str.upper if operator[0] == "^" else str.lower
        return change(value) if len(operator) == 2 else change(value[:1]) + value[1:]
    if len(value) + len(operand) > _MAX_TRIMMED or marks.is_unknown(value + operand):
        is_name = marks.is_lines(value) and operator == "%%" and marks.shown(operand) == "=*"
        return ("" if is_name else marks.values_of(value + operand)) or marks.derived(value)
    if operator[0] in "#%":
        return _trim(value, operator, marks.shown(operand))
    if operator[0] == "/":
        old, _, new = operand.partition("/")
        if not old or marks.is_pattern(old) or old[0] in "#%":
            return marks.UNKNOWN
        return value.replace(old, new, -1 if operator == "//" else 1)
    bounds = re.fullmatch(r" ?(-?\d+)(?::(\d+))?", operand)
    if not bounds or marks.SPLIT in value or marks.is_pattern(value):
        return marks.UNKNOWN
    return value[int(bounds[1]) :][: int(bounds[2]) if bounds[2] else None]


def _trim(value: str, operator: str, pattern: str) -> str:
    sizes = range(len(value) + 1)
    for size in reversed(sizes) if len(operator) == 2 else sizes:
        cut = size if operator[0] == "#" else len(value) - size
        removed, rest = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if fnmatchcase(removed, pattern):
            return rest
    return value
