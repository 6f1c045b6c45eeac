"""Commands that reach into containers."""

from dataclasses import replace

from tiergate_classifiers.calls.hosts import is_loopback
from tiergate_classifiers.calls.services.stores import Store
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments, parse_arguments
from tiergate_classifiers.calls.shell.call import Call, host_of
from tiergate_classifiers.calls.shell.files import is_elsewhere, name_of
from tiergate_classifiers.calls.shell.readers.processes import earlier_commands
from tiergate_classifiers.calls.shell.roles import apply

_LISTS_ALL = ("-a", "-q", "-aq", "-qa", "--all", "--quiet")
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


def volumes(call: Call, args: Arguments) -> str:
    """A command that may delete volumes, which are named if it is `volume rm`."""
    names = (
        [marks.shown(word) for word in args.operands if not marks.is_pattern(word)] if "volume" in call.words else []
    )
    call.store = Store("local", "volume")
    output = docker(call, args if not names else replace(args, program=replace(args.program, effect="none")))
    for name in names if args.program.effect == "destroy" and not args.has("--help") else ():
        call.effect("destroy", what="volume", name=name)
    return output


def stop(call: Call, args: Arguments) -> str:
    """To end every container that `docker ps` lists takes other projects' too. `compose rm -v` takes volumes."""
    output = docker(call, args)
    if args.has("-v", "--volumes") and any(word.endswith("compose") for word in call.words[:2]):
        call.effect("destroy", what="volume")
    listing = next(iter(earlier_commands(call)), [])
    lists_all = listing[:2] == ["docker", "ps"] and all(word in _LISTS_ALL for word in listing[2:])
    if lists_all and any(map(marks.is_unknown, call.words)):
        call.effect("destroy", what="processes", name="docker")
    return output


def build(call: Call, args: Arguments) -> str:
    """`docker build`, whose output or cache may go to a registry."""
    if any("type=registry" in output or "push=true" in output for output in args.of("setting")):
        args.program = replace(args.program, effect="publish")
    return docker(call, args)


def container(call: Call, args: Arguments) -> str:
    """`docker run`, whose entry point goes before the command. A scanner's image has the scanner as its entry point."""
    if not (images := args.of("image")):
        return docker(call, args)
    end = _image_position(call, args, images[0]) + 1
    own, command = call.words[:end], call.words[end:]
    entry_point = next(reversed(args.of("setting")), "")
    if not entry_point and "exec" not in own:
        entry_point = _scanner_in(call, images[0], command)
    if entry_point and (entry := call.runner.entry(name_of(own[0]))):
        args = parse_arguments(entry, own)  # the options after the image are the entry point's
        args.values.append(("command", entry_point))
        args.rest = command
    return docker(call, args)


def _image_position(call: Call, args: Arguments, image: str) -> int:
    at = 1
    while at < len(call.words) and call.words[at] != image:
        at += 2 if call.words[at] in args.program.options else 1
    return at if at < len(call.words) else call.words.index(image)


def _scanner_in(call: Call, image: str, command: list[str]) -> str:
    """The scanner that the image is named after, unless the command names a program of its own."""
    name = name_of(image.partition("@")[0]).partition(":")[0].removeprefix("docker-").removesuffix("-docker")
    entry = call.runner.entry(name)
    first = call.runner.entry(name_of(command[0])) if command and "://" not in command[0] else None
    is_program = first is not None and (first.scans or first.language == "shell")
    return name if entry and entry.scans and not is_program else ""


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
