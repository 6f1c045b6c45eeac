"""A case: the review of a run's tier refusals and stops. A run has at most one."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tiergate.core.approval import person_id
from tiergate.errors import ConflictError

CaseState = Literal["open", "appealed", "upheld", "overturned"]
Finding = Literal["uphold", "overturn"]

UNDECIDED: tuple[CaseState, ...] = ("open", "appealed")


class Case(Struct, frozen=True):
    id: str
    run: str
    agent: str
    rules: tuple[str, ...]
    tier: int
    opened_at: int
    due_at: int
    last: str  # keyed digest of what was last refused, so that repeating it adds nothing
    approval: str | None = None  # set while the case is about that one hold, whose votes then decide it
    state: CaseState = "open"
    overturners: tuple[str, ...] = ()

    def overdue(self, now: int) -> bool:
        return self.state in UNDECIDED and now >= self.due_at


def appealed(case: Case, due_at: int) -> Case:
    if case.state not in ("open", "upheld"):
        raise ConflictError(f"Case {case.id} is {case.state}, so it takes no appeal.")
    return replace(case, state="appealed", due_at=case.due_at if case.state == "open" else due_at)


def decided(case: Case, person: str, finding: Finding, quorum: int) -> Case:
    """As with approvals, one person can say no, and it takes a quorum to say yes."""
    if case.state not in UNDECIDED:
        raise ConflictError(f"Case {case.id} is already {case.state}.")
    if finding == "uphold":
        return replace(case, state="upheld", approval=None, overturners=())
    people = tuple(dict.fromkeys((*case.overturners, person_id(person))))
    return replace(case, state="overturned" if len(people) >= quorum else case.state, overturners=people)
