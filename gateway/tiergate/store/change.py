"""One change of state: its records, the rows that go with them, and what must still be true for it to commit."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tiergate.audit.records import Draft
from tiergate.core.action import Outcome
from tiergate.core.approval import Approval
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


@dataclass(slots=True)
class Change:
    drafts: list[Draft] = field(default_factory=list)
    run: Run | None = None
    steps: list[Step] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)
    grants: list[Grant] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    relabels: list[Mark] = field(default_factory=list)  # marks that replace earlier ones; no source undoes one
    keys: list[Key] = field(default_factory=list)
    answers: list[StoredAnswer] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    delivered: list[str] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    sightings: list[str] = field(default_factory=list)
    ends_task: bool = False

    # Checked inside the transaction.
    run_version: int = 0  # as it was read; 0 for a new run
    grants_read: dict[str, int] = field(default_factory=dict)  # their versions
    live_key: str | None = None
    unanswered: str | None = None


class StaleError(Exception):
    """Another process changed the run or a grant first. The caller reads it again and decides again."""


class AlreadyAnsweredError(Exception):
    """Another request with the same Idempotency-Key committed first."""
