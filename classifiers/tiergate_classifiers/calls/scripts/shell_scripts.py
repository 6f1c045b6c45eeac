"""Follows a shell script as it would run in a process of its own."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import fields, is_dataclass, replace
from fnmatch import fnmatchcase

from tiergate_classifiers.calls.scripts import blanks
from tiergate_classifiers.calls.scripts.draft import Draft
from tiergate_classifiers.calls.shell import marks, syntax
from tiergate_classifiers.calls.shell.builtins import BUILTINS
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.dispatch import find_program
from tiergate_classifiers.calls.shell.files import name_of
from tiergate_classifiers.calls.shell.interpreter import Interpreter
from tiergate_classifiers.calls.shell.state import Outcome, State

# These use no file and have no effect, whatever their words are.
_PRINTING = frozenset(["echo", "printf", "test", marks.BRACKET, ":", "basename", "dirname", "return", "sleep", "true"])
_GIT_LOOKS = frozenset(["status", "log", "diff", "show", "rev-parse", "describe", "ls-files", "grep", "fetch", "add"])


class ScriptInterpreter(Interpreter):
    """It puts off each command that holds a stand-in, and takes only the branch that `$1` selects."""

    def __init__(self, draft: Draft, source: str, first: str, defaults: Mapping[str, str]) -> None:
        super().__init__(draft, "a script")
        self._draft = draft
        self._first = first
        self._traps: dict[str, Call] = {}
        self._last: State | None = None
        self._defaults = defaults
        self._selects = ";&" not in source  # an arm may fall through
        self.cases: dict[str, None] = {}  # the words that `$1` is compared with, while it is a stand-in

    def run(self, tree: syntax.Node, state: State, stdin: str | None, functions: bool = False) -> None:
        outcome = self.walk(tree, state, stdin)
        self.report.ledger.expose(outcome.output + "".join(self._relayed))
        last = outcome.either or self._last
        for call in list(self._traps.values()):
            self.report.ledger.expose(super()._standard(replace(call, state=last or call.state)).output)
        for body, defined in list(self.defined.values()) if functions else ():
            self.report.ledger.expose(self.walk(body, defined.setting("@", [marks.UNKNOWN]), None).output)

    def _standard(self, call: Call) -> Outcome:
        program, self._last = call.words[0], call.state
        if program == "trap":  # it runs at the end, when the variables that it uses have been set
            self._traps[call.detail] = call
            return Outcome(call.state, None)
        takes_value = any(map(blanks.has_value, call.words)) or (
            program not in ("cat", "tee") and blanks.has_value(call.stdin or "")
        )
        if program in BUILTINS or program in _PRINTING or not (takes_value or _needs_checkout(call)):
            return super()._standard(call)
        if self.report.ledger.secrets and marks.secrets("".join(call.words)):
            # Where a secret goes can be told only here, so the command is judged both now and when it is run.
            self._draft.put_off(call)
            return super()._standard(
                self.call([blanks.guessed(each, self._defaults) for each in call.words], call.state, call.stdin)
            )
        with self._put_off(call):
            return super()._standard(call)

    def program(self, call: Call) -> str:
        with self._put_off(call) if _needs_checkout(call) or any(map(blanks.has_value, call.words)) else nullcontext():
            return super().program(call)

    @contextmanager
    def _put_off(self, call: Call) -> Iterator[None]:
        """The command is still followed, for what it prints."""
        if not _is_inert(call.words[0]):
            self._draft.put_off(call)
        outer, self._draft.muted = self._draft.muted, True
        try:
            yield
        finally:
            self._draft.muted = outer

    def _while(self, loop: syntax.While, state: State, stdin: str | None) -> Outcome:
        if state.variables.get("@") == ("",) and _reads_options(loop.test):
            return Outcome(state, state)
        self._selects = False  # a loop over the arguments is followed for two rounds only
        return super()._while(loop, state, stdin)

    def _chain(self, chain: syntax.Chain, state: State, stdin: str | None) -> Outcome:
        match chain.links:
            case [(_, syntax.Simple(words=[(":",), subject]) as head), *arms] if self._selects and arms:
                if labelled := [(labels, arm) for _, arm in arms if (labels := _labels(arm))]:
                    chosen = self._chosen(subject, labelled, state) if len(labelled) == len(arms) else None
                    if chosen is not None:
                        chain = syntax.Chain([(";", head), *((";", arm) for arm in chosen)])
        return super()._chain(chain, state, stdin)

    def _chosen(
        self, subject: syntax.Word, arms: list[tuple[list[str], syntax.Node]], state: State
    ) -> list[syntax.Node] | None:
        """The arms that may run, or None for all."""
        value = self._first_argument(subject, state)
        if value == blanks.ARGUMENTS[0]:
            self.cases.update((label, None) for labels, _ in arms for label in labels if not marks.is_pattern(label))
            return [arm for labels, arm in arms if any(map(marks.is_pattern, labels))]
        if value is None:
            return None
        return [arm for labels, arm in arms if any(fnmatchcase(value, marks.shown(label)) for label in labels)][:1]

    def _choice(self, choice: syntax.Choice, state: State, stdin: str | None) -> Outcome:
        branches = []
        for test, body in choice.branches:
            passes = self._passes(test, state) if self._selects else None
            branches += [(test, body)] * (passes is not False)
            if passes:
                break
        return super()._choice(syntax.Choice(branches), state, stdin)

    def _passes(self, test: syntax.Node, state: State) -> bool | None:
        """The result of `[ "$1" = word ]`, and None for any other test."""
        match test:
            case syntax.Chain(links=[(_, syntax.Simple(words=[(program,), subject, (operator,), word, *end]))]):
                is_plain = all(isinstance(part, str) and not marks.is_pattern(part) for part in word) and len(end) < 2
                if program in ("test", marks.BRACKET) and operator in ("=", "==", "!=") and is_plain:
                    value, wanted = self._first_argument(subject, state), "".join(map(str, word))
                    if value == blanks.ARGUMENTS[0] and wanted:
                        self.cases[wanted] = None
                    return None if value is None else (value == wanted) != (operator == "!=")
        return None

    def _first_argument(self, subject: syntax.Word, state: State) -> str | None:
        """Its value, if that is what the word is."""
        parameters = [part for part in subject if part]
        if len(parameters) != 1 or not isinstance(parameter := parameters[0], syntax.Parameter):
            return None
        value, *others = self.expander(state, None).texts(subject)
        if others or marks.is_pattern(value) or (blanks.has_value(value) and value != blanks.ARGUMENTS[0]):
            return None
        return value if parameter.name == "1" or (value and value == self._first) else None


def takes_arguments(tree: syntax.Node) -> bool:
    """Whether the script reads its own arguments. Within a function, `$1` is the function's."""
    pending: list[object] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, syntax.Parameter) and (node.name in ("@", "*", "#") or node.name.strip("0").isdecimal()):
            return True
        if node == ("getopts",):
            return True
        if isinstance(node, list | tuple):
            pending += node
        elif is_dataclass(node) and not isinstance(node, syntax.Function):
            pending += [getattr(node, each.name) for each in fields(node)]
    return False


