"""Roles of values that name files, or places that files are copied to and from."""

import re

from tiergate_classifiers.calls.paths import TEMP_FOLDERS
from tiergate_classifiers.calls.protected import protected_beneath
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.env_examples import makes_env_file

URL = re.compile(r"(?:https?|ftps?|wss?|ssh|git|sftp|git\+\w+|file)://", re.IGNORECASE)
_ELSEWHERE = re.compile(r"[\w+]+://|(?:[^/:@]+@)?(?:\[[^/]*\]|[^/:]+):")
_PATH = re.compile(r"[~.]|.*/|.*\.[A-Za-z]\w{0,7}\Z")
_SPACE = re.compile(r"\s")


def name_of(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def guessed(call: Call, args: Arguments, word: str) -> None:
    """A value that nothing is known about counts for what it looks like."""
    if _SPACE.search(word) and not word.startswith(("/", "~/", "./", "../")):
        return
    if not URL.match(word):
        word = word.partition("=")[2] or word
    if URL.match(word):
        call.contact(word, "fetch")
    elif "://" not in word and (_PATH.match(word.lstrip("@")) or _is_secret_name(call, word)):
        call.use(word.lstrip("@").partition("::")[0], "read", args.program.recursive)


def _is_secret_name(call: Call, word: str) -> bool:
    return (call.state.cwds != (call.report.workdir,) or "_" in word) and call.is_protected(word)


def edit(call: Call, args: Arguments, word: str) -> None:
    call.use(word, "read", args.program.recursive)
    call.use(word, "write", args.program.recursive)


def copy(call: Call, word: str, recursive: bool = True) -> None:
    """Unlike a search, a copy or an archive keeps all that a folder holds, credentials included."""
    call.use(word, "read", recursive)
    for folder in call.report.locate(word, call.state) if recursive else ():
        if path := protected_beneath(folder):
            call.report.use(path, "read", True, call.detail)


def move(call: Call, args: Arguments, word: str) -> None:
    copy(call, word)
    with call.report.noting(safe=not any(each.startswith("/dev/") for each in args.of("into", "write"))):
        call.use(word, "delete", recursive=True)


def remove_empty(call: Call, args: Arguments, word: str) -> None:
    with call.report.noting(safe=True):
        call.delete(word)


def make_folder(call: Call, args: Arguments, word: str) -> None:
    call.use(word, "write")
    call.report.folders.update(call.report.locate(word, call.state))


def into(call: Call, args: Arguments, word: str) -> None:
    """The destination of a copy, which may be a folder."""
    sources = args.of("read", "copy", "move", "source", "list")
    is_folder = word.endswith(("/", "/.", "..")) or word in (".", "~", *TEMP_FOLDERS) or len(sources) > 1
    is_folder |= args.has("-t", "--target-directory") or not call.report.folders.isdisjoint(
        call.report.locate(word, call.state)
    )
    recursive = args.program.recursive
    if not is_folder:
        with call.report.noting(safe="env" in word and makes_env_file(call, args, sources, word)):
            call.use(word, "write", recursive)
    for source in sources:
        inside = f"{word}/{name_of(source.rpartition(':')[2])}"
        if is_folder or name_of(word).startswith("."):
            call.use(inside, "write", recursive)
        if args.program.mirrors:
            call.delete(inside if is_folder else word, recursive=True)
        call.report.transfer(source, inside if is_folder else word, call.state)
        if (content := call.content(source)) is not None:
            call.report.store(inside if is_folder else word, call.state, content)


def is_elsewhere(word: str) -> bool:
    """Whether the word is a URL, a bucket or `host:path`."""
    return _ELSEWHERE.match(word) is not None


def source(call: Call, args: Arguments, word: str) -> None:
    if not is_elsewhere(word):
        copy(call, word, args.program.recursive)
        return
    call.contact(word, "fetch")
    if "://" not in word and call.is_protected(path := word.partition(":")[2]):
        call.use(path, "read")


def target(call: Call, args: Arguments, word: str) -> None:
    # A destination that is wholly unknown may well be another machine.
    if is_elsewhere(word) or (marks.is_unknown(word[:1]) and "/" not in word):
        call.contact(word, "send")
    elif word != "-":
        into(call, args, word)


def data(call: Call, args: Arguments, word: str) -> None:
    """A request's field, which names a file as `@file`, `name@file`, `name=@file` or `name=<file`."""
    if match := re.match(r"(?:[\w.\[\]-]*(?::?=)?@|[\w.\[\]-]*=<)\"?([^;\"]+)", word):
        call.use(match[1], "read")


def mount(call: Call, args: Arguments, word: str) -> None:
    """A folder shared with a container, as `source:target` or `source=..,target=..`."""
    named = re.search(r"(?:^|,)(?:source|src)=([^,]*)", word)
    path = named[1] if named else word.partition(":")[0]
    if _PATH.match(path):
        copy(call, path)


def revision(call: Call, args: Arguments, word: str) -> None:
    """A path, a revision, or `revision:path`."""
    if not word.startswith((":!", ":^", ":(exclude")):
        guessed(call, args, word.rpartition(":")[2])


def disk(call: Call, args: Arguments, word: str) -> None:
    """A device that is formatted or erased, unless it is plainly an image file."""
    call.use(word, "write")
    if word.startswith("/dev/") or marks.is_unknown(word[:1]):
        call.effect("wipe")
