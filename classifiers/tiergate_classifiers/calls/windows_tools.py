"""Tools whose commands are PowerShell's, always or when the call shows that it is made on Windows."""

from tiergate_classifiers.calls import command_tools as commands
from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.shell import read_argv
from tiergate_classifiers.calls.shell.windows.places import on_a_drive

_POWERSHELL = ("pwsh.exe", "-Command")
_SHELLS = {"pwsh": _POWERSHELL, "powershell": _POWERSHELL, "cmd": ("cmd.exe", "/c")}
_MOST_FOLDERS = 3


def powershell(call: Call, shell: tuple[str, str] = _POWERSHELL) -> None:
    folders = {call.locate(folder.replace("\\", "/")) or call.cwd for folder in call.texts(commands.FOLDER_KEYS)}
    if len(folders) > _MOST_FOLDERS:
        call.effect("unreadable", f"{call.tool} is given more than {_MOST_FOLDERS} folders to run in")
        return
    for cwd in sorted(folders, key=str) or [call.cwd]:
        for command in call.texts(commands.COMMAND_KEYS, required=True):
            read_argv([*shell, command], call.facts, cwd, call.home)


def shell_of_the_system(call: Call) -> None:
    """Codex and Gemini CLI use PowerShell on Windows, through the tools that run Bash elsewhere."""
    named = [name.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe") for name in call.texts(["shell"])]
    here = call.cwd is not None and on_a_drive(call.cwd)
    there = any(isinstance(folder, str) and on_a_drive(folder) for folder in call.values(commands.FOLDER_KEYS))
    shell = _SHELLS.get(named[0]) if named else _POWERSHELL if here or there else None
    if shell:
        powershell(call, shell)
    # The model writes the arguments, so they cannot stop a command in a Unix workdir from being read as Bash.
    if not shell or not (here or call.cwd is None or (named and call.tool == "exec_command")):
        commands.shell(call)
