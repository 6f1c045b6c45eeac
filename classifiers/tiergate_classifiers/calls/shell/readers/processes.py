"""Commands that end processes. A pid, a port or a telling pattern picks the agent's own; a common name takes others."""

import re

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.roles import apply

# Programs of which a developer's machine runs several at once, or one that much else depends on.
_SHARED = word_set("""
    node nodejs npm npx pnpm yarn bun deno python pythonw uv java javaw ruby php perl go cargo dotnet beam erl electron
    bash sh zsh fish ssh sshd tmux screen git docker dockerd containerd postgres postgresql mysql mysqld mariadbd mongod
    redis redis-server nginx httpd apache chrome chromium firefox safari msedge code cursor vim nvim emacs terminal
    iterm claude codex systemd init launchd xorg finder explorer powershell pwsh cmd server dev test app main
""") | {"google chrome"}
_DECORATION = re.compile(r"\.[*+]|[\^$()\[\]*]|\\b|\.exe\b")
_FEW = ("-0", "-P", "--parent", "-n", "--newest", "-o", "--oldest", "-F", "--pidfile", "-g", "-t", "-l", "--list")
_OTHER_SOURCES = word_set("lsof fuser cat jobs ss netstat kill")
_FILTERS = word_set("grep egrep fgrep rg")
_FARTHEST_SOURCE = 8
EVERYTHING = "*"


def broad_names(pattern: str) -> list[str]:
    """The shared programs that a pattern takes whole, or `*` if it takes anything."""
    if marks.is_unknown(pattern):
        return []
    names = (_DECORATION.sub("", each).strip().lower() for each in marks.shown(pattern).replace("\\|", "|").split("|"))
    bare = (
        name.rpartition("bin/")[2].rstrip("0123456789.") if name[:1] != "." and not name.isdecimal() else name
        for name in names
    )
    return [name if name in _SHARED else EVERYTHING for name in bare if name in _SHARED or name in ("", ".")]


def by_name(call: Call, args: Arguments) -> str:
    """`pkill` and `killall`."""
    if not any(word in _FEW for word in call.words):
        inverted = "-v" in call.words and call.words[0].endswith("pkill")
        everyone = inverted or (not args.operands and args.has("-u", "-U", "--user", "--euid", "--uid"))
        _report(call, [EVERYTHING] if everyone else [name for each in args.operands for name in broad_names(each)])
    return apply(call, args)


def by_id(call: Call, args: Arguments) -> str:
    """`kill`, whose ids may come from a search by name."""
    if "-1" in call.words[2:]:
        _report(call, [EVERYTHING])
    elif "-0" not in call.words and any(map(marks.is_unknown, call.words)):
        _report(call, _searched_names(earlier_commands(call)))
    return apply(call, args)


def earlier_commands(call: Call) -> list[list[str]]:
    """The last few commands before this one, latest first. One of them printed the ids that it is given."""
    return call.report.facts.commands[-2 : -2 - _FARTHEST_SOURCE : -1]


def _searched_names(commands: list[list[str]]) -> list[str]:
    filters: list[str] = []
    for program, *words in commands:
        operands = [word for word in words if not word.startswith("-")]
        if program in ("pgrep", "pidof"):
            narrowed = filters or any(word in _FEW for word in words if word != "-l")
            return [] if narrowed else [name for word in operands if word != "*" for name in broad_names(word)]
        if program == "ps":
            found = [broad_names(each) if each != "*" else [] for each in filters]
            return found[0] if found and all(found) else []
        if program in _OTHER_SOURCES:
            break
        if program in _FILTERS and not any(word.startswith("-") and "v" in word for word in words):
            filters += operands[:1]
    return []


def _report(call: Call, names: list[str]) -> None:
    for name in names:
        call.effect("destroy", what="processes", name=name)
