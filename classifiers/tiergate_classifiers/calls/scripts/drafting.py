"""Works out what a script or a file of tasks would do."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.scripts import blanks
from tiergate_classifiers.calls.scripts.draft import Draft
from tiergate_classifiers.calls.scripts.kinds import CODE_KINDS, Kind, may_matter, stands_alone
from tiergate_classifiers.calls.scripts.makefiles import read_makefile
from tiergate_classifiers.calls.scripts.shell_scripts import ScriptInterpreter, takes_arguments
from tiergate_classifiers.calls.scripts.summary import ALWAYS, BARE, OTHERWISE, SOURCED, WITH_ARGUMENTS, Part, Summary
from tiergate_classifiers.calls.scripts.task_files import Task, TaskFile, read_justfile, read_package, read_taskfile
from tiergate_classifiers.calls.scripts.variables import defaults, own_variables
from tiergate_classifiers.calls.shell import marks, syntax
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.dispatch import find_program
from tiergate_classifiers.calls.shell.inline.search import search_code
from tiergate_classifiers.calls.shell.scanner import parse
from tiergate_classifiers.calls.shell.state import State
from tiergate_classifiers.calls.shell.taint.environment import prints_environment
from tiergate_classifiers.calls.shell.taint.ledger import Secret
from tiergate_classifiers.calls.shell.windows import natives

_USES_ARGUMENTS = re.compile(r"\$\{?[1-9@*]|getopts")
_LATER_DEFAULT = re.compile(r"\$\{[2-9]:?[-=]")
_DEFINES = re.compile(r"\(\)\s*[{(]|^\s{0,16}function\s", re.MULTILINE)
_GUARDED = re.compile(r"^[ \t]*+((?:#++|//|echo[ \t])[ \t]*+)(\S++.{0,300})$", re.MULTILINE)
_SQL_TOKEN = re.compile(r"--[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?|'[^']*+'?|[^-/']++|.", re.DOTALL)
_WEIGHTY_SQL = re.compile(r"(?:drop|truncate|delete|update|alter|create|grant|revoke)\s", re.IGNORECASE)
_MAY_SHOW = re.compile(
    r"printenv|envsubst|(?<![\w./-])(?:env|set) *+(?:[|>]|$)"
    r"|(?:echo|printf) .{0,200}\$\{?+[A-Z_]{0,40}(?:KEY|TOKEN|SECRET|PASS|DATABASE_URL)",
    re.MULTILINE,
)
_CALLERS_FILE = PathUse("/.env", "read")  # stands for one that was loaded before the script was started
_MOST_CASES = 24
_MOST_GUARDED = 32


@dataclass(frozen=True, slots=True)
class Given:
    """What a script is started with. Where a value is not known yet, it is a stand-in."""

    arguments: Sequence[str]
    variables: Mapping[str, tuple[str, ...]]
    stdin: str | None = None

    @classmethod
    def by(cls, call: Call, arguments: Sequence[str]) -> "Given":
        """The marks of the caller's secrets mean nothing in another report."""
        variables = {name: tuple(map(marks.cleaned, values)) for name, values in call.state.variables.items()}
        return cls([marks.cleaned(word) for word in arguments], variables, call.stdin and marks.cleaned(call.stdin))


