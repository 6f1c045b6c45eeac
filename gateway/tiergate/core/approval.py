"""Whether a vote counts. The caller loads, stores and audits."""

import unicodedata
from collections.abc import Collection
from math import inf
from typing import Any, Literal, NamedTuple

from msgspec import Struct, to_builtins
from msgspec.structs import replace
from pydantic import Field

from tiergate.core.decision import Kind
from tiergate.core.events import timestamp
from tiergate.core.validation import Model
from tiergate.core.visible import is_visible
from tiergate.errors import ConflictError, ForbiddenError, InvalidError

ApprovalState = Literal["pending", "approved", "rejected", "expired", "used"]
Vote = Literal["approve", "reject"]
ApprovalKind = Literal[Kind, "grant"]

LIVE_STATES: tuple[ApprovalState, ...] = ("pending", "approved")
GRANT_QUORUM = 2
UNTIL_THE_RUN_ENDS = 2**47


class Ballot(Model):
    vote: Vote
    comment: str | None = Field(None, description="It joins the run's constraints.")
    scope: Literal["once", "run"] = Field("once", description="With run: this same call, for the rest of the run.")


class Seat(Struct, frozen=True, omit_defaults=True):
    """One of the approvers must be of this group, or of the one that it has been escalated to."""

    group: str | None  # None: any reviewer
    escalates_to: str | None = None
    escalates_at: int | None = None
    escalated: bool = False  # that is recorded
    filled: bool = False

    def open_to(self, groups: Collection[str], now: int) -> bool:
        late = self.escalates_at is not None and now >= self.escalates_at
        return self.group is None or self.group in groups or (late and self.escalates_to in groups)


class Panel(Struct, frozen=True):
    """Who decides."""

    quorum: int
    seats: tuple[Seat, ...] = (Seat(None),)
    owner: str | None = None  # the agent's
    owner_may: bool = False  # vote, with no role; otherwise not at all


class Voter(NamedTuple):
    person: str
    reviewer: bool
    groups: Collection[str] = ()


class Approval(Struct, frozen=True):
    id: str
    run: str | None  # None for a grant
    agent: str
    kind: ApprovalKind
    call: str  # keyed digest of the exact, unredacted call with its backend; or the grant's id
    rules: tuple[str, ...]  # the holds that the reviewer is shown; it lifts no other
    panel: Panel
    created_at: int
    expires_at: int
    state: ApprovalState = "pending"
    approvers: tuple[str, ...] = ()
    for_run: bool = False  # every approver so far has chosen that

    @property
    def escalates_at(self) -> int | None:
        waiting = (seat for seat in self.panel.seats if not seat.escalated)
        return min((seat.escalates_at for seat in waiting if seat.escalates_at), default=None)

    def terms(self) -> dict[str, Any]:
        """What the record of its request says of it."""
        return {
            "kind": self.kind,
            "call": self.call,
            "expires_at": timestamp(self.expires_at),
            **to_builtins(self.panel),
        }

    def state_at(self, now: int) -> ApprovalState:
        # Worked out here, so that a stalled clean-up cannot extend the deadline.
        return "expired" if self.state in LIVE_STATES and now >= self.expires_at else self.state


def person_id(name: str) -> str:
    """One person, however their name was typed."""
    visible = "".join(char for char in unicodedata.normalize("NFKC", name) if char.isspace() or is_visible(char))
    return " ".join(visible.casefold().split())


def refusal(panel: Panel, voter: Voter, now: int) -> ForbiddenError | None:
    """Why this person has no say."""
    is_owner = panel.owner is not None and person_id(voter.person) == person_id(panel.owner)
    if is_owner and not panel.owner_may:
        return ForbiddenError("The agent's owner may not decide this.", "Ask another reviewer.")
    if not (voter.reviewer or is_owner):
        return ForbiddenError("To decide this takes the reviewer role.")
    # An owner without the role sits in no group's seat.
    if not any(seat.open_to(voter.groups if voter.reviewer else (), now) for seat in panel.seats):
        groups = " and ".join(seat.group for seat in panel.seats if seat.group)
        return ForbiddenError(f"Only reviewers in {groups} decide this.")
    return None


def seated(panel: Panel, voter: Voter, now: int) -> Panel:
    groups = voter.groups if voter.reviewer else ()
    return replace(
        panel, seats=tuple(replace(one, filled=one.filled or one.open_to(groups, now)) for one in panel.seats)
    )


def cast(approval: Approval, voter: Voter, ballot: Ballot, now: int) -> Approval:
    """The approval with this vote counted. A person's second approval changes nothing."""
    if refused := refusal(approval.panel, voter, now):
        raise refused
    if (state := approval.state_at(now)) != "pending":
        late = state == "approved" and ballot.vote == "reject"
        remedy = "To withdraw it, stop its run or revoke its grant." if late else ""
        raise ConflictError(f"Approval {approval.id} is {state}, so it takes no more votes.", remedy)
    if ballot.vote == "reject":
        return replace(approval, state="rejected")
    if ballot.scope == "run" and approval.kind != "step":
        raise InvalidError("Only a tool call can be approved for the rest of the run.")
    if (person := person_id(voter.person)) in approval.approvers:
        return approval
    for_run = ballot.scope == "run" and (approval.for_run or not approval.approvers)
    panel, approvers = seated(approval.panel, voter, now), (*approval.approvers, person)
    counted = replace(approval, panel=panel, approvers=approvers, for_run=for_run)
    if len(approvers) < panel.quorum or not all(seat.filled for seat in panel.seats):
        return counted
    return replace(counted, state="approved", expires_at=UNTIL_THE_RUN_ENDS if for_run else approval.expires_at)


def voted(approval: Approval, voter: Voter, ballot: Ballot) -> dict[str, Any]:
    """What the record of a vote says: with the authority that the voter had, which may change later."""
    named = {group for seat in approval.panel.seats for group in (seat.group, seat.escalates_to)}
    authority = {
        "as": "reviewer" if voter.reviewer else "owner",
        "groups": sorted(one for one in voter.groups if one in named),
    }
    return {**ballot.model_dump(), **authority, "approval_state": approval.state}


def escalated(approval: Approval, now: int) -> tuple[Approval, list[str]]:
    """The approval with its overdue seats marked, and the groups that those go to."""
    due = [seat for seat in approval.panel.seats if not seat.escalated and (seat.escalates_at or inf) <= now]
    seats = tuple(replace(seat, escalated=True) if seat in due else seat for seat in approval.panel.seats)
    return replace(approval, panel=replace(approval.panel, seats=seats)), [str(seat.escalates_to) for seat in due]
