"""Windows' shells, and its programs whose switches start with a slash."""

from base64 import b64decode
from itertools import pairwise

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.windows import natives, places
from tiergate_classifiers.calls.shell.windows.cmd import read_cmd, switches

_VALUED = ("executionpolicy", "windowstyle", "inputformat", "outputformat", "configurationname", "settingsfile")
_SHORT = {
    "ec": "encodedcommand",
    "ep": "executionpolicy",
    "wd": "workingdirectory",
    "cwa": "command",
    "o": "outputformat",
}
_OPTIONS = ("command", "encodedcommand", "file", *_VALUED, "workingdirectory", "version", "commandwithargs")


def powershell(call: Call, args: Arguments) -> str:
    """Any start of an option's name will do."""
    words, at = [marks.literal(word) for word in call.words[1:]], 0
    name = ""
    while at < len(words) and words[at].startswith(("-", "/")) and len(words[at]) > 1 and "." not in words[at]:
        spelt = words[at].lstrip("-/").lower()
        name = _SHORT.get(spelt) or next((one for one in _OPTIONS if one.startswith(spelt)), "")
        at += 1
        value = "".join(words[at : at + 1])
        if name == "encodedcommand":
            return natives.powershell(_decoded(value), call)
        if name in ("command", "commandwithargs", "file"):
            break
        if name == "workingdirectory":
            call.enter(places.path(value, call))
        at += bool(name)
    if words[at:] in ([], ["-"]):
        return natives.powershell(call.stdin or "", call)
    if words[at].lower().endswith(".ps1") and (name == "file" or " " not in words[at]):
        return natives.run(call, words[at:], call.stdin)
    return natives.powershell(" ".join(words[at:]), call)


def cmd(call: Call, args: Arguments) -> str:
    words = [marks.literal(word) for word in call.words[1:]]
    for at, word in enumerate(words):
        # Git Bash needs the slash doubled.
        if word.startswith("/") and word.lstrip("/")[:1].lower() in ("c", "k", "r"):
            line = list(filter(None, [word.lstrip("/")[1:], *words[at + 1 :]]))
            source = " ".join(f'"{one}"' if " " in one and len(line) > 1 else one for one in line)
            # It takes off a pair of quotes round the whole line.
            whole = len(line) == 1 and source.startswith('"') and source.endswith('"')
            return read_cmd(source[1:-1] if whole and (source[1] == '"' or source.count('"') == 2) else source, call)
    return read_cmd(call.stdin or "", call)


def taskkill(call: Call, args: Arguments) -> str:
    words = [word.lower() for word in call.words]
    given = [(option.lstrip("/-"), value) for option, value in pairwise(words) if option[:1] in "/-"]
    names = [value for option, value in given if option == "im"]
    filters = [value.split() for option, value in given if option == "fi"]
    names += [one[-1] for one in filters if one[:2] == ["imagename", "eq"]]
    narrow = any(option == "pid" for option, _ in given) or any(
        one[:2] in (["pid", "eq"], ["windowtitle", "eq"]) for one in filters
    )
    natives.end_processes(call, names or ["*"] * (not narrow))
    return ""


def findstr(call: Call, args: Arguments) -> str:
    """The first word that is no switch is the text to find, unless `/c:` gives that."""
    words = [word for word in call.words[1:] if not word.lower().startswith(("/c:", "//c:"))]
    options, operands = switches(words)
    paths = [places.path(word, call) for word in operands[len(words) == len(call.words) - 1 :]]
    if "s" in options:
        paths = [
            f"{folder or '.'}/{marks.ANY_DEPTH}/{name}" for folder, _, name in (one.rpartition("/") for one in paths)
        ]
    return call.run(["grep", "-e", marks.UNKNOWN, *paths])


def copy_tree(call: Call, args: Arguments) -> str:
    """`xcopy` and `robocopy`, which can also delete from either side."""
    options, operands = switches(call.words[1:])
    source, target, *_ = [*(places.path(word, call) for word in operands), ".", "."]
    if "l" in options or not operands:
        return marks.UNKNOWN
    # First, or what the mirror removes would pass for the copy's own.
    if not options.isdisjoint(("mir", "purge")):
        places.delete(call, [target], recursive=True)
    call.run(["cp", "-r", source, target])
    for name in operands[2:] if options.isdisjoint(("xf", "xd")) else ():
        call.use(f"{source}/{places.path(name, call)}", "read")
    if not options.isdisjoint(("mov", "move")):
        places.delete(call, [source], recursive=True)
    return marks.UNKNOWN


def format_disk(call: Call, args: Arguments) -> str:
    """Many a project has a task of this name."""
    call.effect("wipe" if any(map(places.on_a_drive, call.words[1:])) else "opaque")
    return ""


def _decoded(text: str) -> str:
    try:
        return marks.unmarked(b64decode(text, validate=True).decode("utf-16-le"))
    except ValueError:
        return marks.derived(text)
