"""Follows a syntax tree as the shell would, without running anything."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from tiergate_classifiers.calls.shell import marks, syntax
from tiergate_classifiers.calls.shell.builtins import STOP_ON_ERROR
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.expansion import Expander
from tiergate_classifiers.calls.shell.redirects import open_redirects
from tiergate_classifiers.calls.shell.report import Report
from tiergate_classifiers.calls.shell.state import Outcome, State, merge
from tiergate_classifiers.calls.shell.syntax import Node

_MAX_NESTING = 120


class Walker(ABC):
    """The control flow. A subclass says what a simple command does."""

    def __init__(self, report: Report, source: str) -> None:
        self.report = report
        self.source = source
        self.functions: dict[str, list[Node]] = {}
        self.defined: dict[int, tuple[Node, State]] = {}  # the bodies of functions, by identity
        self.left_early: State | None = None  # at a `break`, `continue` or `return`
        self._nesting = 0

    @abstractmethod
    def simple(self, node: syntax.Simple, state: State, stdin: str | None) -> Outcome: ...

    @abstractmethod
    def call(self, words: list[str], state: State, stdin: str | None) -> Call: ...

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._nesting += 1
        if self._nesting > _MAX_NESTING:
            raise syntax.TooDeepError
        yield
        self._nesting -= 1

    def walk(self, node: Node, state: State, stdin: str | None) -> Outcome:
        self.report.spend(20 + 2 * len(state.variables) + 4 * len(state.cwds))
        if isinstance(node, syntax.Simple):
            return self.simple(node, state, stdin)
        with self.nested():
            return self._compound(node, state, stdin)

    def expander(self, state: State, stdin: str | None) -> Expander:
        return Expander(state, self.report, lambda part, now: self._substitute(part, now, stdin))

    def _substitute(self, part: syntax.Substitution, state: State, stdin: str | None) -> str:
        with self.nested():
            output = self.walk(part.body, state, (stdin or marks.UNKNOWN) if part.opener == ">(" else stdin).output
        if part.opener == "$(":
            return output.rstrip("\n")
        pipe = f"/dev/fd/pipe{len(self.report.files)}"
        self.report.files[pipe] = output
        if part.opener == ">(":  # what it prints goes wherever the shell's own output does
            self.report.ledger.expose(output)
        return pipe

    def _compound(self, node: Node, state: State, stdin: str | None) -> Outcome:
        match node:
            case syntax.Chain():
                return self._chain(node, state, stdin)
            case syntax.Pipeline():
                for stage in node.stages:
                    last = self.walk(stage, state, stdin)
                    stdin = last.output
                after = merge(state, last.either)  # zsh runs the last stage in the shell itself
                return Outcome(after, after, last.output)
            case syntax.Subshell():
                return Outcome(state, state, self.walk(node.body, state, stdin).output)
            case syntax.Negation():
                passed, failed, output = self.walk(node.body, state, stdin)
                return Outcome(failed, passed, output)
            case syntax.Redirected():
                call = self.call([], state, stdin)
                sinks = open_redirects(node.redirects, self.expander(state, stdin), call)
                outcome = self.walk(node.body, state, call.stdin)
                return Outcome(outcome.passed, outcome.failed, sinks.drain(outcome.output, call))
            case syntax.Choice():
                return self._choice(node, state, stdin)
            case syntax.While():
                return self._while(node, state, stdin)
            case syntax.For():
                return self._for(node, state, stdin)
            case syntax.Function():
                if id(node.body) not in self.defined:
                    self.functions.setdefault(node.name, []).append(node.body)
                    self.defined[id(node.body)] = (node.body, state)
                return Outcome(state, None)
        assert isinstance(node, syntax.Broken)
        self.report.effect("unreadable", f"{node.cause}: {self.source}")
        return self.walk(node.body, state, stdin)

    def _chain(self, chain: syntax.Chain, state: State, stdin: str | None) -> Outcome:
        passed: State | None = state
        failed: State | None = None
        outputs = []
        lone = False  # the last statement was one simple command, so `set -e` ends the script if it fails
        for operator, node in chain.links:
            if operator == ";":
                stops = lone and passed is not None and passed.variables.get(STOP_ON_ERROR) == ("-",)
                start, passed, failed = passed if stops else merge(passed, failed), None, None
            elif operator == "&&":
                start, passed = passed, None
            else:
                start, failed = failed, None
            # What seems out of reach is judged all the same.
            state = start or state
            outcome = self.walk(node, state, stdin)
            passed, failed = merge(outcome.passed, passed), merge(outcome.failed, failed)
            outputs.append(outcome.output)
            lone = operator == ";" and isinstance(node, syntax.Simple)
        return Outcome(passed, failed, self._joined(outputs))

    def _joined(self, outputs: list[str]) -> str:
        self.report.spend(sum(map(len, outputs)) // 16)
        return "".join(outputs)

    def _choice(self, choice: syntax.Choice, state: State, stdin: str | None) -> Outcome:
        after: State | None = None
        rest: State | None = state
        outputs = []
        for test, body in choice.branches:
            tested = self.walk(test, rest or state, stdin)
            outcome = self.walk(body, tested.passed or rest or state, stdin)
            after, rest = merge(after, outcome.either), tested.failed
            outputs += [tested.output, outcome.output]
        after = merge(after, rest)
        return Outcome(after, after, self._joined(outputs))

    def _while(self, loop: syntax.While, state: State, stdin: str | None) -> Outcome:
        outputs = []
        for _ in range(2):  # the second round sees what the first has set
            before = state
            tested = self.walk(loop.test, state, stdin)
            start = tested.passed or state
            outcome = self.contained(loop.body, start, stdin)
            state = merge(outcome.either, tested.failed) or before
            outputs += [marks.secrets(tested.output), outcome.output]
            if state == start:
                break
        return Outcome(state, state, self._joined(outputs))

    def _for(self, loop: syntax.For, state: State, stdin: str | None) -> Outcome:
        name, *words = loop.header.words
        values = self.expander(state, stdin).each(words[1:] if words else [(syntax.Parameter("@", True),)])
        outputs = []
        for value in values or (marks.UNKNOWN,):
            outcome = self.contained(loop.body, state.setting("".join(map(str, name)), [value]), stdin)
            state = outcome.either or state
            outputs.append(outcome.output)
        return Outcome(state, state, self._joined(outputs))

    def contained(self, body: Node, state: State, stdin: str | None) -> Outcome:
        """Walk the body of a loop or function, which may be left early."""
        outer, self.left_early = self.left_early, None
        passed, failed, output = self.walk(body, state, stdin)
        left, self.left_early = self.left_early, merge(outer, self.left_early)  # a `return` leaves the loop too
        return Outcome(merge(passed, left), merge(failed, left), output)
