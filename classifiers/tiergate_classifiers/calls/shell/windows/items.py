"""The cmdlets that list, read, write and remove files. Each returns what it puts out, or None if that is not known."""

import re

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.files import name_of
from tiergate_classifiers.calls.shell.windows import places
from tiergate_classifiers.calls.shell.windows.parameters import Cmdlet

_PROVIDER = re.compile(r"[\w.]{2,80}+:")  # the registry, variables, functions and certificates have paths too


def children(cmdlet: Cmdlet) -> list[str]:
    folders = _files(cmdlet, piped=True) if cmdlet.has("path", "literalpath") or cmdlet.piped else ["."]
    deep = cmdlet.has("recurse", "depth")
    filters = [name_of(one) for one in cmdlet.paths("filter") + cmdlet.paths("include")]
    found = []
    for folder in folders:
        cmdlet.call.use(folder, "list", deep)
        cmdlet.call.report.spend(len(filters) * (len(folder) + 20))
        parent, _, name = folder.rpartition("/")
        if marks.is_pattern(name) and not marks.is_unknown(name):
            folder, names = parent or ".", filters or [name]
        else:
            # A name with a dot is most likely a file's, which lists as itself.
            found += [folder] if "." in name.strip(".") else []
            names = filters or [marks.STAR]
        found += [f"{folder}/{f'{marks.ANY_DEPTH}/' * deep}{one}" for one in names]
    return found or [marks.UNKNOWN]


def item(cmdlet: Cmdlet) -> list[str]:
    paths = _files(cmdlet, piped=True)
    for path in paths:
        cmdlet.call.use(path, "list")
    return paths or [marks.UNKNOWN]


def read(cmdlet: Cmdlet) -> list[str] | None:
    paths = _files(cmdlet, piped=True)
    return [cmdlet.call.run(["cat", *paths])] if paths else None


def search(cmdlet: Cmdlet) -> None:
    """What is piped in is searched as text, unless it is files."""
    paths = cmdlet.paths() or [one for one in cmdlet.piped or () if not marks.is_unknown(one) and "\n" not in one]
    patterns = [each for one in cmdlet.of("pattern") or [""] for each in ("-e", one)]
    if paths:
        cmdlet.call.run(["grep", *patterns, "--", *paths])


def write(cmdlet: Cmdlet, appends: bool = False) -> list[str]:
    paths = _files(cmdlet, changes=True) + cmdlet.paths("filepath")
    text = cmdlet.content() if paths else "\n".join(cmdlet.of("value"))
    if not cmdlet.has("path", "literalpath", "filepath"):
        paths = _files(cmdlet, piped=True, changes=True)
    cmdlet.call.run(["tee", *["-a"] * (appends or cmdlet.has("append")), *paths], f"{text}\n")
    return []


def append(cmdlet: Cmdlet) -> list[str]:
    return write(cmdlet, appends=True)


def tee(cmdlet: Cmdlet) -> list[str] | None:
    if not cmdlet.has("variable"):
        write(cmdlet)
    return cmdlet.piped


def create(cmdlet: Cmdlet) -> list[str]:
    kind = "".join(cmdlet.of("itemtype")).lower()
    if kind.startswith("d"):
        return make_folder(cmdlet)
    paths = _named(cmdlet)
    for path in paths:
        if kind and not kind.startswith("f"):
            cmdlet.call.run(["ln", "-s", *cmdlet.paths("target"), *cmdlet.paths("value"), path])
        elif cmdlet.has("value", "force") or cmdlet.piped:
            cmdlet.call.run(["tee", path], cmdlet.content())
        else:
            cmdlet.call.run(["touch", path])
    return paths


def make_folder(cmdlet: Cmdlet) -> list[str]:
    paths = _named(cmdlet)
    cmdlet.call.run(["mkdir", "-p", *paths])
    return paths


def remove(cmdlet: Cmdlet) -> list[str]:
    paths, deep = _files(cmdlet, piped=True, changes=True), cmdlet.has("recurse")
    if cmdlet.has("include", "filter"):
        paths = children(cmdlet)
    if paths:
        places.delete(cmdlet.call, paths, deep)
    return []


def copy(cmdlet: Cmdlet) -> list[str]:
    if cmdlet.has("tosession"):
        cmdlet.call.effect("deploy")
    return _transfer(cmdlet, ["cp", *["-r"] * cmdlet.has("recurse")])


def move(cmdlet: Cmdlet) -> list[str]:
    return _transfer(cmdlet, ["mv"])


def rename(cmdlet: Cmdlet) -> list[str]:
    for path in _files(cmdlet, piped=True, changes=True):
        for name in cmdlet.paths("newname"):
            folder = path.rpartition("/")[0] or "."
            cmdlet.call.run(["mv", path, name if name.startswith("/") else f"{folder}/{name}"])
    return []


def pack(cmdlet: Cmdlet) -> list[str]:
    cmdlet.call.run(["zip", "-r", *(cmdlet.paths("destinationpath") or [marks.UNKNOWN]), *_files(cmdlet, piped=True)])
    return []


def unpack(cmdlet: Cmdlet) -> list[str]:
    for path in _files(cmdlet, piped=True):
        cmdlet.call.run(["unzip", path, "-d", *(cmdlet.paths("destinationpath") or ["."])])
    return []


def join(cmdlet: Cmdlet) -> list[str]:
    rest = "/".join(cmdlet.of("childpath", "additionalchildpath"))
    cmdlet.call.report.spend(len(rest) * len(cmdlet.of("path") or cmdlet.piped or ()))
    return [f"{folder}/{rest}" for folder in cmdlet.of("path") or cmdlet.piped or [marks.UNKNOWN]]


def part(cmdlet: Cmdlet) -> list[str] | None:
    if cmdlet.given.keys() - {"path", "literalpath", "parent", "leaf"}:
        return None
    cut = [one.rpartition("/") for one in cmdlet.paths(piped=True)]
    return [
        name if cmdlet.has("leaf") or (marks.is_unknown(name) and not folder) else folder or "."
        for folder, _, name in cut
    ]


def _transfer(cmdlet: Cmdlet, program: list[str]) -> list[str]:
    sources = _files(cmdlet, piped=True, changes=True)
    for target in cmdlet.paths("destination") or ["."] if sources else ():
        if _PROVIDER.match(target):
            cmdlet.call.effect("unknown_program")
        cmdlet.call.run([*program, *sources, target])
    return []


def _named(cmdlet: Cmdlet) -> list[str]:
    folders, names = _files(cmdlet, changes=True), cmdlet.paths("name")
    cmdlet.call.report.spend(20 * len(folders) * len(names))
    return [f"{folder}/{name}" for folder in folders or ["."] for name in names] or folders


def _files(cmdlet: Cmdlet, piped: bool = False, changes: bool = False) -> list[str]:
    paths = cmdlet.paths(piped=piped)
    others = [path.lower() for path in paths if _PROVIDER.match(path)]
    # `FileSystem::PATH` is a file after all.
    if any("::" in path or (changes and not path.startswith(("env:", "variable:"))) for path in others):
        cmdlet.call.effect("unknown_program")
    return [path for path in paths if not _PROVIDER.match(path)]
