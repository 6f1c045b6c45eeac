"""Applies an entry of the table to a call: each value by its role, then the effect, the input and the output."""

import re
from collections.abc import Callable
from typing import cast

from tiergate_classifiers.calls.facts import EffectKind
from tiergate_classifiers.calls.shell import execution, files, marks, packages, settings
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call

Role = Callable[[Call, Arguments, str], str | None]

_SENDING = ("upload", "publish", "deploy", "push")
# With a value in one of these roles, a program takes its instructions from there and not from its input.
_INSTRUCTIONS = ("shell", "code", "script", "module", "command", "line", "sql", "sql_file", "patch", "patch_file")


def _nothing(call: Call, args: Arguments, word: str) -> None:
    return None


def _url(call: Call, args: Arguments, word: str) -> None:
    effect = args.program.effect
    call.contact(word, "send" if effect in _SENDING else "fetch", uploads=effect == "upload")


def _repository(call: Call, args: Arguments, word: str) -> None:
    """A URL, or else the name of a remote or a folder."""
    if files.is_elsewhere(word):
        _url(call, args, word)
    else:
        files.guessed(call, args, word)


def _image(call: Call, args: Arguments, word: str) -> None:
    """A container image, whose name may start with its registry."""
    registry, slash, _ = word.partition("/")
    if slash and ("." in registry or ":" in registry):
        _url(call, args, registry)


def _machine(call: Call, args: Arguments, word: str) -> None:
    """The host on which the command runs."""
    if not call.stdin or not args.of("line") or args.of("line")[0].rpartition("/")[2].endswith("sh"):
        call.contact(word, "fetch")
    else:
        call.contact(word, "send")
    call.remote = True
    call.state = call.state._replace(cwds=(call.report.home,), variables={})


def _module(call: Call, args: Arguments, word: str) -> str:
    return call.run([word.partition(".")[0] if word.startswith("tiergate.") else word, *args.rest])


def _tool(call: Call, args: Arguments, word: str) -> str:
    """A program that is installed if it is missing, and then run."""
    if not args.of("package"):
        packages.package(call, args, word)
    return call.run([re.split(r"(?<=.)[@=]", word)[0].rpartition("/")[2], *args.rest])


def _rest(call: Call, args: Arguments, word: str) -> None:
    for each in (word, *args.rest):
        files.guessed(call, args, each)


ROLES: dict[str, Role] = {
    "text": _nothing,
    "flag": _nothing,  # for an inherited option that takes no value here
    "attached": _nothing,  # an optional value, as in `-i.bak`
    "pair": _nothing,  # two values
    "path": files.guessed,
    "rest": _rest,
    "list": lambda call, args, word: call.use(word, "list", args.program.recursive),
    "read": lambda call, args, word: call.use(word, "read", args.program.recursive),
    "write": lambda call, args, word: call.use(word, "write", args.program.recursive),
    "delete": lambda call, args, word: call.delete(word, args.program.recursive),
    "save": lambda call, args, word: call.use(word, "write"),
    "fill": lambda call, args, word: call.use(word, "write", recursive=True),
    "edit": files.edit,
    "copy": lambda call, args, word: files.copy(call, word, args.program.recursive),
    "move": files.move,
    "rmdir": files.remove_empty,
    "mkdir": files.make_folder,
    "into": files.into,
    "source": files.source,
    "target": files.target,
    "data": files.data,
    "mount": files.mount,
    "revision": files.revision,
    "disk": files.disk,
    "chdir": _nothing,  # applied before every other role
    "setting": _nothing,  # for the entry's reader, or for `saves`
    "daemon": _nothing,  # these two are for docker's reader
    "context": _nothing,
    "url": _url,
    "asset": _nothing,  # these four are for the scanners' reader
    "login": _nothing,
    "any_asset": _nothing,
    "asset_file": lambda call, args, word: call.use(word, "read"),
    "repository": _repository,
    "database": lambda call, args, word: _url(call, args, word) if "://" in word else None,
    "image": _image,
    "machine": _machine,
    "environment": lambda call, args, word: call.use(f"{word}/bin", "write", recursive=True),
    "runnable": lambda call, args, word: call.run(["python"] * word.endswith((".py", "-")) + [word, *args.rest]),
    "package": packages.package,
    "requirements": packages.requirements,
    "command": execution.command,
    "line": execution.line,
    "shell": execution.shell,
    "helper": settings.helper,
    "named_helper": settings.named_helper,
    "code": execution.code,
    "script": execution.script,
    "module": _module,
    "tool": _tool,
    "sql": execution.sql,
    "sql_file": execution.sql_file,
    "patch": execution.patch,
    "patch_file": execution.patch_file,
}


