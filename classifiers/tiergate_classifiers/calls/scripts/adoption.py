"""Makes the facts of a script those of the call that runs it."""

from contextlib import nullcontext
from dataclasses import replace

from tiergate_classifiers.calls.protected import holds_no_secret
from tiergate_classifiers.calls.scripts.blanks import Filling
from tiergate_classifiers.calls.scripts.summary import (
    Part,
)
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.state import State
from tiergate_classifiers.calls.shell.taint.environment import dumped


def adopt(call: Call, part: Part, filling: Filling) -> None:
    report, facts = call.report, call.report.facts
    report.spend(100 + sum(len(each) for each in filling.arguments) * (1 + len(part.later)))
    for use in part.paths:
        path = filling.path(use.path)
        report.spend(20 + len(path))
        use = replace(use, path=marks.shown(path), glob=use.glob or marks.is_pattern(path))
        facts.paths.append(replace(use, safe=True) if holds_no_secret(use, facts.workdir) else use)
        if use.access == "delete" and marks.is_unknown(path):
            call.effect("unknown_target")
    for effect in part.effects:
        report.spend(20 + len(effect.detail))
        attributes = {
            name: marks.shown(filling.path(value) if _is_path(name, value) else filling.text(value))
            for name, value in effect.attributes.items()
        }
        report.effect(effect.kind, marks.shown(filling.text(effect.detail)), attributes)
    report.spend(20 * (len(part.hosts) + len(part.packages) + len(part.restricted) + len(part.secrets)))
    facts.hosts += [use for use in part.hosts if report.is_new(use)]
    facts.restricted += [work for work in part.restricted if report.is_new(work)]
    facts.secrets += [use for use in part.secrets if report.is_new(use)]
    if part.makes_folders:
        facts.commands.append(["mkdir"])
    if part.shows_environment:
        report.ledger.expose(dumped(call.state.variables, report))
    for package in part.packages:
        call.install(package)
    for later in part.later:
        report.spend(200 + len(call.state.variables))
        variables = {name: (filling.text(value),) for name, value in later.variables.items()}
        state = State((filling.path(later.cwd),), {**call.state.variables, **variables})
        stdin = later.stdin and filling.text(later.stdin)
        with report.search() if later.loose else nullcontext():
            report.ledger.expose(replace(call, state=state, stdin=stdin).run(filling.words(later.words)))


def _is_path(name: str, value: str) -> bool:
    return name in ("folder", "path") and value.startswith("/")
