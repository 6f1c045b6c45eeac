"""Bringing a store to this version's schema, without serving it."""

from typing import NamedTuple

from tiergate.config.setup import Setup
from tiergate.services.evidence import open_engine
from tiergate.store import log
from tiergate.store.engine import REVISION, exists, revision
from tiergate.store.folder import DataFolder
from tiergate.store.store import connected


class Upgrade(NamedTuple):
    before: str | None  # None if there was no store
    after: str


def upgrade(setup: Setup) -> Upgrade:
    """Also refuses whatever store a gateway would."""
    with open_engine(setup) as engine:
        before = None
        if exists(engine):
            with connected(engine) as connection:
                before = revision(connection)
        log.prepare(engine, DataFolder(setup.data), setup.config.audit.witness_folders)
    return Upgrade(before, REVISION)
