"""What the folder's gateway last put in force, so that commands on the store work whatever the file and the shell hold.

It is sealed because the file and its variables hold secrets. A command needs even those that it does not use, to keep
them out of what it records.
"""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag

from tiergate.config import setup as setups
from tiergate.config import yaml_file
from tiergate.config.settings import Config
from tiergate.config.setup import Setup, configured
from tiergate.errors import SetupError
from tiergate.store.folder import DataFolder, replace_file
from tiergate.store.keyring import Keyring

_NAME = "served"
_SQLITE = "sqlite:///"
_LOCK_SECONDS = 10


class _Stored(msgspec.Struct):
    file: bytes | None
    source: bytes
    variables: dict[str, str]
    host: str
    port: int
    workdir: bytes | None  # where the path of the database starts, if it is relative
    folder: bytes
    identity: tuple[int, int]


class Served:
    def __init__(self, data: Path, stored: _Stored) -> None:
        self._data, self._stored = data, stored
        self.file = data / os.fsdecode(stored.file) if stored.file else None

    def setup(self) -> Setup:
        setup = self._bare()
        if self.file:
            setup = configured(setup, self.file, self._stored.source, self._stored.variables)
        if (path := _relative_database(setup.config)) and (workdir := self._stored.workdir):
            database = _SQLITE + os.path.join(os.fsdecode(workdir), path)  # noqa: PTH118
            setup = replace(setup, config=setup.config.model_copy(update={"database": database}))
        return setup

    def reread(self, file: Path | None, forgetting: Collection[str] = ()) -> Setup:
        """Under a file as it is now. The gateway's own file gets its variables where this process has none."""
        file = file or self.file or setups.find(self._data)
        if file is None:
            return self._bare()
        file = file.expanduser()
        kept = self._stored.variables if self.file and os.path.realpath(file) == os.path.realpath(self.file) else {}
        kept = {name: value for name, value in kept.items() if name not in forgetting}
        return configured(self._bare(), file, None, kept | {name: value for name, value in os.environ.items() if value})

    @property
    def copied_from(self) -> str | None:
        """Both signs are needed: a mount gives one folder two paths, and some file systems renumber their files."""
        original = os.fsdecode(self._stored.folder)
        same = os.path.realpath(self._data) == original or _identity(self._data) == self._stored.identity
        return None if same else original

    def differing_variables(self) -> list[str]:
        return [name for name, value in self._stored.variables.items() if os.environ.get(name) not in (None, "", value)]

    def database_variables(self) -> set[str]:
        return yaml_file.variables_of(self.file, self._stored.source, "database") if self.file else set()

    def differs_from_file(self) -> bool:
        try:
            return self.file is not None and self.file.read_bytes() != self._stored.source
        except OSError:
            return True

    def _bare(self) -> Setup:
        return Setup(Config(), self._data, host=self._stored.host, port=self._stored.port)


def save(setup: Setup, keyring: Keyring) -> None:
    # A file inside the folder moves with it.
    file = os.fsencode(setup.file.name if setup.file.parent == setup.data else setup.file) if setup.file else None
    with DataFolder(setup.data).locked(patience=_LOCK_SECONDS):
        workdir = bytes(Path.cwd()) if _relative_database(setup.config) else None
        folder = bytes(setup.data.resolve()), _identity(setup.data)
        stored = _Stored(file, setup.source, dict(setup.variables), setup.host, setup.port, workdir, *folder)
        replace_file(setup.data / _NAME, keyring.seal(msgspec.msgpack.encode(stored), _NAME))


def find(data: Path) -> Served | None:
    """None if no gateway has served the folder, or not with the keys that it holds now."""
    try:
        plain = DataFolder(data).keyring().unseal((data / _NAME).read_bytes(), _NAME)
        return Served(data, msgspec.msgpack.decode(plain, type=_Stored))
    except (OSError, SetupError, KeyError, ValueError, InvalidTag, msgspec.DecodeError):
        return None


def reread(file: Path | None, data: Path) -> Setup:
    """The file that the folder's gateway last started with comes before any that is only found."""
    if found := find(data):
        return found.reread(file)
    folder = DataFolder(data)
    if file is None and (data / _NAME).exists() and folder.keyring_file.exists():
        folder.keyring()
        # To go on under whatever is found could mean another store, and no redaction.
        raise SetupError(
            f"{data / _NAME}, which names the gateway's configuration, cannot be read.",
            "Name the file with --config or, if there is none, delete this one.",
        )
    return setups.load(file, data)


def _identity(folder: Path) -> tuple[int, int]:
    """With the device, since a snapshot keeps its files' numbers."""
    return (found := folder.stat()).st_dev, found.st_ino


def _relative_database(config: Config) -> str | None:
    url = config.database or ""
    return url.removeprefix(_SQLITE) if url.startswith(_SQLITE) and not url.startswith(f"{_SQLITE}/") else None
