"""Applying for a grant, deciding it, revoking it, and letting it expire."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from msgspec.structs import replace
from pydantic import BaseModel

from tiergate.core.approval import Approval, Ballot, Voter, cast, escalated, voted
from tiergate.core.events import SYSTEM, Actor, Event, EventType, timestamp
from tiergate.core.grant import ANY_GRANT, LIVE_GRANT_STATES, Application, Grant, GrantState
from tiergate.core.halts import is_halted
from tiergate.core.validation import Model, Text
from tiergate.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from tiergate.policy.panels import Matter, panel
from tiergate.policy.terms import Terms
from tiergate.policy.tiers import Permit
from tiergate.services import alerting, attempts
from tiergate.services.callers import GATEWAY, PEOPLE, READERS, Caller
from tiergate.services.gateway import Gateway
from tiergate.services.ids import is_id, new_id
from tiergate.services.runs import listing
from tiergate.services.turns import until_fresh
from tiergate.services.views import ApprovalView, GrantView, Listing
from tiergate.store import queries, reviews
from tiergate.store.change import Change
from tiergate.store.queries import Entry, Page
from tiergate_classifiers.calls.assets import AssetSet

T = TypeVar("T")

_WAITS = 7 * 86_400_000


class Revocation(Model):
    reason: Text


class _Edit:
    """One change to one grant, as a `Turn` is to a run."""

    def __init__(self, gateway: Gateway, caller: Caller, grant: Grant, applied: dict[str, Any]) -> None:
        self.gateway, self.caller, self.grant, self.applied = gateway, caller, grant, applied
        self.now = gateway.ledger.store.now()
        self.change = Change(grants_read={grant.id: grant.version}, live_key=caller.key)
        self.change.unanswered = caller.attempt and caller.attempt.id
        self._events: list[Event] = []

    def record(self, kind: EventType, payload: dict[str, Any], actor: Actor | None = None) -> None:
        about: dict[str, Any] = {"agent": self.grant.agent, "grants": (self.grant.id,)}
        approval = self.grant.approval if kind.startswith("approval.") else None
        self._events.append(Event(kind, self.now, actor or self.caller.actor, payload, approval=approval, **about))

    async def approval(self) -> Approval:
        if (approval := await self.gateway.ledger.store.read(queries.approval, self.grant.approval)) is None:
            raise NotFoundError("There is no such approval.")
        return approval

    async def end(self, state: GrantState, reason: str) -> None:
        self.record("grant.revoked" if state == "revoked" else "grant.expired", {"reason": reason})
        if self.grant.state == "pending":
            self.change.approvals.append(replace(await self.approval(), state="expired"))
            self.record("approval.expired", {"reason": f"The application is {state}."}, SYSTEM)
        self.grant = replace(self.grant, state=state)

    def view(self) -> GrantView:
        return GrantView.of(self.grant, self.applied, self.now)

    async def commit(self, answer: BaseModel) -> None:
        ledger, change = self.gateway.ledger, self.change
        if self.caller.attempt:
            change.answers.append(await attempts.remember(ledger, self.caller.attempt, answer, None))
        change.grants.append(replace(self.grant, version=self.grant.version + 1))
        alerting.announce(self.gateway, change, self._events)
        change.drafts = await ledger.drafts(self._events)
        await ledger.store.commit(change)
        self.gateway.mail.set()


async def apply(gateway: Gateway, caller: Caller, application: Application) -> GrantView:
    caller.require("apply for a grant", "agent", *PEOPLE)
    ledger, now = gateway.ledger, gateway.ledger.store.now()
    agent = await _agent(gateway, caller, application.agent)
    if ledger.redactor.value(application.assets) != application.assets:
        raise InvalidError("An asset looks like a secret.", "Leave it out.")
    terms = Terms.without_brief(gateway.config, agent)
    if is_halted(await ledger.store.read(queries.halts), agent):
        raise ConflictError("The kill switch is on for this agent.")
    if (
        len(await ledger.store.read(reviews.list_grants, Page(terms.approvals.flood), now, "pending", agent=agent))
        >= terms.approvals.flood
    ):
        raise ConflictError(
            f"{terms.approvals.flood} applications for this agent still wait.", "Revoke one, or wait for its votes."
        )
    lasts, ends = round(application.expires * 1000), now + _WAITS
    grant = Grant(new_id("grant"), agent, caller.person, application.domain, new_id("apr"), lasts, now, ends)
    deciders = panel(terms, caller.person, [Matter("grant", (), 2, grant.domain)], now)
    approval = Approval(grant.approval, None, agent, "grant", grant.id, (), deciders, now, ends)
    applied = {"application": application.model_dump(mode="json", exclude={"agent"})}
    edit = _Edit(gateway, caller, grant, ledger.redactor.value(applied))
    edit.record("grant.requested", {**applied, "reason": f"A {grant.domain} grant: {application.purpose}"})
    edit.record("approval.requested", approval.terms(), SYSTEM)
    edit.change.approvals.append(approval)
    await edit.commit(answer := edit.view())
    return answer


async def vote(
    gateway: Gateway, caller: Caller, who: Voter, held: Entry, grant_id: str, ballot: Ballot
) -> ApprovalView:
    async def act(edit: _Edit) -> ApprovalView:
        before = await edit.approval()
        approval = cast(before, who, ballot, edit.now)
        answer = ApprovalView.of(approval, held, edit.now)
        if approval == before:
            return answer
        edit.record("approval.voted", voted(approval, who, ballot))
        if approval.state == "approved":
            edit.grant = replace(edit.grant, state="active", expires_at=edit.now + edit.grant.lasts)
            edit.record("grant.started", {"expires_at": timestamp(edit.grant.expires_at)}, SYSTEM)
            approval = replace(approval, state="used")
        elif approval.state == "rejected":
            edit.grant = replace(edit.grant, state="rejected")
        edit.change.approvals.append(approval)
        await edit.commit(answer)
        return answer

    return await _edit(gateway, caller, grant_id, act)


async def escalate(gateway: Gateway, grant_id: str) -> None:
    async def act(edit: _Edit) -> None:
        approval, groups = escalated(await edit.approval(), edit.now)
        if groups and approval.state == "pending":
            edit.change.approvals.append(approval)
            edit.record("approval.escalated", {"to": groups})
            await edit.commit(edit.view())

    await _edit(gateway, GATEWAY, grant_id, act)


async def revoke(gateway: Gateway, caller: Caller, grant_id: str, request: Revocation) -> GrantView:
    caller.require("revoke a grant", *READERS)

    async def act(edit: _Edit) -> GrantView:
        if not caller.is_person(edit.grant.applicant):
            caller.require("revoke another's grant", "agent", "reviewer", "admin", "operator")
        if (state := edit.grant.state_at(edit.now)) in LIVE_GRANT_STATES:
            await edit.end("revoked", request.reason)
            await edit.commit(edit.view())
        elif state != "revoked":
            raise ConflictError(f"Grant {grant_id} is {state}, so it cannot be revoked.")
        return edit.view()

    return await _edit(gateway, caller, grant_id, act)


async def expire(gateway: Gateway, grant_id: str) -> None:
    async def act(edit: _Edit) -> None:
        if edit.grant.state != edit.grant.state_at(edit.now):
            await edit.end("expired", "Its time ran out." if edit.grant.state == "active" else "Nobody decided it.")
            await edit.commit(edit.view())

    await _edit(gateway, GATEWAY, grant_id, act)


async def withdraw(gateway: Gateway, grant_id: str, reason: str) -> None:
    async def act(edit: _Edit) -> None:
        await edit.end("expired", reason)
        await edit.commit(edit.view())

    await _edit(gateway, GATEWAY, grant_id, act)


async def list_grants(gateway: Gateway, caller: Caller, page: Page, state: GrantState | None) -> Listing[GrantView]:
    caller.require("read grants", *READERS)
    now = gateway.ledger.store.now()
    found = await gateway.ledger.store.read(reviews.list_grants, page, now, state, agent=caller.only_agents)
    return listing([GrantView.of(*one, now) for one in found], page, lambda grant: grant.id)


async def get_grant(gateway: Gateway, caller: Caller, grant_id: str) -> GrantView:
    caller.require("read grants", *READERS)
    return GrantView.of(*await _find(gateway, caller, grant_id), gateway.ledger.store.now())


async def require_own(gateway: Gateway, caller: Caller, named: str | None) -> None:
    if named is not None and named != ANY_GRANT:
        await _find(gateway, caller, named)


async def permits(gateway: Gateway, agent: str, named: str | None, now: int) -> list[Permit]:
    """Read for each call that needs one, and never kept, so that a revocation holds from the next call."""
    if named is None:
        return []
    wanted = None if named == ANY_GRANT else named
    state: GrantState | None = None if wanted else "active"
    found = await gateway.ledger.store.read(reviews.list_grants, Page(1000), now, state, agent=agent, id=wanted)
    return [
        Permit(grant.id, grant.version, grant.domain, grant.state_at(now), AssetSet(applied["application"]["assets"]))
        for grant, applied in found
        if applied
    ]


async def _agent(gateway: Gateway, caller: Caller, named: str | None) -> str:
    if caller.has("agent"):
        if named not in (None, caller.actor.name):
            raise ForbiddenError("An agent key applies only for itself.")
        return caller.actor.name
    owner = named and await gateway.ledger.store.read(queries.owner_of, named)
    if not (named and owner and caller.is_person(owner)):
        raise ForbiddenError(
            "A person applies only for an agent that they own.", "Name it: --agent, or agent in the API."
        )
    return named


async def _edit(gateway: Gateway, caller: Caller, grant_id: str, act: Callable[[_Edit], Awaitable[T]]) -> T:
    async def attempt(_: bool) -> T:
        return await act(_Edit(gateway, caller, *await _find(gateway, caller, grant_id)))

    return await until_fresh(gateway, grant_id, attempt)


async def _find(gateway: Gateway, caller: Caller, grant_id: str) -> tuple[Grant, dict[str, Any]]:
    store = gateway.ledger.store
    found = await store.read(reviews.list_grants, Page(1), 0, id=grant_id) if is_id(grant_id) else []
    if not found or not caller.sees(None, found[0][0].agent):
        raise NotFoundError("There is no such grant.")
    return found[0]
