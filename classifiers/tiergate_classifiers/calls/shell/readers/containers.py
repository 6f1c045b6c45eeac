"""Commands that reach into containers."""

from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import is_elsewhere
from tiergate_classifiers.calls.shell.roles import apply


def container(call: Call, args: Arguments) -> str:
    """`docker run`, whose entry point goes before the command."""
    if entry_points := args.of("setting"):
        args.rest = [*args.of("command"), *args.rest]
        args.values = [*(value for value in args.values if value[0] != "command"), ("command", entry_points[-1])]
    return apply(call, args)


def pod(call: Call, args: Arguments) -> str:
    """`kubectl exec`, whose command runs on another machine."""
    call.remote = True
    return apply(call, args)


def container_copy(call: Call, args: Arguments) -> str:
    """`docker cp`, where `name:path` is a container on this machine and not a host."""
    args.values = [
        (role, word.partition(":")[2] if is_elsewhere(word) else word)
        for role, word in args.values
        if not (role == "into" and is_elsewhere(word))
    ]
    return apply(call, args)