class Drafter:
    """All that it reads is paid for from one allowance, and a text that it cannot read gives a doubt effect."""

    def __init__(self, workdir: str | None, home: str, size: int) -> None:
        self._workdir = workdir
        self._home = home
        self._granted = self._allowance = 1_000_000 + 150 * size
        self._cases: dict[str, None] = {}
        self._defaults: dict[str, str] = {}
        self._tree = cache(_whole_tree)  # a script is followed once for each way to start it

    @property
    def spent(self) -> int:
        return self._granted - self._allowance

    def spend(self, cost: int) -> None:
        self._allowance -= cost
        if self._allowance < 0:
            raise syntax.TooComplexError

    def summary(self, kind: Kind, text: str) -> Summary:
        """Every way to run a file whose whole text this is."""
        if kind == "sql":
            return Summary({ALWAYS: Part(statements=statements(text))})
        if kind in (*CODE_KINDS, "powershell"):
            arguments = blanks.ARGUMENTS if "argv" in text else ()
            return Summary({ALWAYS: self.part(kind, [text], Given(arguments, {}))})
        return self._script(text) if kind == "shell" else self.tasks(kind, self.task_file(kind, text, {}))

    def task_file(self, kind: Kind, text: str, overrides: Mapping[str, str]) -> TaskFile:
        if kind == "make":
            return read_makefile(text, overrides, self.spend)
        return {"npm": read_package, "just": read_justfile, "task": read_taskfile}[kind](text)

    def tasks(self, kind: Kind, file: TaskFile, loose: bool = False) -> Summary:
        summary = Summary(first_task=file.first_task, includes=file.includes)
        for name, task in file.tasks.items():
            variables = self._settings("\n".join(task.lines), summary)
            summary.parts[name] = self.task(kind, task, Given((), variables), loose)
            if kind == "npm" or (kind == "just" and any(map(_USES_ARGUMENTS.search, task.lines))):
                later = self.task(kind, task, Given(blanks.ARGUMENTS, variables), loose).later
                if later := [command for command in later if any(map(blanks.has_value, command.words))]:
                    summary.parts[name + WITH_ARGUMENTS] = Part(later=later)
        return summary

    def task(self, kind: Kind, task: Task, given: Given, loose: bool = False) -> Part:
        lines = [f'{line} "$@"' for line in task.lines] if kind == "npm" and given.arguments else task.lines
        part = self.part(task.language, lines, given, loose=loose or task.loose)
        part.needs = list(dict.fromkeys(task.needs))
        return part

    def fragment(self, kind: Kind, text: str) -> Part:
        """Text from the middle of a file, where only what is spelt out counts."""
        if kind == "sql":
            return Part(statements=statements(text))
        given = Given([marks.UNKNOWN], {})
        if kind in CODE_KINDS:
            return self.part(kind, [text], given)
        if self._tree(text):
            return self.part("shell", [text], given, loose=True, functions=True)
        lines = (line.strip().removesuffix(";;") for line in text.replace("\\\n", " ").splitlines())
        return self.part("shell", [re.sub(r"^[\w|*\"'-]+\)", "", line) for line in lines], given, loose=True)

    def part(
        self, kind: Kind, sources: Collection[str], given: Given, loose: bool = False, functions: bool = False
    ) -> Part:
        part = self._read(Draft(self._workdir, self._home, self._allowance), kind, sources, given, loose, functions)
        part.guarded += [line for source in sources for line in _guarded(kind, source)][:_MOST_GUARDED]
        if kind != "shell":
            part.shows_environment = any(map(prints_environment, sources))
        elif any(map(_MAY_SHOW.search, sources)):
            draft = Draft(self._workdir, self._home, self._allowance)
            draft.ledger.load(draft.ledger.mark(Secret("", (_CALLERS_FILE,)), lines=True))
            part.shows_environment = _CALLERS_FILE in self._read(draft, kind, sources, given, loose, functions).paths
        return part

    def _read(
        self, draft: Draft, kind: Kind, sources: Collection[str], given: Given, loose: bool, functions: bool
    ) -> Part:
        draft.searching = loose
        is_read = True
        first = next(iter(given.arguments), "")
        for source in sources:
            variables = own_variables(source, blanks.OWN_PATH, given.arguments, given.variables)
            state = State((blanks.CWD,), variables)
            interpreter = ScriptInterpreter(draft, source, first, self._defaults)
            try:
                draft.spend(200 + 10 * len(source) + len(variables))
                if kind == "shell":
                    interpreter.run(self._tree(source) or parse(source), state, given.stdin, functions)
                elif kind == "powershell":
                    natives.powershell(source, interpreter.call([blanks.OWN_PATH], state, given.stdin))
                else:
                    draft.opaque = not stands_alone(kind, source)
                    if may_matter(kind, source):
                        search_code(source, kind, interpreter.call([blanks.OWN_PATH], state, given.stdin))
            except Exception as error:  # as on a command line, the facts found so far are kept
                if isinstance(error, syntax.UnclosedError) and loose:
                    continue
                draft.searching = draft.muted = is_read = False
                draft.effect("unreadable", f"{getattr(error, 'cause', 'a fault in the shell reader')}: a script")
                draft.searching = loose
                if draft.allowance < 0:
                    break
            self._cases |= interpreter.cases
        self._allowance = draft.allowance
        if is_read:
            draft.ledger.settle()
        part = draft.part()
        part.whole &= all(effect.kind not in ("unreadable", "unknown_program") for effect in part.effects)
        return part

    def _settings(self, text: str, summary: Summary) -> dict[str, tuple[str, ...]]:
        """A stand-in for each variable that has a plain default, which the summary keeps."""
        self._defaults = summary.settings
        found = {name: plain for name, plain in defaults(text).items() if plain is not None}
        agreeing = [name for name, plain in found.items() if summary.settings.setdefault(name, plain) == plain]
        return {name: (blanks.value(name),) for name in agreeing}

    def _script(self, text: str) -> Summary:
        summary = Summary()
        variables = self._settings(text, summary)
        if not (_USES_ARGUMENTS.search(text) and (tree := self._tree(text)) and takes_arguments(tree)):
            summary.parts[ALWAYS] = self.part("shell", [text], Given([marks.UNKNOWN], variables))
        else:
            summary.parts |= self._ways(text, variables)
        if _DEFINES.search(text) and not text.startswith("#!"):
            summary.parts[SOURCED] = replace(self.fragment("shell", text), whole=True)
        return summary

    def _ways(self, text: str, variables: Mapping[str, tuple[str, ...]]) -> dict[str, Part]:
        """A part for no arguments, one for each first argument that the script looks for, and one for the rest."""

        def started(arguments: Sequence[str]) -> Part:
            part = self.part("shell", [text], Given(arguments, variables))
            if _LATER_DEFAULT.search(text):  # a stand-in would keep the default from being taken
                part.add(self.part("shell", [text], Given(arguments[:1], variables)))
            return part

        before, self._cases = self.spent, {}
        ways = {BARE: self.part("shell", [text], Given((), variables)), OTHERWISE: started(blanks.ARGUMENTS)}
        cases = list(self._cases)
        if len(cases) > _MOST_CASES or 2 * len(cases) * (self.spent - before) > self._allowance:
            return ways | {OTHERWISE: started(blanks.ANY_ARGUMENTS)} if cases else ways
        return ways | {case: started([case, *blanks.ARGUMENTS[1:]]) for case in cases}


