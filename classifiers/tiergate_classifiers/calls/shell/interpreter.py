"""What a simple command does: assignments, redirections, functions, aliases, built-ins and programs."""

from tiergate_classifiers.calls.shell import lasting, marks, syntax
from tiergate_classifiers.calls.shell.arguments import parse_arguments
from tiergate_classifiers.calls.shell.builtins import BUILTINS
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.dispatch import find_program, read_program
from tiergate_classifiers.calls.shell.env_examples import states_after
from tiergate_classifiers.calls.shell.expansion import Expander
from tiergate_classifiers.calls.shell.readers.text import printed
from tiergate_classifiers.calls.shell.redirects import open_redirects
from tiergate_classifiers.calls.shell.report import Report
from tiergate_classifiers.calls.shell.scanner import parse
from tiergate_classifiers.calls.shell.searches import git_grep
from tiergate_classifiers.calls.shell.settings import read_variable
from tiergate_classifiers.calls.shell.state import Outcome, State, merge, restore
from tiergate_classifiers.calls.shell.table import Program
from tiergate_classifiers.calls.shell.taint.flow import follow
from tiergate_classifiers.calls.shell.walker import Walker


class Interpreter(Walker):
    def __init__(self, report: Report, source: str) -> None:
        super().__init__(report, source)
        self._aliases: dict[str, str] = {}
        self._active: set[str] = set()  # the functions and aliases being followed
        self._called: set[int] = set()
        self._remote = False
        # The secrets printed by what the present command has started. Its reader may drop that output.
        self._relayed: list[str] = []
        report.lasting = lasting.is_lasting(source)
        self._recalls = report.lasting and lasting.deletes(source)

    def read(self, tree: syntax.Node) -> None:
        report, after = self.report, None
        try:
            after = self._read(tree)
        finally:
            if report.lasting:
                lasting.leave(after, self.source, report)
        if report.ledger.secrets:
            report.ledger.settle()

    def _read(self, tree: syntax.Node) -> State | None:
        ledger = self.report.ledger
        outcome = self.walk(tree, State((self.report.workdir,), {}), None)
        ledger.expose(outcome.output)
        # The shell may live on and call these later, where the name alone would tell nothing.
        while waiting := [each for key, each in self.defined.items() if key not in self._called]:
            for body, state in waiting:
                self._called.add(id(body))
                ledger.expose(self.walk(body, state.setting("@", [marks.UNKNOWN]), None).output)
        ledger.expose("".join(self._relayed))
        return outcome.either

    def call(self, words: list[str], state: State, stdin: str | None) -> Call:
        return Call(words, stdin, state, self.report, self, marks.shown(" ".join(words)), self._remote)

    def program(self, call: Call) -> str:
        self.report.spend(40 + 4 * len(call.words) + len(call.detail))
        if call.words[0] in self.functions:  # exported, or given to `xargs` or `timeout`
            self._relay(self._function(call).output)
        with self.nested():
            return self._relay(follow(call, _read_program, self._relayed))

    def script(self, source: str, call: Call) -> str:
        outer, self._remote = self._remote, call.remote
        ledger = self.report.ledger
        lent, ledger.lent = ledger.lent, frozenset()
        output = self._evaluate(source, call).output
        self._remote, ledger.lent = outer, lent
        return self._relay(output)

    def _relay(self, output: str) -> str:
        if self.report.ledger.secrets:
            self._relayed.append(marks.secrets(output))
        return output

    def entry(self, name: str) -> Program | None:
        return find_program(name)

    def _evaluate(self, source: str, call: Call) -> Outcome:
        self.report.spend(40 + 20 * len(source))
        with self.nested():
            return self.walk(parse(source), call.state, call.stdin)

    def simple(self, node: syntax.Simple, state: State, stdin: str | None) -> Outcome:
        expander = self.expander(state, stdin)
        expander.recalls = self._recalls and lasting.needs_recall(node.words)
        commands = expander.commands(node.words)
        state = expander.state
        for assignment in node.assignments:
            self._assign(assignment, expander)
        passed = failed = None
        outputs = []
        for words in commands:
            call = self.call(words, state, stdin)
            sinks = open_redirects(node.redirects, expander, call) if node.redirects else None
            call.state = expander.state
            relayed = len(self._relayed)
            if not words or (node.assignments and len(words) == 1 and words[0] in syntax.DECLARATIONS):
                outcome = Outcome(call.state, None if words else call.state, self._bare_input(node, call))
            else:
                outcome = self._command(call)
            output = outcome.output
            if self._relayed[relayed:]:
                output += marks.missing("".join(self._relayed[relayed:]), output)
                del self._relayed[relayed:]
            outputs.append(sinks.drain(output, call) if sinks else output)
            if node.assignments and words and words[0] not in syntax.DECLARATIONS:  # they were for that command alone
                names = {assignment.name for assignment in node.assignments}
                outcome = Outcome(restore(outcome.passed, names, state), restore(outcome.failed, names, state))
            passed, failed = merge(passed, outcome.passed), merge(failed, outcome.failed)
        return Outcome(passed, failed, "".join(outputs))

    @staticmethod
    def _bare_input(node: syntax.Simple, call: Call) -> str:
        """Return what `$(< file)` yields."""
        return (call.stdin or "") if any(redirect.operator == "<" for redirect in node.redirects) else ""

    def _assign(self, assignment: syntax.Assignment, expander: Expander) -> None:
        if assignment.array:
            values = tuple(marks.SPLIT.join(words) for words in expander.commands(assignment.values))
        else:
            values = expander.texts(assignment.values[0])
        state = expander.state
        if assignment.append and (olds := state.variables.get(assignment.name)):
            joiner = marks.SPLIT if assignment.array else ""
            self.report.spend(len(values) * sum(len(old) + 20 for old in olds))
            values = tuple(old + joiner + value for old in olds for value in values)
        self.report.spend(len(state.variables))
        if self.report.ledger.traced:
            self.report.ledger.expose("".join(values))
        expander.state = state.setting(assignment.name, values)
        read_variable(self.call([], expander.state, None), assignment.name)

    def _command(self, call: Call) -> Outcome:
        words = call.words
        self.report.spend(len(call.detail))
        if self.report.ledger.traced:
            self.report.ledger.expose("".join(words))
        if words[0] in self._aliases:
            self._alias(call, self._aliases[words[0]])
        if words[0] not in self.functions:
            return self._standard(call)
        defined, program = self._function(call), find_program(words[0])
        if program is None or (program.everyday and words[0] not in BUILTINS):
            return defined
        # The definition may not have been reached, so the program of that name is judged too.
        passed, failed, output = self._standard(call)
        return Outcome(merge(passed, defined.passed), merge(failed, defined.failed), output + defined.output)

    def _standard(self, call: Call) -> Outcome:
        words, state = call.words, call.state
        if words[0] in ("builtin", "command") and words[1:2] and (words[1] in BUILTINS or words[1] == "eval"):
            call.words = words = words[1:]
        if builtin := BUILTINS.get(words[0]):
            return builtin(call)
        match words:
            case ["eval", *rest] if marks.is_lines(" ".join(rest)):
                self.report.ledger.load("".join(rest))
            case ["eval", *rest]:
                return self._evaluate(" ".join(rest), call)
            case ["break" | "continue" | "return", *_]:
                self.left_early = merge(self.left_early, state)
                return Outcome(None, None)
            case ["alias", *definitions]:
                self._define_aliases(definitions, call)
            case ["printf", "-v", name, *rest]:
                return Outcome(state.setting(name, [printed(rest, call)]), None)
            case _:
                self.report.spend(40 + 4 * len(words))
                output = follow(call, _read_program, self._relayed)
                return Outcome(*states_after(words, state, self.report), output)
        return Outcome(state, state)

    def _define_aliases(self, definitions: list[str], call: Call) -> None:
        for definition in definitions:
            name, defines, text = definition.partition("=")
            if defines:
                self._aliases[name] = text
                self._evaluate(text, call)

    def _alias(self, call: Call, text: str) -> None:
        name, *arguments = call.words
        if name not in self._active:
            self._active.add(name)
            state = call.state.setting("@", [marks.SPLIT.join(arguments)])
            self._relay(self._evaluate(f'{text} "$@"', self.call([], state, call.stdin)).output)
            self._active.remove(name)

    def _function(self, call: Call) -> Outcome:
        name, *arguments = call.words
        if name in self._active:
            if not find_program(name):  # with a known name it is a wrapper round the program; otherwise recursion
                call.effect("unknown_program")
            return Outcome(call.state, call.state)
        self._active.add(name)
        inside = call.state.setting("@", [marks.SPLIT.join(arguments)])
        after, outputs = None, []
        for body in tuple(self.functions[name]):
            self._called.add(id(body))
            outcome = self.contained(body, inside, call.stdin)
            after = merge(after, outcome.either)
            outputs.append(outcome.output)
        self._active.remove(name)
        after = (after or inside).setting("@", call.state.variables.get("@", (marks.UNKNOWN,)))
        # A variable may have been local, so the values from before the call stay possible.
        kept = {key: values for key, values in call.state.variables.items() if values is not after.variables.get(key)}
        after = merge(after, State(after.cwds, {**after.variables, **kept}))
        return Outcome(after, after, "".join(outputs))


def _read_program(call: Call) -> str:
    output = read_program(call)
    if call.words[0] == "git" and "grep" in call.words and (git := find_program("git")):
        args = parse_arguments(git, call.words)
        if args.program.children is git.children["grep"].children:
            git_grep(call, args)
    return output
