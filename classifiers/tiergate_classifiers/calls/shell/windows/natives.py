"""Programs that PowerShell or cmd starts."""

import re

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.windows import places

_WORD = re.compile(r'(?:[^\s"]++|"[^"]*+"?)++')
# Their words are a command line or switches of their own, and no paths.
_VERBATIM = re.compile(r"(?:cmd|pwsh|powershell|wsl|bash)(?:\.exe)?")
_INSTALLED = re.compile(r"/[A-Z]:/(?:program files|windows/)", re.IGNORECASE)


def powershell(source: str, call: Call) -> str:
    # Few machines ever see PowerShell, so its grammar is loaded when it is needed.
    from tiergate_classifiers.calls.shell.windows.powershell import read_powershell

    return read_powershell(source, call)


def split(line: str) -> list[str]:
    """A command line's words, as Windows programs take them."""
    return [word.replace('"', "") for word in _WORD.findall(line)]


def run(call: Call, words: list[str], stdin: str | None = None) -> str:
    if not words:
        return ""
    if "--%" in words:  # what follows is passed on as it stands
        words = [word for word in words if word != "--%"]
    program = places.path(words[0], call, wildcards=False)
    name = program.rpartition("/")[2].lower()
    if _INSTALLED.match(program) or "/" not in program:
        program = name
    if _VERBATIM.fullmatch(name):
        return call.run([f"{name.removesuffix('.exe')}.exe", *words[1:]], stdin)
    words = [program, *(places.argument(word, call) for word in words[1:])]
    if name.endswith(".ps1"):
        return script(call, words)
    if name.endswith((".bat", ".cmd")) and (text := call.content(program)) is not None:
        return call.run(["cmd.exe", "/c", text])
    return call.run(words, stdin)


def script(call: Call, words: list[str]) -> str:
    """A PowerShell script, whose text is known if the same command line wrote it."""
    path = words[0] if "/" in words[0] else f"./{words[0]}"
    if (text := call.content(path)) is None:
        return call.run([path, *words[1:]])
    call.use(path, "read")
    return powershell(text, call)


def start(call: Call, words: list[str]) -> None:
    """Starts a program, or opens an address."""
    if words and words[0].lower().startswith(("http://", "https://")):
        call.contact(words[0], "fetch")
    else:
        run(call, words)


def end_processes(call: Call, names: list[str]) -> None:
    """With no names, they were picked by id."""
    for name in names:
        call.run(["killall", marks.shown(name).lower().removesuffix(".exe").replace("*", "") or "*"])
    call.effect("change")
