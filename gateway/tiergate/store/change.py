"""One change of state: its records, the rows that go with them, and what must still be true for it to commit."""

from hashlib import sha256
from typing import Literal, NamedTuple

import msgspec

from tiergate.audit.records import Draft
from tiergate.core.action import Outcome
from tiergate.core.approval import Approval
from tiergate.core.budget import Capped, Tally, dollars
from tiergate.core.case import Case
from tiergate.core.events import Role
from tiergate.core.grant import Grant
from tiergate.core.run import Run

StepState = Literal["pending", "forwarding", Outcome]


class Key(NamedTuple):
    id: str
    name: str
    role: Role
    owner: str
    hash: str
    created_at: int
    revoked_at: int | None = None
    expires_at: int | None = None
    kind: Literal["key", "session", "link"] = "key"
    parent: str | None = None
    claims: bytes | None = None

    @property
    def fingerprint(self) -> str:
        """For the record that makes it, so that no part of the row can be swapped unseen."""
        parts = (self.name, self.role, self.owner, self.hash, self.kind, self.parent, self.claims)
        return sha256(msgspec.json.encode(parts)).hexdigest()[:32]


class Step(NamedTuple):
    id: str
    run: str
    state: StepState
    lease: int | None = None


class Mark(NamedTuple):
    scope: str
    digest: str
    source: str | None


class StoredAnswer(NamedTuple):
    id: str
    request: str
    run: str | None
    step: str | None
    expires_at: int
    sealed: bytes


class Delivery(NamedTuple):
    id: str
    receiver: str
    about: str  # a run or a grant
    kind: str
    attempts: int
    due_at: int
    expires_at: int
    sealed: bytes


class Task(NamedTuple):
    run: str
    sealed: bytes


class Claim(NamedTuple):
    """A mark that is replaced only if it still has this source."""

    scope: str
    digest: str
    source: str | None


class Tallied(NamedTuple):
    agent: str
    at: int
    tally: Tally


class Ceiling(NamedTuple):
    """The caps that a decision found room under."""

    agent: str
    since: int
    limits: dict[Capped, tuple[float, float]]  # each with what the decision asks for

    def admits(self, tally: Tally) -> bool:
        room = ((dollars(limit - tally.taken(name)), asked) for name, (limit, asked) in self.limits.items())
        return all(left > 0 and left >= asked for left, asked in room)


class Change(msgspec.Struct):
    drafts: list[Draft] = []
    runs: list[Run] = []
    steps: list[Step] = []
    approvals: list[Approval] = []
    grants: list[Grant] = []
    cases: list[Case] = []
    marks: list[Mark] = []
    remarks: list[Mark] = []  # marks that replace earlier ones
    tallies: list[Tallied] = []
    keys: list[Key] = []
    answers: list[StoredAnswer] = []
    deliveries: list[Delivery] = []
    delivered: list[str] = []
    tasks: list[Task] = []
    sightings: list[str] = []
    halts: dict[str, bool] = {}  # set or lifted
    legal_holds: dict[str, bool] = {}  # placed or released
    erased: list[str] = []  # runs whose other rows go with the payloads that a record erases
    ended_tasks: list[str] = []

    # Checked inside the transaction.
    runs_read: dict[str, int] = {}  # their versions; 0 for a new run
    ceiling: Ceiling | None = None
    grants_read: dict[str, int] = {}  # their versions
    halted: tuple[str, bool] | None = None  # an agent, and whether the kill switch was taken to be on for it
    keys_read: list[Key] = []
    claim: Claim | None = None
    unheld: list[str] = []
    live_key: str | None = None
    unanswered: str | None = None


class StaleError(Exception):
    """Another process changed the run, a grant or a tally first. The caller reads it again and decides again."""


class AlreadyAnsweredError(Exception):
    """Another request with the same Idempotency-Key committed first."""


class ClaimedError(Exception):
    """Another request replaced the claimed mark first."""
