"""Who is asking, and what they may reach."""

import getpass
import os
from typing import NamedTuple

from tiergate.core.events import SYSTEM, Actor
from tiergate.errors import ForbiddenError

_DESCRIPTIONS = {"agent": "an agent key", "admin": "an admin key", "auditor": "an auditor key", "worker": "a run token"}


class Attempt(NamedTuple):
    """Keyed digests of an Idempotency-Key with its credential and route, and of the request's body."""

    id: str
    request: str


class Caller(NamedTuple):
    actor: Actor
    key: str | None = None
    attempt: Attempt | None = None

    @property
    def only_run(self) -> str | None:
        return self.actor.name if self.actor.role == "worker" else None

    @property
    def only_agent(self) -> str | None:
        return self.actor.name if self.actor.role == "agent" else None

    def sees(self, run: str | None, agent: str) -> bool:
        return (self.only_run is None or self.only_run == run) and self.only_agent in (None, agent)

    def require(self, act: str, *roles: str) -> None:
        if self.actor.role not in roles:
            needed = " or ".join(_described(role) for role in roles if role != "operator")
            if self.actor.role == "operator":
                raise ForbiddenError(f"To {act} takes {needed}.", "Give it in TIERGATE_KEY, or with --key.")
            raise ForbiddenError(f"To {act} takes {needed}, and this is {_described(self.actor.role)}.")


GATEWAY = Caller(SYSTEM)


def operator() -> Caller:
    """Whoever runs a command on the data folder itself."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):
        name = f"uid {os.getuid()}"
    return Caller(Actor(name=name, role="operator"))


def _described(role: str) -> str:
    return _DESCRIPTIONS.get(role, f"a {role} key")
