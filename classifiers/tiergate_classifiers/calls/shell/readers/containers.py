"""Commands that reach into containers."""

from dataclasses import replace

from tiergate_classifiers.calls.hosts import is_loopback
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call, host_of
from tiergate_classifiers.calls.shell.files import is_elsewhere
from tiergate_classifiers.calls.shell.roles import apply

_LOCAL_CONTEXTS = ("default", "desktop-", "colima", "orbstack", "rancher-desktop", "rootless", "podman-machine")


def docker(call: Call, args: Arguments) -> str:
    """With a daemon on another machine, to start or stop a container is to deploy."""
    variables = call.state.variables
    for address in (*args.of("daemon"), *variables.get("DOCKER_HOST", ()), *variables.get("CONTAINER_HOST", ())):
        if address and not address.startswith(("unix:", "npipe:", "fd:", "/")):
            call.contact(address, "fetch")
            call.remote |= not is_loopback(host_of(address, "fetch").host)
    for context in (*args.of("context"), *variables.get("DOCKER_CONTEXT", ())):
        call.remote |= bool(context) and not context.startswith(_LOCAL_CONTEXTS)
    return apply(call, args)


def build(call: Call, args: Arguments) -> str:
    """`docker build`, whose output or cache may go to a registry."""
    if any("type=registry" in output or "push=true" in output for output in args.of("setting")):
        args.program = replace(args.program, effect="publish")
    return docker(call, args)


def container(call: Call, args: Arguments) -> str:
    """`docker run`, whose entry point goes before the command."""
    if entry_points := args.of("setting"):
        args.rest = [*args.of("command"), *args.rest]
        args.values = [*(value for value in args.values if value[0] != "command"), ("command", entry_points[-1])]
    return docker(call, args)


def pod(call: Call, args: Arguments) -> str:
    """`kubectl exec`, whose command runs on another machine."""
    call.remote = True
    return apply(call, args)


def container_copy(call: Call, args: Arguments) -> str:
    """`docker cp`, where `name:path` is a container and not a host."""
    if any(map(is_elsewhere, args.of("into"))):
        args.program = replace(args.program, effect="change")
    args.values = [
        (role, word.partition(":")[2] if is_elsewhere(word) else word)
        for role, word in args.values
        if not (role == "into" and is_elsewhere(word))
    ]
    return docker(call, args)
