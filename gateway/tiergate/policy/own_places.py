"""The gateway's own files and addresses, which no agent's call may reach."""

import os
import re
import socket
import tempfile
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Literal

from tiergate.config.setup import Setup
from tiergate.errors import SetupError
from tiergate.metrics import workers_folder
from tiergate.policy.opa_process import FOLDER_PREFIX, FOLDER_SUFFIX, find_program
from tiergate.policy.rego_folder import listed
from tiergate_classifiers.calls.facts import HostUse, PathUse
from tiergate_classifiers.calls.hosts import host_use, is_link_local, is_loopback
from tiergate_classifiers.calls.paths import home_of
from tiergate_classifiers.calls.patterns import PathSet

_THIS_MACHINE = "localhost"


class OwnPlaces:
    def __init__(self, setup: Setup) -> None:
        config = setup.config
        database = (config.database or "").partition("?")[0]
        stores = [setup.data / "tiergate.db"]
        if database.startswith("sqlite:///"):
            stores.append(Path(database.removeprefix("sqlite:///")))
        files = [setup.data / "keys/keyring.json", setup.data / "heads/latest"]
        files += [Path(f"{store}{ending}") for store in stores for ending in ("", "-wal", "-shm")]
        self._data = _patterns(setup.data, *files)
        self._own = {str(path) for path in _spellings(setup.data, *files)}
        self._parts = {part.lower() for path in _spellings(*files) for part in path.parts}
        self._config = _patterns(*filter(None, (setup.file, workers_folder()))) + _rego_patterns(setup)
        last_names = (pattern.rpartition("/")[2].lower() for pattern in (*self._data, *self._config))
        spelt = {"~", *(re.split(r"[^\w.-]", name)[0] for name in last_names)}
        self._last_name = re.compile("|".join(map(re.escape, spelt)))
        self._names = {setup.host.lower(), socket.gethostname().lower()}
        self._addresses: set[tuple[str, int | None]] = {(_THIS_MACHINE, setup.port)}
        # Whoever reaches the team's OPA can replace its rules.
        for url in (config.public_url, *config.other_urls, config.policy and config.policy.url):
            if url and (use := host_use(url, "fetch")):
                self._addresses.add(self._address(use))

    def protection(self, use: PathUse, workdir: str | None) -> str | None:
        # A plain path is one of them, or beneath one, only if it spells its name.
        if not (use.glob or use.recursive or self._last_name.search(use.path.lower())):
            return None
        if _compiled(self._data, workdir).touches(use) and self._singles_out(use):
            return "the gateway's own data"
        if use.access in ("write", "delete") and _compiled(self._config, workdir).touches(use):
            return "the gateway's configuration"
        return None

    def kind(self, use: HostUse) -> Literal["remote", "loopback", "link_local", "gateway"]:
        if self._address(use) in self._addresses:
            return "gateway"
        return "loopback" if is_loopback(use.host) else "link_local" if is_link_local(use.host) else "remote"

    def _singles_out(self, use: PathUse) -> bool:
        """Listing does not, nor a glob that fits none of the files, nor searching a whole disk or home folder."""
        name = use.path.rpartition("/")[2].lower()
        if use.access == "list" or (use.glob and not any(fnmatchcase(part, name) for part in self._parts)):
            return False
        folder = re.sub(r"(/\*+)+$", "", use.path)
        broad = folder == home_of(folder) or re.fullmatch(r"(/[^/*?\[]*)?", folder) is not None
        return use.access == "delete" or not broad or folder in self._own

    def _address(self, use: HostUse) -> tuple[str, int | None]:
        return _THIS_MACHINE if use.host in self._names or is_loopback(use.host) else use.host, use.port


def _rego_patterns(setup: Setup) -> tuple[str, ...]:
    """The team's folder, what its links lead to, the program that runs it, and the folder of that one's socket."""
    if not (setup.rego and setup.config.policy):
        return ()
    paths = [setup.rego]
    with suppress(SetupError):  # then OPA does not start either
        paths += listed(setup)
        paths.append(Path(find_program(setup.config.policy)))
    paths += [path.parent for path in paths if setup.rego in path.parents]
    temporary = map(_pattern, _spellings(Path(tempfile.gettempdir())))
    return (*_patterns(*paths), *(f"{folder}/{FOLDER_PREFIX}*{FOLDER_SUFFIX}" for folder in temporary))


def _spellings(*paths: Path) -> set[Path]:
    """Each path as it was named, and as links resolve it."""
    return {
        spelling
        for path in paths
        for spelling in (Path(os.path.normpath(path.absolute())), Path(os.path.realpath(path)))
    }


def _patterns(*paths: Path) -> tuple[str, ...]:
    """Patterns that are read from the root. A path inside another needs none."""
    spelt = _spellings(*paths)
    return tuple(_pattern(path) for path in spelt if spelt.isdisjoint(path.parents))


def _pattern(path: Path) -> str:
    return "/" + re.sub(r"([*?\[\\])", r"\\\1", str(path))


_compiled = lru_cache(maxsize=1024)(PathSet)
