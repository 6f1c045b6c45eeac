"""The parts of git that the table cannot describe."""

import re
from dataclasses import replace

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import name_of
from tiergate_classifiers.calls.shell.roles import apply

_FILE = re.compile(r"^[./]|\.[A-Za-z]\w+\Z")
_COMMAND_SETTINGS = ("core.pager", "core.editor", "core.sshcommand", "core.fsmonitor", "diff.external", "pager.")


def git(call: Call, args: Arguments, **attributes: str) -> str:
    for setting in args.of("setting"):
        name, _, value = setting.partition("=")
        _read_setting(call, name, value, args.operands[1:])
    return apply(call, args, **attributes)


def _read_setting(call: Call, name: str, value: str, arguments: list[str]) -> None:
    """Some settings hold commands, which git runs now or later."""
    name = name.lower()
    if name.startswith(_COMMAND_SETTINGS) or (value.startswith("!") and name.startswith(("alias.", "credential."))):
        call.script(" ".join([value.removeprefix("!"), *arguments]))
    elif name.startswith("alias."):
        call.run(["git", *value.split(), *arguments])


def config(call: Call, args: Arguments) -> str:
    operands = args.operands[1:] if args.operands[:1] == ["set"] else args.operands
    sets = len(operands) > 1 and operands[0] != "get" and not any(flag.startswith("--get") for flag in args.flags)
    if sets:
        _read_setting(call, operands[0], operands[1], [])
    if sets or args.has("--unset", "--unset-all", "--edit", "-e", "--remove-section"):
        paths = ["~/.gitconfig"] * args.has("--global") + ["/etc/gitconfig"] * args.has("--system") + args.of("read")
        for path in paths:
            call.use(path, "write")
    return git(call, args)


def push(call: Call, args: Arguments) -> str:
    remote, *refspecs = map(marks.shown, args.operands or [""])
    known = {"remote": remote} if remote else {}
    branches = [each.rpartition(":")[2].removeprefix("+").removeprefix("refs/heads/") for each in refspecs]
    # One effect for each branch, so that a rule about one is not passed by naming another beside it.
    for branch in branches[:-1] if args.program.effect == "push" else ():
        call.report.spend(len(call.detail))
        call.effect("push", **known, branch=branch)
    return git(call, args, **known, **({"branch": branches[-1]} if branches else {}))


def clone(call: Call, args: Arguments) -> str:
    if len(args.operands) == 1:
        args.values.append(("fill", name_of(args.operands[0].rpartition(":")[2]).removesuffix(".git")))
    return git(call, args)


def checkout(call: Call, args: Arguments) -> str:
    """The first operand is a revision, unless it follows `--` or cannot be one. The others are overwritten."""
    if "--" in call.words:
        paths = call.words[call.words.index("--") + 1 :]
    else:
        paths = [word for index, word in enumerate(args.operands) if index or _FILE.search(word)]
    args.values += [("fill", path) for path in paths]
    return git(call, args)


def host_api(call: Call, args: Arguments) -> str:
    """A GraphQL query is sent with POST, but only a mutation changes anything."""
    fields = args.of("setting", "data")
    spelt_out = fields and not args.of("read") and not any("=@" in each or marks.is_unknown(each) for each in fields)
    if args.operands == ["graphql"] and spelt_out and not any("mutation" in each for each in fields):
        args.program = replace(args.program, effect="none")
    return apply(call, args)
