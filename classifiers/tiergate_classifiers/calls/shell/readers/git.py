"""The parts of git that the table cannot describe."""

import re
from itertools import pairwise

from tiergate_classifiers.calls.pushes import ANY, destination
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import name_of
from tiergate_classifiers.calls.shell.roles import apply
from tiergate_classifiers.calls.shell.settings import read_git_setting

_FILE = re.compile(r"^[./]|\.[A-Za-z]\w+\Z")
# With any of these a push may change more than its refspecs say.
_WIDENING_FLAGS = ("--all", "--branches", "--mirror", "--tags", "--follow-tags", "--recurse-submodules")
_REDIRECTING_SETTINGS = ("remote.", "url.", "push.", "include")


def git(call: Call, args: Arguments, **attributes: str) -> str:
    for setting in args.of("setting"):
        name, _, value = setting.partition("=")
        read_git_setting(call, name, value, args.operands[1:])
    return apply(call, args, **attributes)


def config(call: Call, args: Arguments) -> str:
    operands = args.operands[1:] if args.operands[:1] == ["set"] else args.operands
    sets = len(operands) > 1 and operands[0] != "get" and not any(flag.startswith("--get") for flag in args.flags)
    if sets:
        read_git_setting(call, operands[0], operands[1], [])
    if sets or args.has("--unset", "--unset-all", "--edit", "-e", "--remove-section"):
        paths = ["~/.gitconfig"] * args.has("--global") + ["/etc/gitconfig"] * args.has("--system") + args.of("read")
        for path in paths:
            call.use(path, "write")
    return git(call, args)


def push(call: Call, args: Arguments) -> str:
    remote, *refspecs = args.operands or args.of("repository") or [ANY]
    branches = [
        ANY if marks.is_unknown(refspec) else f"refs/tags/{refspec}" if before == "tag" else destination(refspec)
        for before, refspec in pairwise(["", *refspecs])
        if refspec != "tag"
    ]
    if _is_redirected(call, args):
        remote, branches = ANY, []
    # An unknown word in the remote's place may hold refspecs too.
    if not branches or args.has(*_WIDENING_FLAGS) or marks.is_unknown(remote):
        branches.append(ANY)
    *others, last = ({"remote": marks.shown(remote), "branch": marks.shown(branch)} for branch in branches)
    # One effect for each branch, so that a rule about one is not passed by naming another beside it.
    for attributes in others if args.program.effect == "push" else ():
        call.report.spend(len(call.detail))
        call.effect("push", **attributes)
    return git(call, args, **last)


def _is_redirected(call: Call, args: Arguments) -> bool:
    """Whether settings given with the push may send it somewhere else than it says."""
    names = [setting.lower() for setting in args.of("setting")]
    return any(name.startswith(_REDIRECTING_SETTINGS) or marks.is_unknown(name[:1]) for name in names) or any(
        name in call.state.variables for name in ("GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")
    )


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
