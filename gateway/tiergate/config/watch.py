"""Whether files have changed, and whether one looks unfinished. Paths are polled, so renames and links count."""

import fcntl
import os
import signal
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_SIGNAL = "send SIGHUP to `tiergate serve`"


class Stamp(NamedTuple):
    inode: tuple[int, int]
    version: tuple[int, int, int]
    being_written: bool


class Files(NamedTuple):
    """Files as they were when they were read."""

    stamps: Mapping[Path, Stamp | None]
    contents: Mapping[Path, bytes]

    def unfinished(self, before: "Files", harmless: Path | None) -> tuple[str, str] | None:
        """The doubt and its remedy. Half a file is often valid, so parsing it proves nothing.

        `harmless` is a file that is known to be no laxer for what it has lost.
        """
        for path, content in self.contents.items():
            now, then, whole = self.stamps.get(path), before.stamps.get(path), before.contents.get(path, b"")
            if now and now.being_written:
                return f"{path} is still open for writing.", f"Close it, or {_SIGNAL}."
            in_place = now and then and now.inode == then.inode
            if in_place and path != harmless and whole.startswith(content) and whole[len(content) :].strip():
                return (
                    f"{path} has only lost its end, as it would if writing it had failed.",
                    f"If you meant to delete those lines, add a comment as its last line, or {_SIGNAL}.",
                )
        return None


def stamps(paths: Iterable[Path]) -> dict[Path, Stamp | None]:
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> Stamp | None:
    with suppress(OSError):
        if path.is_file():
            found = path.stat()
            version = (found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            return Stamp((found.st_dev, found.st_ino), version, _is_being_written(path))
    return None


def _is_being_written(path: Path) -> bool:
    """Linux gives a file's owner a lease on it unless it is open for writing. Others cannot tell."""
    if not hasattr(fcntl, "F_SETLEASE"):
        return False
    try:
        with path.open("rb") as file:
            # A writer that comes during the lease is announced by a signal, and the default one would end us.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError) and _is_local(path)
    return False


def _is_local(path: Path) -> bool:
    """NFS and SMB refuse leases for reasons of their own."""
    device = path.stat().st_dev
    if os.major(device):
        return True
    with suppress(OSError):
        for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
            if line.split()[2] == f"0:{os.minor(device)}":
                return not line.partition(" - ")[2].startswith(("nfs", "cifs", "smb"))
    return True