def _reads_options(test: syntax.Node) -> bool:
    """Whether it is the test of a loop that runs only while arguments are left."""
    match test:
        case syntax.Chain(links=[(_, syntax.Simple(words=[("getopts",), _, _]))]):
            return True
        case syntax.Chain(links=[(_, syntax.Simple(words=[_, count, ("-gt" | "-ne",), ("0",), *end]))]):
            return len(end) < 2 and any(isinstance(part, syntax.Parameter) and part.name == "#" for part in count)
    return False


def _labels(arm: syntax.Node) -> list[str]:
    """The patterns of an arm of a `case`. None are given if one has to be worked out."""
    match arm:
        case syntax.Choice(branches=[(syntax.Simple(words=[(":",), *patterns]), _)]):
            if all(isinstance(part, str) and len(part) < 64 for pattern in patterns for part in pattern):
                return ["".join(map(str, pattern)) for pattern in patterns]
    return []


def _needs_checkout(call: Call) -> bool:
    """What git does depends on the branches and remotes that the run has by the time that the script is run."""
    return name_of(call.words[0]) == "git" and _GIT_LOOKS.isdisjoint(call.words[1:2]) and not call.remote


def _is_inert(name: str) -> bool:
    """Whether the program can only read what it is given, which the call that starts the script shows already."""
    program = find_program(name)
    if program is None or program.children or program.when or program.reader or program.wraps or program.writes:
        return False
    return program.effect == "none" and set(program.args) <= {"text...", "path..."}
