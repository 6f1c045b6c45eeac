"""The package that an argument of an installer names."""

import re

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import URL

_NAME = re.compile(r"(?:[\w-]+::|npm:|jsr:)?(@?[\w.+/-]+)")
_ARCHIVES = (".whl", ".tar.gz", ".tgz", ".zip", ".deb", ".rpm", ".gem", ".apk", ".egg")


def package(call: Call, args: Arguments, word: str) -> None:
    alias, _, target = word.partition("@npm:")
    word = target or alias
    if link := URL.search(word):
        call.contact(word[link.start() :], "fetch")
        # Whatever name comes with a URL, the code is whatever the URL holds.
        call.install(marks.shown(word[link.start() :]))
    elif word.startswith((".", "/", "~", "file:")) or word.endswith(_ARCHIVES) or _is_local(word):
        call.use(re.split(rf"[\[{marks.BRACKET}]", word.removeprefix("file:"))[0], "read")
    elif (match := _NAME.match(word)) and not _goes_on_unknown(word[match.end() :]):
        call.install(match[1])
    else:
        call.install("*")


def _is_local(word: str) -> bool:
    return word.endswith("/") or word.startswith("dist/")


def _goes_on_unknown(rest: str) -> bool:
    return marks.is_pattern(rest[:1]) and rest[0] != marks.BRACKET


def requirements(call: Call, args: Arguments, word: str) -> None:
    """A file that lists packages."""
    if URL.match(word):
        call.contact(word, "fetch")
    else:
        call.use(word, "read")
    for line in (call.content(word) or marks.UNKNOWN).splitlines():
        if line.strip() and not line.startswith("#"):
            package(call, args, marks.UNKNOWN if line.startswith("-") else line.strip())
