"""Follows PowerShell's statements and commands, without running anything."""

import re
from dataclasses import replace

from tree_sitter import Node

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.settings import read_variable
from tiergate_classifiers.calls.shell.state import State, distinct, merge
from tiergate_classifiers.calls.shell.windows import cmdlets, grammar, natives, places
from tiergate_classifiers.calls.shell.windows.expressions import Expressions, Value, elements, variable_name
from tiergate_classifiers.calls.shell.windows.parameters import Cmdlet, Word
from tiergate_classifiers.calls.shell.windows.words import words_of

_LOOPS = ("foreach_statement", "for_statement", "while_statement", "do_statement")
# Each may or may not be carried out.
_OPTIONAL = ("statement_block", "script_block_expression")


def read_powershell(source: str, call: Call) -> str:
    """Record what the script does, and return what it prints."""
    call.report.spend(40 + 10 * len(source))
    if marks.is_unknown(source.strip()[:1]):
        call.unknown_code(source)
    plain, tree = grammar.parse(source)
    if tree.has_error:
        call.report.effect("unreadable", f"a syntax error: {marks.shown(source)}")
    return _Script(replace(call), plain).read(tree)


class _Script(Expressions):
    def __init__(self, call: Call, source: str) -> None:
        super().__init__(call, source)
        self._functions: dict[str, Node] = {}
        self._called: set[str] = set()
        self._active: set[str] = set()
        self._piped: Value | None = None
        self._moved: State | None = None  # where the last command has led, if it changed folder and did not fail

    def read(self, tree: Node) -> str:
        output = self.value(tree)
        # The shell may live on and call these later.
        while waiting := self._functions.keys() - self._called:
            self._function(min(waiting), [marks.UNKNOWN])
        return "\n".join(elements(output))

    def statement(self, node: Node) -> Value | None:
        parts, kind = node.named_children, node.type
        if kind == "pipeline":
            return self._chain(parts)
        if kind in ("pipeline_chain", "command"):
            return self._pipe(parts if kind == "pipeline_chain" else [node])
        if kind == "assignment_expression":
            self._assign(parts[0], self.text(parts[1]).strip(), self.value(parts[-1]))
        elif kind == "function_statement":
            name = self.text(parts[0]).strip().lower()
            if name in self._functions:  # it is about to be replaced
                self._function(name, [marks.UNKNOWN])
            self._functions[name] = node
            self._called.discard(name)
        elif kind in _LOOPS:
            if kind == "foreach_statement":
                *_, each, source, body = parts
                self.set(self.text(each), distinct(elements(self.value(source))))
                parts = [body]
            return self.repeated(parts)
        elif kind in _OPTIONAL:
            before, output = self.call.state, self.joined(map(self.value, parts), marks.SPLIT)
            self.call.state = _either(before, self.call.state)
            return output
        else:
            return None
        return ("",)

    def repeated(self, parts: list[Node]) -> Value:
        for _ in range(2):  # the second round sees what the first has set
            before, output = self.call.state, self.joined(map(self.value, parts), marks.SPLIT)
            if self.call.state == before:
                break
        return output

    def _assign(self, target: Node, operator: str, value: Value) -> None:
        text = self.text(target).strip()
        names = re.findall(r"\$[\w:]+", text)
        if not re.fullmatch(r"(?:\[[\w.\[\]]++)?\s*+\$[\w:]+", text):  # an element, a member, or several variables
            self.value(target)
            for name in names if "," in text and "[" not in text else names[:1]:
                self.set(name, (*self.variable(name), *value, marks.UNKNOWN))
            return
        if operator != "=":
            old = self.variable(names[0])
            value = (*self.joined([old, value], marks.SPLIT), *self.joined([old, value]))
        self.set(names[0], value if operator in ("=", "+=") else (marks.UNKNOWN,))
        if (name := variable_name(names[0])).startswith("env:"):  # and as native programs see it
            self.call.state = self.call.state.setting(name[4:].upper(), value)
            read_variable(self.call, name[4:].upper())
        elif ":" in name:
            self.call.effect("unknown_program")  # such as `$function:ls`

    def _chain(self, parts: list[Node]) -> Value:
        outputs, unmoved = [], []
        for part in parts:
            if part.type != "pipeline_chain_tail":
                self._moved = None
                outputs.append(self.value(part))
            elif self._moved and self.text(part).strip() == "&&":
                unmoved.append(self.call.state)
                self.call.state = self._moved
            elif unmoved and self.text(part).strip() == "||":
                self.call.state = self.call.state._replace(cwds=distinct(self.call.state.cwds + unmoved[0].cwds))
        for state in unmoved:
            self.call.state = self.call.state._replace(cwds=distinct(self.call.state.cwds + state.cwds))
        return self.joined(outputs, marks.SPLIT)

    def _pipe(self, stages: list[Node]) -> Value:
        piped: Value | None = None
        for stage in stages:
            if stage.type in ("command", "redirections"):
                piped = self._command(stage, piped)
            elif stage.type != "comment":
                piped = self.value(stage)
        return piped or ("",)

    def _command(self, node: Node, piped: Value | None) -> Value:
        outer = self.call.state.variables.get("_", ())
        if piped is not None:
            self.set("_", distinct(elements(piped)))
        words, redirects = words_of(node, self)
        if piped is not None:
            self.set("_", outer)
        self.call.detail = marks.shown(self.text(node).strip())
        outputs: list[str] = [] if words else list(piped or ())
        choices: list[list[Word]] = [[]]
        for word in words:
            self.call.report.spend(len(word) * len(choices) * (1 if len(word) == 1 else len(words) + 20))
            if len(word) == 1:
                for choice in choices:
                    choice += word
            else:
                choices = [[*choice, one] for choice in choices for one in word]
        for choice in filter(None, choices):
            outputs += self._run(choice, None if piped is None else elements(piped))
        for operator, target in redirects:
            for path in elements(target):
                text = "\n".join(elements(outputs)) + "\n"
                self.call.run(["tee", *["-a"] * (">>" in operator), places.path(path, self.call)], text)
        return ("",) if any(operator[0] in ">1*" for operator, _ in redirects) else distinct(outputs) or ("",)

    def _run(self, words: list[Word], piped: list[str] | None) -> list[str]:
        call, name = self.call, words[0].text.lower()
        if words[0].block:
            return [words[0].text]
        outputs = []
        if name in self._functions:
            outputs = self._function(
                name, [*elements(word.text for word in words[1:] if not word.named), *(piped or ())]
            )
            if not cmdlets.is_known(name) and not call.runner.entry(name):
                return outputs
        if cmdlets.is_cmdlet(words, call):
            cmdlet = Cmdlet(call, words, piped)
            outputs.append(marks.SPLIT.join(cmdlets.run(cmdlet)))
            self._moved = cmdlet.moved
            return outputs
        printed = natives.run(call, elements(word.text for word in words), None if piped is None else "\n".join(piped))
        return [*outputs, printed.strip("\n").replace("\n", marks.SPLIT)]

    def _function(self, name: str, arguments: list[str]) -> list[str]:
        """Which argument goes to which parameter is not followed: each may hold any."""
        self._called.add(name)
        if name in self._active:
            self.call.effect("unknown_program")
            return []
        self._active.add(name)
        before, detail, node = self.call.state, self.call.detail, self._functions[name]
        pending = [node]
        while pending:
            one = pending.pop()
            self.call.report.spend(4)
            if one.type != "script_parameter":
                pending += (each for each in one.named_children if each.type != "statement_list")
                continue
            usual = [each for part in one.named_children[-1:] if part.type != "variable" for each in self.value(part)]
            for variable in (part for part in one.named_children if part.type == "variable"):
                self.set(self.text(variable), (*arguments, *usual))
        for automatic in ("args", "input", "_"):
            self.set(automatic, (marks.SPLIT.join(arguments),))
        output = self.joined(map(self.value, node.named_children[1:]), marks.SPLIT)
        self._active.remove(name)
        self.call.state, self.call.detail = _either(before, self.call.state), detail
        return list(output)


def _either(before: State, after: State) -> State:
    """A variable that only a block has set keeps that value: otherwise it would be empty."""
    return merge(after, State(before.cwds, {**after.variables, **before.variables})) or after
