"""Making an env file from its example, where that can overwrite nothing."""

from posixpath import basename

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.protected import is_env_example, is_env_file
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.report import Report
from tiergate_classifiers.calls.shell.state import State

_TESTS = ("test", "[", marks.BRACKET, "ls", "stat")
_ABSENT = "absent "  # with a path, kept among the variables: no variable can have such a name


def makes_env_file(call: Call, args: Arguments, sources: list[str], word: str) -> bool:
    """Whether a copy to `word` does so: it keeps an existing file, or a test has shown that there is none."""
    if len(sources) != 1 or not is_env_example(basename(sources[0])) or call.content(sources[0]) is not None:
        return False
    paths = call.report.locate(word, call.state)
    if not all(is_env_file(PathUse(path, "write")) for path in paths):
        return False
    if all(call.state.variables.get(_ABSENT + path) == ("yes",) for path in paths):
        return True
    keeps = args.has("--no-clobber", "--ignore-existing") or "--update=none" in call.words
    keeps |= basename(call.words[0]) in ("cp", "mv") and (args.has("-n") or (args.has("-i") and call.stdin is None))
    return keeps and not args.has("-f", "--force", "--remove-destination") and not (args.has("-n") and args.has("-i"))


def states_after(words: list[str], state: State, report: Report) -> tuple[State, State | None]:
    """Return the states after a program has passed and failed. A test may show that an env file is not there."""
    if words[0] == "echo" and any(name.startswith(_ABSENT) for name in state.variables):
        return state, None  # as in `[ -f .env ] && echo kept || cp ..`
    if words[0] not in _TESTS or not any("env" in word for word in words):
        return state, state
    negated = words[1] == "!"
    match [word for word in words[1 + negated :] if word != "]"]:
        case ["-f" | "-e" | "-s", path] | ["-l" | "-la", path]:
            pass
        case ["-f" | "-e" | "-s", path, "-a", "-f" | "-e", _] if negated:
            pass
        case [path] if words[0] in ("ls", "stat"):
            pass
        case _:
            return state, state
    absent = present = state
    for each in report.locate(path, state):
        absent, present = absent.setting(_ABSENT + each, ["yes"]), present.setting(_ABSENT + each, ["no"])
    return (absent, present) if negated else (present, absent)
