"""The data folder: the keyring, the newest signed head and, by default, the database."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec

from tiergate.audit.heads import Head
from tiergate.errors import DamagedLogError, SetupError
from tiergate.store.keyring import Keyring, Stored


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "tiergate.db"
        self.keyring_file = path / "keys" / "keyring.json"
        self.head_file = path / "heads" / "latest"
        self.unsigned = path / "unsigned"  # the head of records that the store failed before anyone could sign
        self.backup_marker = path / "is-backup"  # from `db backup` until a recovery has ended
        self.recovering = path / "recovering"  # there until a recovery has ended
        self.retention_paused = path / "retention-paused"  # from a recovery until someone applies retention by hand
        self.erasures = path / "erasures"  # ids of erased runs: a restored database would not know of the latest

    def is_backup(self) -> bool:
        return os.path.lexists(self.backup_marker)

    def backup_refusal(self) -> SetupError:
        """A record added to a backup would fork the log, and what was spent since could be spent again."""
        return SetupError(
            f"{self.path} is a backup, which can be read but not served or changed.",
            "To restore from it, stop every gateway and run `tiergate audit recover` on it.",
        )

    def require_no_recovery(self) -> None:
        if self.recovering.exists():
            raise SetupError("A recovery of this store did not end.", "Run `tiergate audit recover` again.")

    def end_recovery(self) -> None:
        # The marker goes last. Without it, a repeated recovery would turn to the configured database.
        for path in (self.recovering, self.backup_marker):
            path.unlink(missing_ok=True)
            sync(self.path)

    @contextmanager
    def locked(self, name: str = "lock", patience: float | None = None) -> Iterator[None]:
        """Keeps other processes from setting the folder up, or signing a head, at the same time."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with (self.path / name).open("a") as lock:
                _take(lock, patience)
                yield
        except OSError as error:
            cause = "It is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise SetupError(
                f"Cannot write to the data folder {self.path}: {cause}.", "Name another with --data."
            ) from None

    def keyring(self) -> Keyring:
        try:
            return Keyring(msgspec.json.decode(self.keyring_file.read_bytes(), type=Stored))
        except FileNotFoundError:
            if self.is_backup():
                raise SetupError(
                    f"{self.path} is a backup without keys.",
                    "Put keys/keyring.json back, or verify it with `tiergate audit verify --key` and its key.pub.",
                ) from None
            raise SetupError(
                f"There is no Tiergate data in {self.path}.", "Name the gateway's folder with --data."
            ) from None
        except OSError as error:
            raise SetupError(f"Cannot read {self.keyring_file}: {error.strerror}.") from None
        except (msgspec.DecodeError, ValueError) as error:
            if str(error).endswith("`$.version`"):
                raise SetupError(
                    f"{self.keyring_file} is from a newer Tiergate.", "Upgrade Tiergate to open it."
                ) from None
            raise SetupError(f"{self.keyring_file} is damaged: {error}.", "Restore it from a backup.") from None

    def save_keyring(self, keyring: Keyring) -> None:
        replace_file(self.keyring_file, msgspec.json.format(msgspec.json.encode(keyring.stored)))

    def head(self) -> str:
        try:
            return self.head_file.read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            raise DamagedLogError(
                f"The signed head {self.head_file} is missing, so nothing shows that the log is whole.",
                "Restore it from a backup.",
                kind="missing",
            ) from None
        except OSError as error:
            raise SetupError(f"Cannot read {self.head_file}: {error.strerror}.") from None

    def save_head(self, note: str) -> None:
        replace_file(self.head_file, note.encode())

    def unsigned_head(self) -> Head | None:
        try:
            return Head.claimed(self.unsigned.read_text(encoding="utf-8", errors="replace"))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise SetupError(f"Cannot read {self.unsigned}: {error.strerror}.") from None

    def note_erasure(self, run: str) -> None:
        if self.is_backup():
            raise self.backup_refusal()
        with self.locked(), self.erasures.open("a") as file:
            file.write(f"{run}\n")
            file.flush()
            os.fsync(file.fileno())

    def erased_runs(self) -> set[str]:
        return set(self.erasures.read_text().split()) if self.erasures.exists() else set()


def _take(lock: IO[str], patience: float | None) -> None:
    if patience is None:
        return fcntl.flock(lock, fcntl.LOCK_EX)
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.005)
    raise SetupError(f"Another process has held {lock.name} for {patience:g} s.", "End it if it has stalled.")


def replace_file(path: Path, content: bytes) -> None:
    """After a crash the file is the old one or the new one, never part of either."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    draft = path.with_suffix(".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    sync(path.parent, path.parent.parent)


def sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
