"""Whether the gateway would open its store. Nothing is created, migrated or signed."""

import os

from tiergate.config.setup import Setup
from tiergate.errors import SetupError, StoreError
from tiergate.services.doctor.finding import Seen
from tiergate.services.evidence import open_engine
from tiergate.store import log
from tiergate.store.engine import exists, revision
from tiergate.store.folder import DataFolder
from tiergate.store.store import connected


def check(setup: Setup) -> Seen:
    folder = DataFolder(setup.data)
    nearest = next(path for path in (setup.data, *setup.data.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.R_OK | os.W_OK | os.X_OK)):
        raise SetupError(f"{nearest} is not a folder that this user can write to.", "Name another with --data.")
    try:
        if os.path.lexists(folder.keyring_file) or os.path.lexists(folder.head_file):
            return _continues(setup, folder)
        _require_empty(setup)
    except StoreError as error:
        raise SetupError(str(error), "Check that the database is up and whole, and the setting database.") from None
    return "warning", f"There is no data in {setup.data} yet. `tiergate serve` makes it, or name another with --data."


def _require_empty(setup: Setup) -> None:
    with open_engine(setup) as engine:
        if exists(engine):
            with connected(engine) as connection:
                if revision(connection):
                    remedy = "Name the gateway's folder with --data, or restore its keys from a backup."
                    raise SetupError(f"The database holds a store, but {setup.data} has no keys.", remedy)


def _continues(setup: Setup, folder: DataFolder) -> Seen:
    folder.require_no_recovery()
    if folder.is_backup():
        raise folder.backup_refusal()
    keys = folder.keyring().public
    # The heads come first. Read after the store, they could cover records that were added in between.
    head = keys.open(folder.head())
    witnessed = list(map(keys.open, log.witnessed(keys, setup.config.audit.witness_folders)))
    with open_engine(setup) as engine, log.existing(engine, folder) as connection:
        size = log.continued(connection, head).size
        for other in witnessed:
            log.require_prefix(connection, other)
    seen = f"Its {size} records continue the signed head, which covers {head.size}."
    if folder.keyring_file.stat().st_mode & 0o077:
        return "warning", f"{seen} But {folder.keyring_file} is open to other users: chmod 600 it."
    return "ok", f"{seen} `tiergate audit verify` checks each one."
