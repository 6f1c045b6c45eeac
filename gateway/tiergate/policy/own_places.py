"""The gateway's own files and addresses, which no agent's call may reach."""

import re
import socket
from functools import lru_cache
from pathlib import Path
from typing import Literal

from tiergate.config.setup import Setup
from tiergate_classifiers.calls.facts import HostUse, PathUse
from tiergate_classifiers.calls.hosts import host_use, is_link_local, is_loopback
from tiergate_classifiers.calls.patterns import PathSet

_THIS_MACHINE = "localhost"


class OwnPlaces:
    def __init__(self, setup: Setup) -> None:
        config = setup.config
        database = (config.database or "").partition("?")[0]
        self._data = _patterns(setup.data)
        if database.startswith("sqlite:///"):
            self._data += tuple(f"{one}*" for one in _patterns(Path(database.removeprefix("sqlite:///"))))
        self._config = _patterns(setup.file) if setup.file else ()
        self._names = {setup.host.lower(), socket.gethostname().lower()}
        self._addresses: set[tuple[str, int | None]] = {(_THIS_MACHINE, setup.port)}
        # Whoever reaches the team's OPA can replace its rules.
        for url in (config.public_url, config.policy and config.policy.url):
            if url and (use := host_use(url, "fetch")):
                self._addresses.add(self._address(use))

    def protection(self, use: PathUse, workdir: str | None) -> str | None:
        if use.access != "list" and _compiled(self._data, workdir).touches(use):
            return "the gateway's own data"
        if use.access in ("write", "delete") and _compiled(self._config, workdir).touches(use):
            return "the gateway's configuration"
        return None

    def kind(self, use: HostUse) -> Literal["remote", "loopback", "link_local", "gateway"]:
        if self._address(use) in self._addresses:
            return "gateway"
        return "loopback" if is_loopback(use.host) else "link_local" if is_link_local(use.host) else "remote"

    def _address(self, use: HostUse) -> tuple[str, int | None]:
        return _THIS_MACHINE if use.host in self._names or is_loopback(use.host) else use.host, use.port


def _patterns(path: Path) -> tuple[str, ...]:
    """The path as it was named and as links resolve it, each as a pattern that is read from the root."""
    return tuple("/" + re.sub(r"([*?\[\\])", r"\\\1", str(one)) for one in {path.absolute(), path.resolve()})


_compiled = lru_cache(maxsize=1024)(PathSet)