def statements(text: str) -> list[str]:
    """Those that change a schema, or rows that exist, without their comments and strings."""
    tokens = (
        " " if each[:2] in ("--", "/*") else "'x'" if each[0] == "'" else each for each in _SQL_TOKEN.findall(text)
    )
    found = (" ".join(statement.split()) for statement in "".join(tokens).split(";"))
    weighty = (statement for statement in found if _WEIGHTY_SQL.match(statement))
    # What a new table holds changes no verdict, so one stands for all.
    return list(dict.fromkeys("CREATE TABLE t (c int)" if each[:6].lower() == "create" else each for each in weighty))


def _guarded(kind: Kind, source: str) -> list[str]:
    """The lines that would do something if they were not commented out or echoed."""
    if kind != "shell":
        return [mark + line for mark, line in _GUARDED.findall(source) if "(" in line and may_matter(kind, line)]
    return [mark + line for mark, line in _GUARDED.findall(source) if names_program(line.split()[0])]


def names_program(word: str) -> bool:
    program = find_program(word) if word.islower() else None
    return word.startswith("./") or word in ("make", "find") or (program is not None and not program.everyday)


def _whole_tree(text: str) -> syntax.Node | None:
    """None if the text does not parse."""
    try:
        tree = parse(text)
    except (syntax.UnreadableError, RecursionError):
        return None
    nodes = [node for _, node in tree.links] if isinstance(tree, syntax.Chain) else [tree]
    return None if any(isinstance(node, syntax.Broken) for node in nodes) else tree
