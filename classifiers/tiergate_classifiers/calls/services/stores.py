"""Where a service keeps its data, and what it means to lose data there."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from tiergate_classifiers.calls.facts import Effect, LocalData
from tiergate_classifiers.calls.hosts import UNKNOWN, is_loopback
from tiergate_classifiers.calls.names import word_set

# `scratch` is in memory, in a temp folder or kept for tests.
Place = Literal["scratch", "local", "unknown", "remote"]

_FARTHEST_FIRST: tuple[Place, ...] = ("remote", "unknown", "local", "scratch")
# What containers call each other and their host. Elsewhere these could be any machine.
_CONTAINER_NAMES = word_set("db database postgres mysql mariadb mongo mongodb redis host.docker.internal")


class Store(NamedTuple):
    place: Place = "unknown"
    what: LocalData = "database"
    name: str = ""

    def loss(self, kind: Literal["drop", "destroy"], detail: str) -> Effect:
        """Only what is known to be on this machine can be lost at the user's word."""
        if self.place == "scratch":
            return Effect("change", detail)
        if self.place != "local":
            return Effect("drop" if kind == "drop" else "deploy", detail)
        attributes = {"what": self.what, "name": self.name, "local": "true" * (kind == "drop")}
        return Effect(kind, detail, {key: value for key, value in attributes.items() if value})


def place_of(host: str) -> Place:
    """Where a host is, as `HostUse` spells it."""
    if host == UNKNOWN or host in _CONTAINER_NAMES:
        return "unknown"
    return "local" if is_loopback(host) else "remote"


def farthest(places: Iterable[Place]) -> Place | None:
    return min(places, key=_FARTHEST_FIRST.index, default=None)
