"""What people decided: approvals, grants and stops. Each is followed to the end of the log, past the period."""

from collections import Counter, defaultdict

from msgspec import Struct, field

from tiergate.core.events import timestamp
from tiergate.services.report.lists import Listed
from tiergate.services.report.reading import Application, Seen, excerpt

_ASSETS_SHOWN = 10


class Vote(Struct):
    person: str
    time: str
    vote: str | None
    scope: str | None
    comment: str | None


class Request(Struct):
    id: str
    seq: int
    time: str
    run: str | None
    agent: str | None
    rules: tuple[str, ...]
    asked: str | None
    outcome: str = "pending"  # or approved, rejected, expired; erased if a vote can no longer be read
    escalated: bool = False
    votes: list[Vote] = []


class Cleared(Struct):
    """A call that went ahead with no approval, and each rule that a request or a saved copy lifted."""

    seq: int
    time: str
    run: str | None
    agent: str | None
    asked: str | None
    rules: list[tuple[str, str]]


class Person(Struct):
    person: str
    approve: int
    reject: int
    erased: int
    cases: int
    resumes: int


class Approvals(Struct):
    outcomes: Counter[str] = field(default_factory=Counter)
    people: Listed[Person] = field(default_factory=Listed)
    requests: Listed[Request] = field(default_factory=Listed)
    cleared: Listed[Cleared] = field(default_factory=Listed)


class Grant(Struct):
    id: str
    agent: str | None
    applicant: str
    applied: str
    application: Application | None
    state: str = "pending"
    approvers: list[str] = []
    started: str | None = None
    ends: str | None = None
    ended_by: str | None = None
    uses: int = 0  # allowed decisions in the period
    runs: Listed[str] = field(default_factory=Listed)


class Stop(Struct):
    seq: int
    time: str
    run: str | None  # None for the kill switch
    agent: str | None
    effect: str  # paused, terminated or halted
    by: str | None  # None if a rule did it
    rules: tuple[str, ...]
    reason: str | None
    resumed: str | None = None
    resumed_by: str | None = None


