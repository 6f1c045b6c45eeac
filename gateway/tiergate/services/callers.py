"""Who is asking, and what they may reach."""

import getpass
import os
from typing import NamedTuple

from tiergate.core.approval import person_id
from tiergate.core.events import SYSTEM, Actor, Role
from tiergate.errors import ForbiddenError

PEOPLE: tuple[Role, ...] = ("reviewer", "auditor", "admin", "member")
READERS = ("agent", *PEOPLE, "operator")  # all but a run token
AUDITORS = ("auditor", "admin", "operator")

_DESCRIPTIONS = {"agent": "an agent key", "admin": "an admin key", "auditor": "an auditor key", "worker": "a run token"}


class Attempt(NamedTuple):
    """Keyed digests of an Idempotency-Key with its credential and route, and of the request's body."""

    id: str
    request: str


class Caller(NamedTuple):
    actor: Actor
    key: str | None = None
    attempt: Attempt | None = None
    # Of a person whom an identity provider vouches for.
    more_roles: frozenset[Role] = frozenset()
    groups: frozenset[str] = frozenset()
    # Of a member: the names of the agents that they own.
    agents: frozenset[str] = frozenset()

    @property
    def person(self) -> str:
        return self.actor.person or self.actor.name

    @property
    def only_run(self) -> str | None:
        return self.actor.name if self.actor.role == "worker" else None

    @property
    def only_agents(self) -> frozenset[str] | None:
        if self.actor.role == "agent":
            return frozenset([self.actor.name])
        return self.agents if self.actor.role == "member" else None

    def sees(self, run: str | None, agent: str) -> bool:
        return (self.only_run is None or self.only_run == run) and (
            self.only_agents is None or agent in self.only_agents
        )

    def has(self, *roles: str) -> bool:
        return self.actor.role in roles or not self.more_roles.isdisjoint(roles)

    def is_person(self, person: str) -> bool:
        """In person: an agent's key names its owner too, and is not them."""
        return self.has(*PEOPLE) and person_id(self.person) == person_id(person)

    def require(self, act: str, *roles: str) -> None:
        if not self.has(*roles):
            needed = " or ".join(_described(role) for role in roles if role != "operator")
            if self.actor.role == "operator":
                raise ForbiddenError(f"To {act} takes {needed}.", "Give it in TIERGATE_KEY, or with --api-key.")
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
