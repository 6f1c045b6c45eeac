"""Where a path leads, worked out from its text. Symbolic links are not followed."""

import re
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.globs import Name, expands_to, plain, wildcard

TEMP_FOLDERS = (
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "/var/folders",
    "/private/tmp",
    "/private/var/tmp",
    "/private/var/folders",
)
_STREAMS = frozenset(
    f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "stdin", "stdout", "stderr", "tty")
)
_STREAM_FOLDERS = ("/dev/fd/", "/dev/pts/", "/proc/self/fd/")
_WINDOWS_TEMP = re.compile(
    r"(?:(?:/[a-z]:|(?:/mnt|/cygdrive)?/[a-z])/(?:users/[^/]+/appdata/local/temp|windows/temp)|/[a-z]:/te?mp"
    r"|~/appdata/local/temp)(?![^/])",
    re.IGNORECASE,
)
# Plans and memory that coding agents keep in their configuration folders.
_AGENT_FOLDERS = {
    agent: re.compile(f"(?:{folders})(?![^/])")
    for agent, folders in {
        "claude": "plans|todos|tasks|agent-memory|memory|projects/[^/]+/memory",
        "codex": "plans|memories",
        "cursor": "plans",
        "gemini": "tmp",
        "opencode": "plans?",
        "copilot": "session-state",
    }.items()
}
_AGENT = re.compile(rf"(?<![a-z])({'|'.join(_AGENT_FOLDERS)})(?![a-z])")
_CONFIGURATION = re.compile(r"[-_](?:config|home|data|profiles?)\Z")
# Claude Code names a project's folder after its path, so this is its memory wherever it lies.
_PROJECT_MEMORY = re.compile(r"/projects/(?:[A-Z]-)?-[^/]+/memory(?![^/])")
_SYSTEM_FOLDERS = tuple(
    plain(name)
    for names in (
        ("bin", "boot", "dev", "etc", "home", "lib", "lib32", "lib64", "opt", "proc", "root", "run", "sbin"),
        ("srv", "sys", "usr", "var", "Applications", "Library", "System", "Users", "Volumes", "private"),
    )
    for name in names
)
_DISKS = tuple(
    wildcard(name)
    for names in (
        ("sd[a-z]*", "hd[a-z]*", "vd[a-z]*", "xvd[a-z]*", "nvme[0-9]*", "mmcblk[0-9]*", "md[0-9]*", "dm-[0-9]*"),
        ("disk*", "rdisk[0-9]*", "ada[0-9]*", "da[0-9]*", "mapper", "md", "block", "root"),
    )
    for name in names
)
_LONGEST_CACHED = 256
_EVERYTHING = frozenset({"*", "**", ".*", ".[!.]*", ".[^.]*", ".??*", "?*"})


def normalise(path: str, cwd: str | None, home: str = "~") -> str:
    """The path in the form that `PathUse` describes, as seen from `cwd`."""
    # The system reads no further than a NUL.
    path = (file_url_path(path) or path).partition("\0")[0]
    if _has_drive(path):
        path = "/" + path.replace("\\", "/")
    elif path.startswith("~"):
        path = _expand_home(path, home)
    if not path.startswith("/") and path.partition("/")[0] != "~":
        folder = "." if cwd is None else _folder(cwd, home)
        path = f"{folder}/{path}"
    return _collapse(path, cwd, home)


def file_url_path(url: str) -> str | None:
    """The path that a `file:` URL names, or None for any other text."""
    if url[:6].lower() not in ("file:/", "file:\\"):
        return None
    rest = url[5:].replace("\\", "/").partition("#")[0].partition("?")[0]
    if rest.startswith("//"):
        host, slash, path = rest[2:].partition("/")
        # A client that only cuts off the scheme takes a lone host for a file's name.
        rest = slash + path if slash else host or "/"
    return unquote(rest)


def home_of(workdir: str | None) -> str:
    """The home folder that holds the workdir, or `~` if none does."""
    if workdir is None:
        return "~"
    return _home_of(workdir) if len(workdir) < _LONGEST_CACHED else _home_of.__wrapped__(workdir)


@lru_cache(maxsize=256)
def _home_of(workdir: str) -> str:
    parts = split(_folder(workdir, "~"))
    return "/".join(parts[: home_depth(parts)]) or "~"


def split(path: str) -> list[str]:
    """The parts of a normalised path. The first is its start: empty for the root, else `~`, `.` or `..`."""
    return [""] if path == "/" else path.split("/")


def home_depth(parts: list[str]) -> int:
    """How many of the leading parts name a home folder; 0 if the path is in none."""
    if parts[0] == "~":
        return 1
    if parts[:2] == ["", "root"]:
        return 2
    if len(parts) > 3 and parts[1][1:] == ":" and parts[2].lower() == "users":
        return 4
    return 3 if len(parts) > 2 and parts[:2] in (["", "home"], ["", "Users"]) else 0


def names(use: PathUse, *, fold: bool = False) -> list[Name]:
    """The parts of the use's path, with wildcards read if it is a glob, in lower case if `fold` is set."""
    read = wildcard if use.glob else plain
    return [read(part) for part in split(use.path.lower() if fold else use.path)]


