"""What a command's redirections read, write and feed to it."""

from dataclasses import dataclass, field

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.expansion import Expander
from tiergate_classifiers.calls.shell.syntax import Redirect
from tiergate_classifiers.calls.shell.taint.ledger import Secret
from tiergate_classifiers.calls.shell.taint.loaders import env_files


@dataclass(slots=True)
class Sinks:
    """The files that take a command's standard output, each with whether it is appended to."""

    files: list[tuple[str, bool]] = field(default_factory=list)
    escapes: bool = False  # it goes to another descriptor, past any pipe or substitution

    def drain(self, output: str, call: Call) -> str:
        """Store the output, and return what is left for a pipe."""
        if self.escapes:
            call.report.ledger.expose(output)
        for path, append in self.files:
            call.report.store(path, call.state, output, append)
        return "" if self.files else output


def open_redirects(redirects: list[Redirect], expander: Expander, call: Call) -> Sinks:
    """Record the files that are opened, and set the call's input."""
    sinks = Sinks()
    command = call.detail
    for redirect in redirects:
        operator = redirect.operator
        if operator.startswith("<<"):
            call.stdin = "\n".join(expander.texts(redirect.target))
            continue
        for target in expander.each([redirect.target]):
            if operator.endswith("&") and (target.rstrip("-").isdecimal() or target == "-"):
                sinks.escapes |= operator == ">&" and redirect.descriptor in ("", "1")
                continue
            call.detail = f"{command} {operator} {marks.shown(target)}".lstrip()
            call.report.spend(len(call.detail) // 16)
            if operator == "<" and redirect.descriptor in ("", "0") and (sources := env_files(call, target)):
                mark = call.report.ledger.mark(Secret("", tuple(sources)), lines=True)
                call.stdin = (call.content(target) or "") + mark
            elif operator.startswith("<"):
                call.use(target, "read")
                downloaded = target.startswith(("/dev/tcp/", "/dev/udp/"))
                content = marks.DOWNLOAD if downloaded else call.content(target)
                call.stdin = None if target == "/dev/null" else marks.FILE if content is None else content
            if ">" in operator:
                call.use(target, "write")
                if redirect.descriptor in ("", "1") and target != "/dev/stdout":
                    sinks.files.append((target, ">>" in operator))
    call.detail = command
    return sinks
