"""Programs whose output can be worked out, and so followed into a pipe or a substitution."""

import re

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import name_of
from tiergate_classifiers.calls.shell.roles import apply
from tiergate_classifiers.calls.shell.searches import filters_of
from tiergate_classifiers.calls.shell.words import unescape

_ECHO_FLAGS = re.compile(r"-[neE]+")
_SEPARATORS = ("\\n", "\n", "\\0", "\\000")
_CONVERSION = re.compile(r"(%%|%[-+ #0-9.*]{0,12}[a-zA-Z])")


def echo(call: Call, args: Arguments) -> str:
    words = call.words[1:]
    start = next((index for index, word in enumerate(words) if not _ECHO_FLAGS.fullmatch(word)), len(words))
    flags, text = "".join(words[:start]), " ".join(words[start:])
    return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def printf(call: Call, args: Arguments) -> str:
    return printed(call.words[1:], call)


def printed(words: list[str], call: Call) -> str:
    """Return what `printf` makes of a format and its values."""
    form, *values = (words[1:] if words[:1] == ["--"] else words) or [""]
    pieces = _CONVERSION.split(unescape(form))
    output, taken = [], 0
    while True:  # the format is used again while values remain
        call.report.spend(len(form))
        for index, piece in enumerate(pieces):
            if index % 2 == 0 or piece == "%%":
                output.append("%" if index % 2 else piece)
                continue
            value = values[taken] if taken < len(values) else ""
            taken += 1
            output.append(marks.derived(value) if "." in piece else unescape(value) if piece == "%b" else value)
        if not 0 < taken < len(values):
            return "".join(output)


def tr(call: Call, args: Arguments) -> str:
    """Swapping one separator for another leaves a list of names as it was."""
    if args.operands and all(each in _SEPARATORS for each in args.operands) and not args.flags:
        return call.stdin or marks.UNKNOWN
    return apply(call, args)


def pwd(call: Call, args: Arguments) -> str:
    cwds = call.state.cwds
    return (cwds[0] if len(cwds) == 1 else marks.OPEN + marks.COMMA.join(cwds) + marks.CLOSE) + "\n"


def basename(call: Call, args: Arguments) -> str:
    path, suffix, *_ = [*args.operands, "", ""]
    return name_of(path).removesuffix(suffix) + "\n"


def dirname(call: Call, args: Arguments) -> str:
    return "".join(_folder_of(path) + "\n" for path in args.operands)


def _folder_of(path: str) -> str:
    folder, slash, name = path.rstrip("/").rpartition("/")
    return marks.UNKNOWN if marks.is_unknown(name) and not slash else folder or slash or "."


def which(call: Call, args: Arguments) -> str:
    return "".join(f"/usr/bin/{name}\n" for name in args.operands)


def mktemp(call: Call, args: Arguments) -> str:
    template = next(iter(args.operands), "")
    folder = next(iter(args.of("setting")), "." if template and not args.has("-t", "--tmpdir") else "/tmp")
    # The name is new, so unlike a glob it reaches nothing that exists. The template stands for it.
    name = template if "XXX" in template else "tmp.XXXXXXXXXX"
    path = name if name.startswith(("/", "~")) else f"{folder}/{name}"
    if not args.has("-u", "--dry-run"):
        call.use(path, "write")
    call.report.folders.update(call.report.locate(path, call.state))
    return path + "\n"


def grep(call: Call, args: Arguments) -> str:
    """A filter on names picks files out of the folders that are searched."""
    reaches = args.program.recursive or any(marks.ANY_DEPTH in word for word in args.operands)
    with call.report.noting(searched=filters_of(call, args) if reaches else None):
        return _search(call, args)


def _search(call: Call, args: Arguments) -> str:
    output = apply(call, args)
    names = [marks.as_pattern(name) for name in args.of("setting") if not name.startswith("!")]
    paths = [f"{root}/{marks.ANY_DEPTH}/{name}" for root in args.of("read") or ["."] for name in names]
    for path in paths:
        call.use(path, "list" if args.has("--files") else "read")
    return "\n".join(paths) + "\n" if paths and args.program.output == "names" else output
