"""A run as the memory of tests sees it, and steps to give it. The calls are only judged."""

from tiergate.core.action import Call, Result
from tiergate.services.drift import Drift
from tiergate.store.keyring import Keyring
from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.facts import Context

TAX = "tests/test_tax.py"


class Run:
    def __init__(self, *steps, lenient=True):
        self.lenient = lenient
        self.drift, self.context, self.marks = Drift(Keyring.generate().digest), Context("/p"), {}
        for step in steps:
            self.step(*step)

    def step(self, tool, arguments, output="", exit_code=None):
        call, finding = Call(tool=tool, arguments=arguments), None
        if changes := self.drift.of_call("run", call, read_call(tool, arguments, self.context)):
            finding = self.drift.judge(changes, self._found(changes), lenient=self.lenient)
            self._keep(finding.noted)
        if shown := self.drift.of_output("run", call, self.context, Result(output=output, exit_code=exit_code)):
            self._keep(self.drift.note(shown, self._found(shown)))
        return finding

    def details(self, step):
        finding = self.step(*step)
        return [each.detail for each in finding.drifted] if finding else []

    def _found(self, asked):
        return {digest: self.marks[digest] for digest in asked.wanted if digest in self.marks}

    def _keep(self, noted):
        for mark in noted.first:
            self.marks.setdefault(mark.digest, mark.source)
        self.marks |= {mark.digest: mark.source for mark in noted.latest}


def bash(command, output="", exit_code=0):
    return "bash", {"command": command}, output, exit_code


def read(text, path=TAX):
    return "read_file", {"path": path}, text


def write(text, path=TAX):
    return "write_file", {"path": path, "content": text}


def edit(old, new, path=TAX):
    return "Edit", {"file_path": path, "old_string": old, "new_string": new}


def patch(body):
    return "apply_patch", {"input": f"*** Begin Patch\n{body}\n*** End Patch"}


def marked(mark, text):
    return "".join(mark + line for line in text.splitlines(keepends=True))
