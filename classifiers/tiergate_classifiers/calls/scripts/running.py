"""Finds what is known of the script or the tasks that a call starts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, get_args

from tiergate_classifiers.calls.scripts.adoption import adopt
from tiergate_classifiers.calls.scripts.blanks import Filling
from tiergate_classifiers.calls.scripts.draft import Draft
from tiergate_classifiers.calls.scripts.kinds import LONGEST_SCRIPT, Kind, kind_of, language_of
from tiergate_classifiers.calls.scripts.names import Act, is_mild, script_act, task_act
from tiergate_classifiers.calls.scripts.notes import Notebook, key_of
from tiergate_classifiers.calls.scripts.summary import (
    ALWAYS,
    BARE,
    OTHERWISE,
    SOME_TASK,
    SOURCED,
    WITH_ARGUMENTS,
    Part,
    Summary,
    from_note,
)
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.state import State
from tiergate_classifiers.calls.shell.syntax import UnreadableError

if TYPE_CHECKING:
    from tiergate_classifiers.calls.scripts.drafting import Drafter

_COST_OF_A_SCRIPT = 2_000  # from the command line's allowance, which so bounds how many are followed
_ALLOWED_PER_CHARACTER = 40
_RUNNING = "running scripts"  # kept among the variables, under a name that no variable can have
_MOST_INCLUDES = 16
_UNREAD = ("unreadable", "unknown_program")
_NAMED_SETTINGS = ("DRY_RUN", "DRYRUN", "DRY", "ENV", "ENVIRONMENT", "STAGE", "APP_ENV", "NODE_ENV", "RAILS_ENV")


@dataclass(frozen=True, slots=True)
class Tasks:
    """What a task runner is asked to run."""

    kind: Kind
    files: Sequence[str]  # it reads the first that exists
    names: Sequence[str]  # none for the first in the file
    arguments: Sequence[str] = ()
    overrides: Mapping[str, str] = field(default_factory=dict)
    by_name: bool = True  # false for words that may be no tasks at all


def is_put_off(call: Call) -> bool:
    """A script that another one starts is looked up only when that one is run, as it may change until then."""
    if not isinstance(call.report, Draft):
        return False
    if not call.remote:  # there it is a deploy, whatever it is called
        call.report.put_off(call)
    return True


def run_script(call: Call, word: str, language: str, arguments: Sequence[str], has_text: bool) -> None:
    """`has_text` says that the command line wrote the file, and that the caller reads that text."""
    whole, language = False, "powershell" if word.endswith(".ps1") else language
    if has_text and (text := call.content(word)) and script_act(word, arguments):
        from tiergate_classifiers.calls.scripts.drafting import Given

        whole = _drafter(call, text).part(_kind(text, language), [marks.cleaned(text)], Given.by(call, arguments)).whole
    for path in () if call.remote else call.report.locate(word, call.state):
        if (inner := _within(call, path, *arguments)) is None:
            return
        supplied = call.report.facts.scripts.get(path)
        summary = _noted(call, path, has_text or supplied is not None)
        if supplied is not None and len(supplied) <= LONGEST_SCRIPT:
            summary.add(_supplied_script(call, path, supplied, language, arguments))
        first = next(iter(arguments), "")
        way = BARE if not arguments else first if first in summary.parts else OTHERWISE
        # An argument that cannot be worked out may select any case.
        ways = list(summary.parts) if marks.is_pattern(first) else [ALWAYS, way]
        ways += [SOURCED] * (call.words[0] in ("source", "."))
        parts = [summary.parts[each] for each in ways if each in summary.parts]
        _adopt_all(inner, parts, summary, path, arguments)
        whole = all(part.whole for part in parts) if parts else whole
    if not whole:
        _act(call, script_act(word, [*arguments, *_named_settings(call)]), word)


def run_tasks(call: Call, tasks: Tasks) -> bool:
    """Returns whether the file of tasks is known, and has one of these."""
    whole: set[str] = set()
    named = dict.fromkeys(tasks.names)
    found = False
    for cwd in () if call.remote else call.state.cwds:
        asked = (*tasks.files, *tasks.names, *tasks.arguments, *map("=".join, tasks.overrides.items()))
        if (here := _within(replace(call, state=State((cwd,), call.state.variables)), *asked)) is None:
            return True
        path, summary = _task_summary(here, tasks)
        if summary.parts:
            found |= any(name in summary.parts for name in tasks.names)
            _run_known_tasks(here, tasks, path, summary, named, whole)
    for name in named if tasks.by_name else ():
        if name not in whole:
            name_task(call, name, [*tasks.arguments, *(f"{key}={to}" for key, to in tasks.overrides.items())])
    return found


def name_task(call: Call, name: str, arguments: Sequence[str]) -> None:
    if "/" not in name:
        _act(call, task_act(name, [*arguments[:16], *_named_settings(call)]), name)


def known_statements(call: Call, word: str) -> str:
    """The SQL of a file that an earlier call wrote, or that the caller supplies."""
    found = []
    for path in call.report.locate(word, call.state):
        supplied = call.report.facts.scripts.get(path)
        summary = _noted(call, path, supplied is not None)
        if supplied is not None:
            summary.add(_drafter(call, supplied).summary("sql", marks.unmarked(supplied)))
        _adopt_all(call, summary.parts.values(), summary, path, ())
        found += [statement for part in summary.parts.values() for statement in part.statements]
    return ";\n".join(found)


def _within(call: Call, *started: str) -> Call | None:
    """The call as the commands of what it starts see it. None if it is one of those itself, and so adds nothing."""
    key = "\0".join((*call.state.cwds, *started))
    running = call.state.variables.get(_RUNNING, ())
    call.report.spend(len(key) + len(running) + len(call.state.variables))
    return None if key in running else replace(call, state=call.state.setting(_RUNNING, (*running, key)))


def _act(call: Call, act: Act | None, name: str) -> None:
    if act == "drop" and not call.remote:
        call.effect("drop", local="true", what="database", name=marks.shown(name))
    elif act:
        call.effect("deploy" if act == "drop" else act)


def _named_settings(call: Call) -> list[str]:
    variables = call.state.variables
    return [f"{name}={variables[name][0]}" for name in _NAMED_SETTINGS if len(variables.get(name, ())) == 1]


def _noted(call: Call, path: str, has_text: bool) -> Summary:
    """What the run's notes say. A whole text replaces them, unless this very call has changed the file since."""
    report = call.report
    facts = report.facts
    if not facts.edits and not facts.transfers:
        note = "" if has_text else facts.memory.recall(key_of(path))
        report.spend(len(note) // 8)
        return from_note(note)
    report.spend(4 * (len(facts.edits) + len(facts.transfers)))
    notebook = Notebook(facts, report.workdir, report.home)
    if has_text and not notebook.is_revised(path) and (path in report.files or not notebook.is_changed(path)):
        return Summary()
    note = notebook.note(path)
    report.spend(notebook.spent // 4 + len(note) // 8)
    return from_note(note)


def _drafter(call: Call, text: str) -> "Drafter":
    # Imported here: it needs the shell reader, which needs this module.
    from tiergate_classifiers.calls.scripts.drafting import Drafter

    if call.report.is_new(("script", text)):
        call.report.spend(-_ALLOWED_PER_CHARACTER * len(text))  # it is input, like the command line
    call.report.spend(_COST_OF_A_SCRIPT + len(text))
    return Drafter(call.report.workdir, call.report.home, len(text))


def _supplied_script(call: Call, path: str, text: str, language: str, arguments: Sequence[str]) -> Summary:
    from tiergate_classifiers.calls.scripts.drafting import Given

    kind = _kind(text, language)
    drafter = _drafter(call, text)
    given = Given.by(call, arguments)
    part = drafter.part(kind, [marks.unmarked(text)], given, functions=call.words[0] in ("source", "."))
    call.report.spend(drafter.spent // 8)
    _forgive(call, path, part)
    return Summary({ALWAYS: part})


def _kind(text: str, language: str) -> Kind:
    """A language that is not known is searched by the loose grammar, as Ruby is."""
    return next((kind for kind in get_args(Kind) if kind == language), "ruby") if language else language_of(text)


def _forgive(call: Call, path: str, part: Part) -> None:
    """A project's own script that cannot be followed is no worse than one that is not seen: its name counts."""
    vague = [later for later in part.later if any(map(marks.is_unknown, later.words[:2]))]
    if vague or any(effect.kind in _UNREAD for effect in part.effects):
        part.whole = False
        if not call.report.facts.memory.recall(key_of(path)):
            part.effects = [effect for effect in part.effects if effect.kind not in _UNREAD]
            for later in vague:
                later.loose = True


def _task_summary(call: Call, tasks: Tasks) -> tuple[str, Summary]:
    for word in tasks.files:
        (path,) = call.report.locate(word, call.state)
        summary = _task_file(call, path, tasks)
        if summary is None:
            continue
        pending, seen = list(summary.includes), {path}
        while pending and len(seen) <= _MOST_INCLUDES:
            (included,) = call.report.locate(pending.pop(), call.state)
            if included not in seen and kind_of(included) == "make":
                seen.add(included)
                more = _task_file(call, included, replace(tasks, names=list(_reached(summary, tasks.names))))
                summary.add(more or Summary())
                pending += more.includes if more else ()
        return path, summary
    return "", Summary()


def _task_file(call: Call, path: str, tasks: Tasks) -> Summary | None:
    report = call.report
    text = report.files.get(path, report.facts.scripts.get(path))
    summary = _noted(call, path, text is not None)
    if text is None or len(text) > LONGEST_SCRIPT:
        return summary if summary.parts or summary.includes else None
    from tiergate_classifiers.calls.scripts.drafting import Given

    drafter = _drafter(call, text)
    try:
        source = marks.cleaned(text) if path in report.files else marks.unmarked(text)
        file = drafter.task_file(tasks.kind, source, {name: marks.cleaned(to) for name, to in tasks.overrides.items()})
    except UnreadableError:
        if path in report.files:
            raise
        return summary
    outline = Summary({name: Part(needs=task.needs) for name, task in file.tasks.items()}, {}, file.first_task)
    read = Summary({}, {}, file.first_task, file.includes)
    for name in (ALWAYS, *_reached(outline, _with_hooks(tasks))):
        if task := file.tasks.get(name):
            given = Given.by(call, tasks.arguments if name in tasks.names else ())
            read.parts[name] = drafter.task(tasks.kind, task, given)
            if path not in report.files:
                _forgive(call, path, read.parts[name])
    report.spend(drafter.spent // 8)
    summary.add(read)
    return summary


def _with_hooks(tasks: Tasks) -> Sequence[str]:
    return [when + name for name in tasks.names for when in ("pre", "", "post")] if tasks.kind == "npm" else tasks.names


def _reached(summary: Summary, names: Sequence[str]) -> dict[str, None]:
    """The tasks that run for these: themselves, what they need, and the pattern rules that fit."""
    patterns = [name for name in summary.parts if name.count("%") == 1][:64]
    globs = [name for name in names if "*" in name][:8]
    pending = [
        *(names or [summary.first_task]),
        *(one for one in summary.parts for each in globs if fnmatchcase(one, each)),
    ]
    reached: dict[str, None] = {}
    while pending:
        if (name := pending.pop()) in reached:
            continue
        reached[name] = None
        pending += summary.parts[name].needs if name in summary.parts else ()
        pending += [each for each in patterns if name.startswith(each.partition("%")[0]) and _ends_as(name, each)]
    return reached


def _ends_as(name: str, pattern: str) -> bool:
    return name.endswith(pattern.partition("%")[2])


def _run_known_tasks(
    call: Call, tasks: Tasks, path: str, summary: Summary, named: dict[str, None], whole: set[str]
) -> None:
    reached = _reached(summary, _with_hooks(tasks))
    keys = [ALWAYS, *reached, *(name + WITH_ARGUMENTS for name in tasks.names if tasks.arguments)]
    keys += [SOME_TASK] * (not tasks.names or not all(map(is_mild, tasks.names)))
    _adopt_all(
        call, [summary.parts[key] for key in keys if key in summary.parts], summary, path, tasks.arguments, tasks
    )
    parts = summary.parts
    if tasks.kind != "npm":
        named.update((name, None) for name in reached if "." not in name)
    # A note does not follow every variable that the command line may override.
    sure = not tasks.overrides or path in call.report.facts.scripts or path in call.report.files
    if sure and all(parts[name].whole for name in reached if name in parts):
        whole.update(name for name in reached if name in parts)


def _adopt_all(
    call: Call, parts: Iterable[Part], summary: Summary, path: str, arguments: Sequence[str], tasks: Tasks | None = None
) -> None:
    variables = call.state.variables
    settings = {name: variables.get(name, ("",))[-1] or default for name, default in summary.settings.items()}
    settings |= tasks.overrides if tasks else {}
    # A package's scripts run in its folder, wherever they are started.
    cwds = [path.rpartition("/")[0] or "/"] if tasks and tasks.kind != "make" else call.state.cwds
    for part in parts:
        for cwd in cwds:
            adopt(call, part, Filling(cwd, path, call.report.home, arguments, settings))
