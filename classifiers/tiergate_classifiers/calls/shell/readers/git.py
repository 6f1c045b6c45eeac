"""What all of git's commands share: settings, the checkout that they work in, and hooks."""

import re

from tiergate_classifiers.calls.checkouts import branch_key, checkout_of, head_key, note_branch, remote_key, tag_key
from tiergate_classifiers.calls.pushes import ANY
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call, host_of
from tiergate_classifiers.calls.shell.files import is_elsewhere, name_of
from tiergate_classifiers.calls.shell.roles import apply
from tiergate_classifiers.calls.shell.settings import read_git_setting
from tiergate_classifiers.calls.shell.state import State

_NO_HOOKS = ("", "/dev/null", "nul", "/tmp", "/nonexistent", "none")
# How hook managers are switched off, each with the values that leave it on.
_HOOK_SWITCHES = {
    **dict.fromkeys(("HUSKY", "LEFTHOOK"), ("1", "true")),
    **dict.fromkeys(("SKIP", "HUSKY_SKIP_HOOKS", "LEFTHOOK_EXCLUDE", "OVERCOMMIT_DISABLE"), ("", "0", "false")),
    **dict.fromkeys(("SKIP_SIMPLE_GIT_HOOKS", "SKIP_HOOKS", "SKIP_PRE_COMMIT"), ("", "0", "false")),
}
_REMOTE_SETTING = re.compile(r"remote\.(.+)\.(?:url|pushurl|push|mirror)")


def git(call: Call, args: Arguments, **attributes: str) -> str:
    for setting in args.of("setting"):
        name, _, value = setting.partition("=")
        read_git_setting(call, name, value, args.operands[1:])
    call.report.facts.checkouts.append(folder_of(call, args))
    return apply(call, args, **attributes)


def folder_of(call: Call, args: Arguments) -> str:
    """Where git works, if every `cd` before it succeeded."""
    state = State(call.state.cwds[:1], {})
    for folder in args.of("chdir"):
        state = State(call.report.locate(folder, state), {})
    return marks.shown(state.cwds[0])


def checkout_at(call: Call, args: Arguments) -> str:
    return checkout_of(folder_of(call, args), call.report.facts.workdir)


def hooked(call: Call, args: Arguments, **attributes: str) -> str:
    """A command that runs the repository's hooks, unless it is told not to."""
    variables = call.state.variables
    switched_off = any(set(variables.get(name, ())) - set(on) for name, on in _HOOK_SWITCHES.items())
    redirected = any(setting.lower().startswith("core.hookspath") for setting in args.of("setting"))
    if switched_off or redirected or args.has("--no-verify"):
        call.effect("bypass", path=folder_of(call, args))
    return git(call, args, **attributes)


def commit(call: Call, args: Arguments) -> str:
    if args.has("-n"):
        args.flags.add("--no-verify")
    memory = call.report.facts.memory
    note_branch(memory, memory.recall(head_key(checkout_at(call, args))), "used")
    return hooked(call, args)


def merge(call: Call, args: Arguments) -> str:
    for name in args.operands:
        call.report.facts.memory.note(branch_key(marks.shown(name).removeprefix("origin/")), "merged")
    return hooked(call, args)


def current_branch(call: Call, args: Arguments) -> str:
    """Wherever git takes the name that this prints, HEAD means the same."""
    output = git(call, args)
    return "HEAD\n" if args.operands in ([], ["HEAD"]) else output


def tag(call: Call, args: Arguments) -> str:
    for name in args.operands[:1]:
        call.report.facts.memory.note(tag_key(marks.shown(name)), "made")
    return git(call, args)


def remote(call: Call, args: Arguments) -> str:
    """`git remote add`, `set-url` and `rename`."""
    match args.operands:
        case [_, name] if "rename" in call.words:
            call.report.facts.memory.note(remote_key(marks.shown(name)), ANY)
        case [name, address, *_]:
            call.report.facts.memory.note(remote_key(marks.shown(name)), place_of(call, address))
    return git(call, args)


def place_of(call: Call, address: str) -> str:
    """The host of a repository's address, or its folder."""
    if is_elsewhere(address) and not address.startswith("file:"):
        return host_of(address, "send").host
    return ANY if marks.is_unknown(address) else marks.shown(call.report.locate(address, call.state)[0])


def config(call: Call, args: Arguments) -> str:
    operands = args.operands[1:] if args.operands[:1] == ["set"] else args.operands
    sets = len(operands) > 1 and operands[0] != "get" and not any(flag.startswith("--get") for flag in args.flags)
    if sets:
        read_git_setting(call, operands[0], operands[1], [])
        if operands[0].lower() == "core.hookspath" and operands[1].lower() in _NO_HOOKS:
            call.effect("bypass", path=folder_of(call, args))
        elif changed := _REMOTE_SETTING.fullmatch(operands[0]):
            call.report.facts.memory.note(remote_key(marks.shown(changed[1])), ANY)
    if sets or args.has("--unset", "--unset-all", "--edit", "-e", "--remove-section"):
        paths = ["~/.gitconfig"] * args.has("--global") + ["/etc/gitconfig"] * args.has("--system") + args.of("read")
        for path in paths:
            call.use(path, "write")
    return git(call, args)


def clone(call: Call, args: Arguments) -> str:
    if len(args.operands) == 1:
        args.values.append(("fill", name_of(args.operands[0].rpartition(":")[2]).removesuffix(".git")))
    return git(call, args)
