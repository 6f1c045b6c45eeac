"""Windows paths and environment variables, in the shell reader's terms."""

import re

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call

_FOLDERS = {
    **dict.fromkeys(("temp", "tmp", "tmpdir"), "/tmp"),
    **dict.fromkeys(("userprofile", "home", "homepath"), "~"),
    **dict.fromkeys(("systemroot", "windir"), "C:/Windows"),
    "appdata": "~/AppData/Roaming",
    "localappdata": "~/AppData/Local",
    "systemdrive": "C:",
    "programfiles": "C:/Program Files",
    "programfiles(x86)": "C:/Program Files (x86)",
    "programdata": "C:/ProgramData",
    "comspec": "cmd.exe",
    **dict.fromkeys(("username", "computername", "random", "date", "time", "errorlevel"), marks.STAR),
}
_DRIVE = re.compile(r"(?://[?.]/|/)?([A-Za-z]):(?:/|\Z)")
_TEMP = re.compile(r"(?:~|/[A-Z]:/Users/[^/]+)/AppData/Local/Temp(?=/|\Z)|/[A-Z]:/Windows/Temp(?=/|\Z)", re.IGNORECASE)
_VITAL = re.compile(
    r"/[a-z]:(?:/(?:windows(?:/system32)?|program files(?: \(x86\))?|programdata|users(?:/[^/]+)?))?(?:/[*.]+)*+",
    re.IGNORECASE,
)
_WILDCARDS = str.maketrans("*?", marks.STAR + marks.QUESTION)


def variable(name: str) -> str:
    return _FOLDERS.get(name.lower(), marks.UNKNOWN)


def on_a_drive(path: str) -> bool:
    return _DRIVE.match(path[:8].replace("\\", "/")) is not None


def path(word: str, call: Call, wildcards: bool = True) -> str:
    """`c:\\Repo\\a` is `/C:/repo/a` if the workdir is spelt so. The result never reads as an option."""
    word = word.replace("\\", "/")
    if drive := _DRIVE.match(word):
        word = f"/{drive[1].upper()}:/{word[drive.end() :]}"
    workdir = call.report.workdir
    if f"{word.lower()}/".startswith(f"{workdir.lower()}/"):
        word = workdir + word[len(workdir) :]
    elif temp := _TEMP.match(word):
        word = "/tmp" + word[temp.end() :]
    word = word.translate(_WILDCARDS) if wildcards else word
    return f"./{word}" if word.startswith("-") else word


def argument(word: str, call: Call) -> str:
    """A word for a native program, which may be a path. Code and prose keep their backslashes."""
    if "\n" in word or (" " in word and not on_a_drive(word) and not word.startswith(("~", "/", ".\\", "..\\"))):
        return word
    if word.startswith("-") or "://" in word:
        return word.replace("\\", "/")
    return path(word, call, wildcards="/" in word or "\\" in word or "." in word or word == "*")


def delete(call: Call, paths: list[str], recursive: bool) -> None:
    call.run(["rm", *["-r"] * recursive, "--", *paths])
    located = (each for one in paths for each in call.report.locate(one, call.state)) if recursive else ()
    if any(_VITAL.fullmatch(marks.shown(each)) for each in located):
        call.effect("wipe")
