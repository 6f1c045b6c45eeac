"""Relative paths are read against the run's workdir, so those of an agent in another folder are spelt out."""

import posixpath
from typing import Any

from tiergate_classifiers.calls.command_tools import FOLDER_KEYS
from tiergate_classifiers.calls.names import fold_key, word_set

# Each with the argument, if any, that moves it to another folder. Codex gives a command's folder as the event's cwd.
SHELLS = {
    "Bash": "",
    "Monitor": "",
    "PowerShell": "",
    "run_shell_command": "dir_path",
    "Shell": "working_directory",
}
_SEARCHES = word_set("Glob Grep LS glob grep_search search_file_content list_directory")
_PATH_KEYS = word_set("path file_path filePath notebook_path dir_path absolute_path target_directory")
_PATCH_HEADS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


def anchored(tool: str, arguments: dict[str, Any], cwd: str, workdir: str | None) -> dict[str, Any]:
    """An MCP tool's paths are left alone: they are its server's to resolve."""
    if tool in SHELLS:
        if isinstance(own := arguments.get(SHELLS[tool]), str) and own and SHELLS[tool]:
            return arguments if cwd == workdir else arguments | {SHELLS[tool]: _from(cwd, own)}
        # A folder that the tool would ignore must not stand in for the real one.
        named = any(fold_key(key) in FOLDER_KEYS for key in arguments)
        return arguments | {"cwd": cwd} if named or cwd != workdir else arguments
    if cwd == workdir or tool.lower().startswith(("mcp_", "mcp:")):
        return arguments
    if tool == "apply_patch":
        return {key: _patch(cwd, value) if isinstance(value, str) else value for key, value in arguments.items()}
    keys = (_PATH_KEYS | {"include", "paths"}) if tool == "read_many_files" else _PATH_KEYS
    places = {key: _from(cwd, value) for key, value in arguments.items() if key in keys and value}
    return arguments | (places or ({"path": cwd} if tool in _SEARCHES else {}))


def _from(cwd: str, path: Any) -> Any:
    if isinstance(path, list):
        return [_from(cwd, one) for one in path]
    if not isinstance(path, str) or path.lstrip().startswith(("/", "~", "file:")):
        return path
    return posixpath.join(cwd, path.strip())


def _patch(cwd: str, text: str) -> str:
    def moved(line: str) -> str:
        head, _, path = line.partition(":")
        return f"{head}: {_from(cwd, path.strip())}" if line.lstrip().startswith(_PATCH_HEADS) else line

    return "\n".join(map(moved, text.split("\n")))
