"""Whether a vote counts. The caller loads, stores and audits."""

import unicodedata
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tiergate.core.decision import Kind
from tiergate.core.validation import Model
from tiergate.errors import ConflictError, ForbiddenError

ApprovalState = Literal["pending", "approved", "rejected", "expired", "used"]
Vote = Literal["approve", "reject"]
ApprovalKind = Literal[Kind, "grant"]

LIVE_STATES: tuple[ApprovalState, ...] = ("pending", "approved")


class Ballot(Model):
    vote: Vote
    comment: str | None = None


class Approval(Struct, frozen=True):
    id: str
    run: str | None  # None for a grant
    agent: str
    kind: ApprovalKind
    call: str  # keyed digest of the exact, unredacted call with its backend; or the grant's id
    rules: tuple[str, ...]  # the holds that the reviewer is shown; it lifts no other
    quorum: int
    barred: str | None  # a person who may not approve it
    created_at: int
    expires_at: int
    state: ApprovalState = "pending"
    approvers: tuple[str, ...] = ()

    def state_at(self, now: int) -> ApprovalState:
        # Worked out here, so that a stalled clean-up cannot extend the deadline.
        return "expired" if self.state in LIVE_STATES and now >= self.expires_at else self.state


def person_id(name: str) -> str:
    """One person, however their name was typed."""
    visible = "".join(char for char in unicodedata.normalize("NFKC", name) if unicodedata.category(char) != "Cf")
    return " ".join(visible.casefold().split())


def cast(approval: Approval, person: str, vote: Vote, now: int) -> Approval:
    """The approval with this vote counted. A person's second approval changes nothing."""
    person = person_id(person)
    if approval.barred is not None and person == person_id(approval.barred):
        raise ForbiddenError("The agent's owner may not decide this approval.", "Ask another reviewer.")
    if (state := approval.state_at(now)) != "pending":
        raise ConflictError(f"Approval {approval.id} is {state}, so it takes no more votes.")
    if vote == "reject":
        return replace(approval, state="rejected")
    if person in approval.approvers:
        return approval
    approvers = (*approval.approvers, person)
    return replace(approval, approvers=approvers, state="approved" if len(approvers) >= approval.quorum else "pending")