class Oversight:
    def __init__(self) -> None:
        self._approvals, self.stops = Approvals(), Listed[Stop]()
        self._people = defaultdict[str, Counter[str]](Counter)
        self._pending: dict[str, Request] = {}
        self._asked: str | None = None
        self._grants: dict[str, Grant] = {}
        self._users: set[tuple[str, str]] = set()
        self._stopped: dict[tuple[str | None, str | None], Stop] = {}

    def see(self, seen: Seen) -> None:
        envelope = seen.envelope
        if envelope.verdict == "hold":
            # Its request is the very next record.
            self._asked = seen.asked
        if envelope.approval and (envelope.type.startswith("approval.") or envelope.verdict == "allow"):
            self._approval(seen, envelope.approval)
        if envelope.verdict == "allow" and seen.inside and seen.payload:
            lifted = {
                (one.rule, str(one.cleared_by)): None for one in seen.payload.violations if one.status == "cleared"
            }
            if lifted:
                about = (envelope.seq, envelope.time, envelope.run, envelope.agent)
                self._approvals.cleared.add(Cleared(*about, seen.asked, list(lifted)))
        for grant in envelope.grants or ():
            self._grant(seen, grant)
        if envelope.type == "case.decided" and seen.inside:
            self._people[seen.who]["cases"] += 1
        if envelope.type in ("run.resumed", "halt.lifted"):
            if stop := self._stopped.pop((envelope.run, envelope.agent), None):
                stop.resumed, stop.resumed_by = envelope.time, seen.who
            if seen.inside and envelope.run and envelope.actor.role != "system":
                self._people[seen.who]["resumes"] += 1
        elif envelope.type == "halt.started":
            self._stop(seen, "halted")

    def moved(self, seen: Seen) -> None:
        """A run that only follows its parent or the kill switch was not itself stopped."""
        envelope, state = seen.envelope, seen.envelope.state
        bare = envelope.actor.role == "system" and envelope.rules in (None, ("state.halted",))
        if state in ("paused", "terminated") and not (seen.payload.follows if seen.payload else bare):
            self._stop(seen, state)

    def result(self, now: int) -> tuple[Approvals, Listed[Grant]]:
        self._approvals.outcomes.update(request.outcome for request in self._pending.values())
        people = [
            Person(name, *(counts[one] for one in Person.__struct_fields__[1:]))
            for name, counts in sorted(self._people.items(), key=lambda pair: (-pair[1].total(), pair[0]))
        ]
        self._approvals.people = Listed.of(people)
        for grant in self._grants.values():
            # Its record is written only while a gateway runs.
            if grant.state == "active" and grant.ends and grant.ends <= timestamp(now):
                grant.state = "expired"
        return self._approvals, Listed.of(list(self._grants.values()))

    def _approval(self, seen: Seen, approval: str) -> None:
        envelope, payload, request = seen.envelope, seen.payload, self._pending.get(approval)
        if envelope.type == "approval.requested" and seen.inside:
            about = (approval, envelope.seq, envelope.time, envelope.run, envelope.agent, envelope.rules or ())
            self._pending[approval] = Request(*about, self._asked if envelope.run else " ".join(envelope.grants or ()))
            self._approvals.requests.add(self._pending[approval])
        if envelope.type == "approval.voted" and seen.inside:
            self._people[seen.who][(payload and payload.vote) or "erased"] += 1
        if request is None:
            return
        if envelope.type == "approval.escalated":
            request.escalated = True
        elif envelope.verdict:
            # Its use shows the outcome even once the votes are erased.
            request.outcome = "approved"
        elif envelope.type == "approval.voted":
            said = (payload.vote, payload.scope, excerpt(payload.comment or "")) if payload else (None, None, None)
            request.votes.append(Vote(seen.who, envelope.time, *said))
            request.outcome = (payload and payload.approval_state) or "erased"
        elif envelope.type == "approval.expired" and request.outcome == "pending":
            request.outcome = "expired"
        if request.outcome not in ("pending", "erased"):
            self._approvals.outcomes[self._pending.pop(approval).outcome] += 1

    def _grant(self, seen: Seen, grant_id: str) -> None:
        envelope, payload = seen.envelope, seen.payload
        if envelope.type == "grant.requested" and (seen.inside or seen.before):
            asked = payload.application if payload else None
            asked = asked and Application(asked.domain, excerpt(asked.purpose), _assets(asked.assets))
            self._grants[grant_id] = Grant(grant_id, envelope.agent, seen.who, envelope.time, asked)
        if (grant := self._grants.get(grant_id)) is None:
            return
        if envelope.verdict == "allow" and seen.inside:
            grant.uses += 1
            if envelope.run and (grant_id, envelope.run) not in self._users:
                self._users.add((grant_id, envelope.run))
                grant.runs.add(envelope.run)
        elif envelope.type == "grant.started":
            grant.state, grant.started = "active", envelope.time
            grant.ends = payload.expires_at if payload else None
        elif envelope.type == "approval.voted" and payload and payload.vote == "approve":
            grant.approvers.append(seen.who)
        elif envelope.type == "grant.expired":
            grant.state, grant.ends = "expired", grant.ends or envelope.time
        elif envelope.type == "grant.revoked" or (envelope.type == "approval.voted" and payload):
            grant.state = "revoked" if envelope.type == "grant.revoked" else "rejected"
            grant.ends, grant.ended_by = envelope.time, seen.who
        if seen.before and grant.state not in ("pending", "active"):
            del self._grants[grant_id]

    def _stop(self, seen: Seen, effect: str) -> None:
        envelope = seen.envelope
        by = None if envelope.verdict or envelope.actor.role == "system" else seen.who
        about = (envelope.seq, envelope.time, envelope.run, envelope.agent)
        stop = Stop(*about, effect, by, envelope.rules or (), _cause(seen))
        if seen.inside and self.stops.add(stop):
            self._stopped[envelope.run, envelope.agent] = stop


def _cause(seen: Seen) -> str | None:
    """Without the advice to the agent that a decision's reason ends with."""
    stops = [one.reason for one in seen.payload.violations if one.verdict == "stop"] if seen.payload else []
    return excerpt(stops[0]) if stops else seen.reason


def _assets(assets: list[str]) -> list[str]:
    more = len(assets) - _ASSETS_SHOWN
    return [*map(excerpt, assets[:_ASSETS_SHOWN]), *([f"and {more} more"] if more > 0 else [])]
