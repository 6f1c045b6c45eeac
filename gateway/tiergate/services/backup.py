"""A copy of a SQLite store, taken while it is in use. The copy is a data folder, and appears whole or not at all."""

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Engine

from tiergate.config.settings import Config
from tiergate.config.setup import Setup
from tiergate.errors import InvalidError, SetupError, StoreError
from tiergate.policy.rego_folder import Rules
from tiergate.services.evidence import open_engine, verify_store
from tiergate.store import log
from tiergate.store.folder import DataFolder, replace_file, sync
from tiergate.store.store import connected

PUBLIC_KEY = "key.pub"
_MARKER = b"This folder is a backup. To serve it, run `tiergate audit recover`, which removes this file.\n"


class Backup(NamedTuple):
    folder: str
    records: int
    head: str
    has_keys: bool
    has_configuration: bool
    has_rego: bool


def back_up(setup: Setup, target: Path, *, keys: bool) -> Backup:
    """It migrates nothing and records nothing, so it works on a store whose disk is full."""
    folder, target = DataFolder(setup.data), target.expanduser().absolute()
    with open_engine(setup) as engine:
        if engine.dialect.name != "sqlite":
            raise InvalidError(
                "This store is in PostgreSQL, which has its own tools.",
                f"Copy the folder {setup.data} first, and then run pg_dump. Restore the two together.",
            )
        folder.keyring()
        folder.require_no_recovery()
        if os.path.lexists(target):
            raise InvalidError(f"{target} exists already, and a backup replaces nothing.", "Name a new folder.")
        try:
            with tempfile.TemporaryDirectory(".partial", f".{target.name}.", target.parent) as scratch:
                (draft := Path(scratch, "data")).mkdir(0o700)
                made = _copy(setup, engine, DataFolder(draft), keys)
                draft.rename(target)
            sync(target.parent)
        except (OSError, StoreError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            raise SetupError(f"No backup was made in {target}: {cause}", "Check its disk and its folder.") from None
    return made._replace(folder=str(target))


def _copy(setup: Setup, engine: Engine, copy: DataFolder, keys: bool) -> Backup:
    folder, alone = DataFolder(setup.data), Setup(Config(), copy.path)
    # The heads come first. Read after the store, they could cover records that were added in between.
    with folder.locked(patience=log.LOCK_SECONDS):
        keyring, note = folder.keyring(), folder.head()
        heads = {path.name: path.read_bytes() for path in folder.head_file.parent.iterdir() if path.suffix != ".new"}
    copy.database.touch(0o600)
    with log.existing(engine, folder) as connection:
        # One snapshot, which holds up no writer, and without the free pages in which erased text could linger.
        connection.exec_driver_sql("VACUUM INTO ?", (str(copy.database),))
    with open_engine(alone) as copied, connected(copied) as connection:
        tree = log.continued(connection, keyring.public.open(note))
    # Committed records are a prefix of the live log for good, so a head over all of them forks nothing.
    note = keyring.signer.sign(tree.size, tree.root())
    for name, content in (heads | {folder.head_file.name: note.encode()}).items():
        replace_file(copy.head_file.with_name(name), content)
    replace_file(copy.path / PUBLIC_KEY, f"{keyring.public}\n".encode())
    replace_file(copy.backup_marker, _MARKER)
    if keys:
        copy.save_keyring(keyring)
    # Restored without the file that it held, the folder would be served with none of the team's rules.
    configuration = setup.file if keys and setup.file and setup.file.parent == setup.data else None
    if configuration:
        replace_file(copy.path / configuration.name, setup.source)
    for path in (folder.erasures, folder.retention_paused):
        if path.exists():
            replace_file(copy.path / path.name, path.read_bytes())
    has_rego = keys and _copy_rego(setup, copy.path)
    records = verify_store(alone, keys=keyring.public).records
    sync(copy.database, copy.path)
    return Backup(str(copy.path), records, note, keys, configuration is not None, has_rego)


def _copy_rego(setup: Setup, copy: Path) -> bool:
    """Only from inside the data folder. Rules that cannot be read do not hold up a backup of the log."""
    if setup.rego is None or not (rego := Path(os.path.normpath(setup.rego))).is_relative_to(setup.data):
        return False
    try:
        rules = Rules.read(setup)
    except SetupError:
        return False
    for path, content in rules.files.items() if rules else ():
        inside = rego.relative_to(setup.data) / path.relative_to(setup.rego)
        for folder in reversed(inside.parents):
            (copy / folder).mkdir(0o700, exist_ok=True)
        replace_file(copy / inside, content)
        sync(*(copy / folder for folder in inside.parents))
    return True
