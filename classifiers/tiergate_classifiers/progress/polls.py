"""Calls that rightly give the same answer many times: they wait for something, or look whether it has happened."""

from collections.abc import Mapping, Sequence

from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.calls.names import unprefixed, word_set, words

OPEN_ENDED = 3600  # seconds, for a wait that names none

_WAITS = word_set("wait sleep await poll watch")
_JOBS = word_set("task bash shell command terminal process job agent background")
_STATES = word_set("""
    status statuses state progress health checks logs
    run runs job jobs build builds pipeline pipelines deployment deployments execution operation
""")
# One more press or turn of the wheel moves on, and says no more than the last one did. A page takes time to change.
_ON_SCREEN = word_set("click press scroll swipe hover keypress snapshot screenshot")
_OPERATION_KEYS = ("action", "method")
# Each program's first words, where they ask how a job elsewhere is doing.
_CHECKS = {
    "gh": ("run view", "run list", "pr checks", "pr status", "pr view"),
    "glab": ("ci status", "ci view", "ci list", "ci get", "mr view"),
    "docker": ("ps", "logs", "compose ps", "compose logs"),
    "kubectl": ("get", "logs", "rollout status"),
    "systemctl": ("status", "is-active"),
    "tmux": ("capture-pane",),
    "squeue": ("",),
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def tool_waits(tool: str, arguments: Mapping[str, object]) -> bool:
    """Whether the tool blocks until something happens, or collects what a background job has printed."""
    name = _name(tool, arguments)
    if "stdin" in name:
        return not any(isinstance(value, str) and value for key, value in arguments.items() if "id" not in words(key))
    return not _WAITS.isdisjoint(name) or ("output" in name and not _JOBS.isdisjoint(name))


def tool_polls(tool: str, arguments: Mapping[str, object], facts: Facts) -> bool:
    name = _name(tool, arguments)
    # As its first word, `run` or `build` is a verb.
    is_check = not _STATES.isdisjoint(name) and not unprefixed(tool).lower().startswith(("run", "build"))
    return not _ON_SCREEN.isdisjoint(name) or (is_check and not facts.effects)


def command_waits(command: Sequence[str]) -> float:
    """Seconds. A check on a job counts as a wait, since many exit with an error until the job is done."""
    if command[0] == "sleep":
        return sum(map(_seconds, command[1:]))
    # As in `kubectl wait` and `gh run watch`. The shell's own `wait` only joins the command's own jobs.
    waits = "wait" in command[1:3] or "watch" in command[1:3]
    return OPEN_ENDED if waits or " ".join(command[1:3]).startswith(_CHECKS.get(command[0], ())) else 0


def _name(tool: str, arguments: Mapping[str, object]) -> set[str]:
    """Some tools bundle several operations, and take the name of one as an argument."""
    operations = (value[:64] for key in _OPERATION_KEYS if isinstance(value := arguments.get(key), str))
    return {word for text in (unprefixed(tool), *operations) for word in words(text)}


def _seconds(word: str) -> float:
    number = word[:-1] if word[-1:] in _SECONDS else word
    return float(number) * _SECONDS.get(word[-1], 1) if number.replace(".", "", 1).isdecimal() else 0