def is_wipe(use: PathUse, home: str) -> bool:
    """Whether the use destroys the root, a system or home folder, all that one holds, or a disk."""
    if use.access == "write":
        return use.path.startswith("/dev/") and any(expands_to(names(use)[2], disk) for disk in _DISKS)
    if use.access != "delete" or not (use.recursive or (use.glob and "**" in use.path)):
        return False
    parts = _emptied(use)
    if is_root_or_home(use, home):
        return True
    if len(parts) != 2 or parts[0]:
        return False
    return any(expands_to(names(use)[1], folder) for folder in _SYSTEM_FOLDERS)


def is_root_or_home(use: PathUse, home: str) -> bool:
    """Whether the path is the root, a home folder, or all that one of them holds."""
    parts = _emptied(use)
    is_drive = len(parts) == 2 and not parts[0] and parts[1][1:] == ":"
    return parts == [""] or is_drive or len(parts) == home_depth(parts) or parts == split(home)


def _emptied(use: PathUse) -> list[str]:
    """The parts of the path, without the globs at its end that take everything."""
    parts = split(use.path)
    while use.glob and parts[-1] in _EVERYTHING and len(parts) > 1:
        parts.pop()
    return parts


def zone(use: PathUse, workdir: str | None) -> Literal["workdir", "temp", "outside"]:
    """Where the use lies. Of a workdir and a temp folder that both hold it, the inner one counts."""
    path = use.path
    if path in _STREAMS or path.startswith(_STREAM_FOLDERS):
        return "temp"
    root = "." if workdir is None else _folder(workdir, home_of(workdir))
    temp = _temp_folder(path, root)
    if _holds(root, path) and (temp is None or len(root) >= len(temp)):
        return "workdir"
    if temp is None or (path == temp and use.access == "delete"):
        return "outside"
    # Temp folders are exempt from a write scope, so a use that can reach the workdir is not one of theirs.
    return "workdir" if _holds(temp, root) and _may_reach(use, root) else "temp"


@lru_cache(maxsize=256)
def _short_folder(cwd: str, home: str) -> str:
    return normalise(cwd, None, home)


def _folder(cwd: str, home: str) -> str:
    return _short_folder(cwd, home) if len(cwd) < _LONGEST_CACHED else normalise(cwd, None, home)


def _has_drive(path: str) -> bool:
    return path[1:3] in (":\\", ":/") and path[0].isascii() and path[0].isalpha()


def _expand_home(path: str, home: str) -> str:
    user, slash, rest = path[1:].partition("/")
    if not user:
        return home + slash + rest
    if user == "+":
        return "." + slash + rest
    if not user.replace("-", "_").replace(".", "_").isidentifier():
        return path
    if home.endswith(f"/{user}"):
        return home + slash + rest
    return ("/root" if user == "root" else f"/home/{user}") + slash + rest


def _collapse(path: str, cwd: str | None, home: str) -> str:
    if not ("/." in path or "//" in path or "/proc" in path or path.endswith("/")):
        return path or "/"
    start, *rest = path.split("/")
    parts = [start]
    followed_cwd = False
    for part in rest:
        if part in ("", "."):
            continue
        if part != "..":
            # The kernel's own links are the only ones whose targets are known.
            in_process = len(parts) == 3 and parts[:2] == ["", "proc"]
            if in_process and part == "root":
                parts = [""]
            elif in_process and part == "cwd" and parts[2] == "self" and not followed_cwd:
                parts = split("." if cwd is None else _folder(cwd, home))
                followed_cwd = True
            else:
                parts.append(part)
        elif parts[-1] == "..":
            parts.append(part)
        elif len(parts) > 1:
            parts.pop()
        elif parts[0] == ".":
            parts = [".."]
        elif parts[0] == "~":
            parts = ["", "home"]
    return "/".join(parts) or "/"


def _holds(folder: str, path: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _temp_folder(path: str, workdir: str) -> str | None:
    for folder in TEMP_FOLDERS:
        if path.startswith(folder) and _holds(folder, path):
            return folder
    # A project's own `.claude/plans` is a part of it.
    if _holds(workdir, path) and workdir != "/" and workdir != home_of(workdir):
        return None
    if match := _WINDOWS_TEMP.match(path) or _PROJECT_MEMORY.search(path):
        return path[: match.end()]
    return _agent_folder(path) if _AGENT.search(path.lower()) else None


def _agent_folder(path: str) -> str | None:
    """A configuration folder is hidden, lies in a hidden one or is called so. `~/code/claude-tools` is a project."""
    end, hidden = 0, False
    for part in split(path):
        end += len(part) + 1
        hidden |= (part.startswith(".") and part.strip(".") != "") or part == "AppData"
        agent = named[1] if (named := _AGENT.search(part.lower())) else None
        is_own = agent and (part.startswith(".") or (hidden and part.lower() == agent) or _CONFIGURATION.search(part))
        if agent and is_own and (match := _AGENT_FOLDERS[agent].match(path, end)):
            return path[: match.end()]
    return None


def _may_reach(use: PathUse, folder: str) -> bool:
    parts, wanted = names(use), split(folder)
    for part, want in zip(parts, wanted, strict=False):
        if use.glob and part.text == "**":
            return True
        if not expands_to(part, plain(want)):
            return False
    return len(parts) >= len(wanted) or (use.recursive and use.access == "delete")
