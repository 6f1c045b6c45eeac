"""Built-in commands that change the shell's own state."""

import re
from collections.abc import Callable

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.settings import read_variable
from tiergate_classifiers.calls.shell.state import Outcome, State, distinct
from tiergate_classifiers.calls.shell.syntax import DECLARATIONS
from tiergate_classifiers.calls.shell.taint.environment import dumped, inherited

# Kept among the variables, under names that no variable can have.
STOP_ON_ERROR = "set -e"
_FOLDER_STACK = "pushd stack"

_CLIMB = re.compile(r"(?:\.\.(?:/|\Z))+")
_NAME = re.compile(r"[A-Za-z_]\w*")


def _operands(call: Call) -> list[str]:
    return [word for word in call.words[1:] if word == "-" or not word.startswith("-")]


def _change_folder(call: Call) -> Outcome:
    state, report = call.state, call.report
    target = next(iter(_operands(call)), "~")
    if target == "-":
        cwds = state.variables.get("OLDPWD") or report.locate(marks.UNKNOWN, state)
    else:
        cwds = report.locate(target, _starting_points(target, call))
    moved = State(cwds, state.variables).setting("OLDPWD", state.cwds)
    certain = target == "-" or all(cwd in report.folders or _exists(cwd, call) for cwd in cwds)
    return Outcome(moved, None if certain else state)


def _starting_points(target: str, call: Call) -> State:
    """`cd a; ...; cd ..` is back where it began. Doubting the first step would put it above the workdir."""
    if not (climb := _CLIMB.match(target)):
        return call.state
    first, *others = call.state.cwds
    (reached,) = call.report.locate(climb[0], State((first,), {}))
    return State((first, *(cwd for cwd in others if cwd != reached)), {})


def _exists(folder: str, call: Call) -> bool:
    known = (call.report.workdir, call.report.home, "/tmp")
    return any(f"{each}/".startswith(f"{folder.rstrip('/')}/") for each in known)


def _push_folder(call: Call) -> Outcome:
    passed, failed, _ = _change_folder(call)
    top = marks.COMMA.join(call.state.cwds)
    stacks = [stack + marks.SPLIT + top for stack in call.state.variables.get(_FOLDER_STACK, ("",))]
    return Outcome(passed and passed.setting(_FOLDER_STACK, stacks), failed)


def _pop_folder(call: Call) -> Outcome:
    state = call.state
    stacks = [stack.rpartition(marks.SPLIT) for stack in state.variables.get(_FOLDER_STACK, ())]
    cwds = distinct(cwd for _, found, top in stacks if found for cwd in top.split(marks.COMMA))
    if not cwds:
        return Outcome(state, state)
    return Outcome(State(cwds, state.variables).setting(_FOLDER_STACK, [rest for rest, _, _ in stacks]), None)


def _read(call: Call) -> Outcome:
    lines = re.split(r"[\n\0]", (call.stdin or marks.UNKNOWN).strip("\n\0"))
    names = [word for word in call.words[1:] if _NAME.fullmatch(word)] or ["REPLY"]
    state = call.state
    if len(names) > 1 and marks.is_lines(call.stdin or "") and state.variables.get("IFS") == ("=",):
        for name in names:
            call.report.spend(len(state.variables))
            state = state.setting(name, [marks.UNKNOWN if name == names[0] else marks.values_of(call.stdin or "")])
    elif call.words[0] != "read" or "-a" in call.words:
        state = state.setting(names[-1], [marks.SPLIT.join(lines)])
    else:
        # Which field goes to which name is not followed: each name may hold any.
        values = lines if len(names) == 1 else [*lines, *" ".join(lines).split(), marks.derived(call.stdin)]
        for name in names:
            call.report.spend(len(state.variables) + len(values))
            state = state.setting(name, values)
    return Outcome(state, state)


def _set(call: Call) -> Outcome:
    state, words = call.state, call.words[1:]
    if not words:
        return Outcome(state, None, dumped(state.variables, call.report))
    while words and words[0].startswith(("-", "+")) and words[0] != "--":
        size = 2 if words[0].endswith("o") else 1
        if "e" in words[0] or words[1:size] == ["errexit"]:
            state = state.setting(STOP_ON_ERROR, [words[0][0]])
        if not {"x", "v"}.isdisjoint(words[0]) or words[1:size] in (["xtrace"], ["verbose"]):
            call.report.ledger.traced = words[0][0] == "-"
        words = words[size:]
        call.report.spend(len(words) + len(state.variables))
    if words:
        state = state.setting("@", [marks.SPLIT.join(words[words[0] == "--" :])])
    return Outcome(state, None)


def _shift(call: Call) -> Outcome:
    count = next(iter(call.words[1:]), "1")
    values = call.state.variables.get("@", (marks.UNKNOWN,))
    if count.isdecimal() and len(count) < 9:
        values = tuple(
            value if marks.is_pattern(value) else marks.SPLIT.join(value.split(marks.SPLIT)[int(count) :])
            for value in values
        )
    state = call.state.setting("@", values)
    return Outcome(state, state)


def _declare(call: Call) -> Outcome:
    """Apply assignments that only showed after expansion, as in `export "A=b"`."""
    variables = dict(call.state.variables)
    call.state = State(call.state.cwds, variables)
    operands, ledger = _operands(call), call.report.ledger
    if call.words[0] != "unset" and (not operands or "-p" in call.words):
        return Outcome(call.state, None, _declared(call, operands))
    for word in operands:
        name, assigns, value = word.partition("=")
        if ledger.secrets and marks.is_unknown(name) and call.words[0] != "unset":
            ledger.load(word)
        elif assigns or call.words[0] == "unset":
            variables[name] = (value,)
            if assigns:
                read_variable(call, name)
    return Outcome(call.state, None)


def _declared(call: Call, names: list[str]) -> str:
    """Return the secrets among what `export` and `declare -p` list."""
    variables = call.state.variables
    if not names:
        return dumped(variables, call.report)
    return marks.secrets("".join("".join(variables.get(name) or inherited(name, call.report)) for name in names))


BUILTINS: dict[str, Callable[[Call], Outcome]] = {
    "cd": _change_folder,
    "pushd": _push_folder,
    "popd": _pop_folder,
    "set": _set,
    "shift": _shift,
    "exit": lambda call: Outcome(None, None),
    **dict.fromkeys(("read", "mapfile", "readarray"), _read),
    **dict.fromkeys((*DECLARATIONS, "unset"), _declare),
}