def _passed_on(call: Call, args: Arguments) -> str:
    if sources := args.of("read"):
        return "".join(marks.UNKNOWN if (text := call.content(each)) is None else text for each in sources)
    return marks.UNKNOWN if call.stdin is None else call.stdin


def _names(call: Call, args: Arguments) -> str:
    """The files beneath the folders that were searched."""
    roots = args.of("read", "list") or ["."]
    return "".join(f"{root}\n" if _is_file(root) else f"{root}/{marks.ANY_DEPTH}/{marks.STAR}\n" for root in roots)


def _is_file(word: str) -> bool:
    name = files.name_of(word)
    return marks.is_pattern(name) or "." in name.strip(".")


def _entries(call: Call, args: Arguments) -> str:
    inside = f"{marks.STAR}\n" + f".{marks.STAR}\n" * args.has("-a", "-A", "--all")
    return "".join(f"{word}\n" if _is_file(word) or args.has("-d") else inside for word in args.of("list"))


OUTPUTS: dict[str, Callable[[Call, Arguments], str]] = {
    "unknown": lambda call, args: marks.derived(call.stdin, *call.words, *map(call.content, args.of("read"))) + "\n",
    "nothing": lambda call, args: "",
    "download": lambda call, args: marks.DOWNLOAD,
    "input": _passed_on,
    "names": _names,
    "entries": _entries,
    "operands": lambda call, args: "".join(f"{word}\n" for word in args.operands),
    "word": lambda call, args: marks.STAR + "\n",
    "workdir": lambda call, args: call.report.workdir + "\n",
}


def apply(call: Call, args: Arguments, **attributes: str) -> str:
    """Record what the entry says of the call, and return what the call prints."""
    program = args.program
    for folder in args.of("chdir"):
        call.enter(folder)
    printed = [text for role, word in args.values if (text := ROLES[role](call, args, word)) is not None]
    if program.input != "text" and not args.of(*_INSTRUCTIONS):
        _feed(call, args)
    if args.doubtful:
        call.effect("unknown_program")
    if not _asks_for_help(call, args):
        _fixed_facts(call, args, attributes)
    output = "".join(printed) if printed else OUTPUTS[program.output](call, args)
    saved = args.of("save") or (_default_names(call, args) if program.saves else [])
    for path in saved:
        call.report.store(path, call.state, output, append=args.has("-a", "--append"))
    return output


def _asks_for_help(call: Call, args: Arguments) -> bool:
    if len(call.words) == 1:
        return bool(args.program.children) and not args.program.default
    return args.has("--help") or call.words[1:] in (["--version"], ["-h"], ["-V"])


def _feed(call: Call, args: Arguments) -> None:
    if args.program.input == "script":
        execution.run_file(call, "-", args.program.language, [])
    elif call.stdin is not None:
        ROLES[args.program.input](call, args, call.stdin)


def _fixed_facts(call: Call, args: Arguments, attributes: dict[str, str]) -> None:
    program = args.program
    # With a named host, whether it is an upload depends on the host.
    if program.effect != "none" and not (program.effect == "upload" and args.of("url")):
        call.effect(cast(EffectKind, program.effect), **attributes)
    for path in program.reads:
        call.use(path, "read")
    for path in program.writes:
        call.use(path, "write", program.recursive)


def _default_names(call: Call, args: Arguments) -> list[str]:
    folder = next(reversed(args.of("setting")), ".")
    urls = [re.split(f"[?#{marks.QUESTION}]", url)[0].split("://")[-1] for url in args.of("url")]
    paths = [f"{folder}/{url.partition('/')[2].rpartition('/')[2] or 'index.html'}" for url in urls]
    for path in paths:
        call.use(path, "write")
    return paths
