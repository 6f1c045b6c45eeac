"""A copy of the configuration in force, so that commands on the store work whatever its file holds by now.

`${NAME}` is left unexpanded, and the copy is sealed because the file may also spell a secret out.
"""

import os
from dataclasses import replace
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag

from tiergate.config.settings import Config
from tiergate.config.setup import Setup, configured, with_served_address
from tiergate.errors import SetupError
from tiergate.store.folder import DataFolder, replace_file
from tiergate.store.keyring import Keyring

_NAME = "served-source"
_SQLITE = "sqlite:///"
_LOCK_SECONDS = 10


class _Stored(msgspec.Struct):
    file: bytes | None
    source: bytes
    workdir: bytes | None  # where the path of the database starts, if it is relative


class Served:
    def __init__(self, data: Path, stored: _Stored) -> None:
        self._data, self._stored = data, stored
        self.file = data / os.fsdecode(stored.file) if stored.file else None

    def setup(self) -> Setup:
        setup = with_served_address(Setup(Config(), self._data))
        if self.file:
            setup = configured(setup, self.file, self._stored.source)
        if (path := _relative_database(setup.config)) and (workdir := self._stored.workdir):
            database = _SQLITE + os.path.join(os.fsdecode(workdir), path)  # noqa: PTH118
            setup = replace(setup, config=setup.config.model_copy(update={"database": database}))
        return setup

    def differs_from_file(self) -> bool:
        try:
            return self.file is not None and self.file.read_bytes() != self._stored.source
        except OSError:
            return True


def save(setup: Setup, keyring: Keyring) -> None:
    # A file inside the folder moves with it.
    file = os.fsencode(setup.file.name if setup.file.parent == setup.data else setup.file) if setup.file else None
    with DataFolder(setup.data).locked(patience=_LOCK_SECONDS):
        stored = _Stored(file, setup.source, bytes(Path.cwd()) if _relative_database(setup.config) else None)
        replace_file(setup.data / _NAME, keyring.seal(msgspec.msgpack.encode(stored), _NAME))


def find(data: Path) -> Served | None:
    """None if no gateway has served the folder, or not with the keys that it holds now."""
    try:
        plain = DataFolder(data).keyring().unseal((data / _NAME).read_bytes(), _NAME)
    except (OSError, SetupError, KeyError, ValueError, InvalidTag):
        return None
    return Served(data, msgspec.msgpack.decode(plain, type=_Stored))


def _relative_database(config: Config) -> str | None:
    url = config.database or ""
    return url.removeprefix(_SQLITE) if url.startswith(_SQLITE) and not url.startswith(f"{_SQLITE}/") else None
