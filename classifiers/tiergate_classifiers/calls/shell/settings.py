"""Commands that a program is given in a setting or an environment variable, and runs now or later."""

import re
from dataclasses import replace

from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call

_COMMAND_VARIABLE = re.compile(
    r"(?:[A-Z]+_)?(?:PAGER|EDITOR|ASKPASS)|MANPAGER|VISUAL|BROWSER|LESSOPEN|LESSCLOSE|PROMPT_COMMAND|RSYNC_RSH"
    r"|GIT_(?:SEQUENCE_EDITOR|SSH|SSH_COMMAND|PROXY_COMMAND|EXTERNAL_DIFF)|KUBECTL_EXTERNAL_DIFF"
)
_SCRIPT_VARIABLES = ("BASH_ENV",)
_GIT_PAIR = re.compile(r"GIT_CONFIG_(?:KEY|VALUE)_(\d+)")
_GIT_COMMAND_SETTING = re.compile(
    r"pager\..*|diff\.external|filter\..*\.(?:clean|smudge|process)|interactive\.difffilter|gpg\..*program"
    r"|.*\.(?:pager|editor|askpass|sshcommand|gitproxy|fsmonitor|textconv|command|cmd|driver|uploadpack|receivepack)"
)
_NAMED_COMMAND = re.compile(r"(?:(?:proxy|local|remote|knownhosts)command|exec)[= ]+(.+)", re.IGNORECASE | re.DOTALL)


def read_variable(call: Call, name: str) -> None:
    """Follow the command in a variable that has just been set."""
    variables = call.state.variables
    if _COMMAND_VARIABLE.fullmatch(name):
        for value in variables[name]:
            _run(call, value.lstrip("|-"))
    elif name in _SCRIPT_VARIABLES:
        for value in variables[name]:
            call.run(["source", value])
    elif pair := _GIT_PAIR.fullmatch(name):
        for key in variables.get(f"GIT_CONFIG_KEY_{pair[1]}", ()):
            for value in variables.get(f"GIT_CONFIG_VALUE_{pair[1]}", ()):
                call.report.spend(len(key) + len(value) + 20)
                read_git_setting(call, key, value, [])


def read_git_setting(call: Call, name: str, value: str, arguments: list[str]) -> None:
    name = name.lower()
    if _GIT_COMMAND_SETTING.fullmatch(name) or (value.startswith("!") and name.startswith(("alias.", "credential."))):
        _run(call, " ".join([value.removeprefix("!"), *arguments]))
    elif name.startswith("alias."):
        call.run(["git", *value.split(), *arguments])


def helper(call: Call, args: Arguments, word: str) -> None:
    """A command that the program starts beside its own work."""
    _run(call, word)


def named_helper(call: Call, args: Arguments, word: str) -> None:
    """One of many settings, of which a few name a command, as with `ssh -o`."""
    if match := _NAMED_COMMAND.fullmatch(word):
        _run(call, match[1])


def _run(call: Call, source: str) -> None:
    replace(call, stdin=None).script(source)
