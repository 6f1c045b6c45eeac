"""Cases: opening one for a tier refusal or a stop, appealing it, and deciding it."""

from typing import Any

import msgspec
from msgspec.structs import replace

from tiergate.core.approval import Approval, person_id
from tiergate.core.case import UNDECIDED, Case, CaseState, Finding, appealed, decided
from tiergate.core.decision import Ruling
from tiergate.core.events import SYSTEM, EventType
from tiergate.core.validation import Model, Text
from tiergate.errors import ConflictError, ForbiddenError, NotFoundError
from tiergate.services.callers import Caller
from tiergate.services.gateway import Gateway
from tiergate.services.ids import is_id, new_id
from tiergate.services.judge import relabelled
from tiergate.services.runs import listing, require_live
from tiergate.services.turns import Turn, take
from tiergate.services.views import CaseView, Listing
from tiergate.store import queries, reviews
from tiergate.store.change import Mark
from tiergate.store.queries import Entry, Page

_EVENTS: tuple[EventType, ...] = ("case.opened", "case.extended", "case.appealed", "case.decided")


class Appeal(Model):
    reason: Text


class Review(Model):
    finding: Finding
    reason: Text


async def note(turn: Turn, ruling: Ruling, about: str, digest: str, reason: str, approval: str | None) -> None:
    """Opens the run's case, adds to it, or opens it again if it was decided."""
    case = await _of_run(turn)
    rules = tuple(rule for rule in ruling.rules if ruling.enforces(rule))
    if case and case.state in UNDECIDED:
        if case.last == digest and case.approval in (None, approval):
            return
        # Votes on one hold speak for the whole case only if nothing else is in it.
        sole = approval if case.last == digest else None
        rules, tier = tuple(dict.fromkeys(case.rules + rules)), max(case.tier, ruling.risk.tier)
        case, kind = replace(case, rules=rules, tier=tier, last=digest, approval=sole, overturners=()), _EVENTS[1]
    else:
        case_id, run, kind = case.id if case else new_id("case"), turn.run, _EVENTS[0]
        case = Case(case_id, run.id, run.agent, rules, ruling.risk.tier, turn.now, _due(turn), digest, approval)
    flagged = msgspec.to_builtins(ruling.risk.flagged) if ruling.risk.flagged else None
    payload = {"about": about, "reason": reason, "flagged": flagged}
    turn.record(kind, payload, SYSTEM, case=case.id, approval=approval, rules=ruling.rules, tier=ruling.risk.tier)
    turn.change.cases.append(case)


async def follow_vote(turn: Turn, approval: Approval, comment: str | None) -> None:
    """The votes on a tier hold are its review."""
    case = await _of_run(turn)
    if case and case.approval == approval.id and case.state in UNDECIDED and approval.state != "pending":
        state: CaseState = "overturned" if approval.state == "approved" else "upheld"
        finding: Finding = "overturn" if approval.state == "approved" else "uphold"
        await _conclude(
            turn, replace(case, state=state, approval=None), finding, comment or f"It was {approval.state}."
        )


async def appeal(gateway: Gateway, caller: Caller, case_id: str, request: Appeal) -> CaseView:
    async def act(turn: Turn) -> CaseView:
        if caller.actor.role == "worker" or person_id(caller.actor.person or "") != person_id(turn.run.owner):
            raise ForbiddenError("Only the agent's owner can appeal, with the agent's key or a key of their own.")
        case = appealed(await _find(gateway, caller, case_id), _due(turn))
        turn.record("case.appealed", {"reason": request.reason}, case=case.id)
        turn.change.cases.append(case)
        await turn.commit(answer := CaseView.of(case, turn.now))
        return answer

    return await take(gateway, caller, (await _find(gateway, caller, case_id)).run, act)


async def review(gateway: Gateway, caller: Caller, case_id: str, request: Review) -> CaseView:
    caller.require("decide a case", "reviewer")
    person = caller.actor.person or caller.actor.name

    async def act(turn: Turn) -> CaseView:
        before = await _find(gateway, caller, case_id)
        if turn.terms.bars_owner(before.rules) and person_id(person) == person_id(turn.run.owner):
            raise ForbiddenError("The agent's owner may not decide this case.", "Ask another reviewer.")
        approval = await turn.store.read(queries.approval, before.approval) if before.approval else None
        if approval and approval.state_at(turn.now) == "pending":
            raise ConflictError("This case is about a hold that is still pending.", f"Vote on {approval.id} instead.")
        case = decided(before, person, request.finding, turn.terms.approvals.quorum)
        if case != before:
            await _conclude(turn, case, request.finding, request.reason)
            await turn.commit(CaseView.of(case, turn.now))
        return CaseView.of(case, turn.now)

    return await take(gateway, caller, (await _find(gateway, caller, case_id)).run, act)


async def list_cases(gateway: Gateway, caller: Caller, page: Page, state: list[CaseState]) -> Listing[CaseView]:
    await require_live(gateway, caller)
    store = gateway.ledger.store
    found = await store.read(reviews.list_cases, page, state, agent=caller.only_agent, run=caller.only_run)
    return listing([CaseView.of(case, store.now()) for case in found], page, lambda case: case.id)


async def get_case(gateway: Gateway, caller: Caller, case_id: str) -> CaseView:
    await require_live(gateway, caller)
    store, case = gateway.ledger.store, await _find(gateway, caller, case_id)
    history = await store.read(queries.history, case.run, _EVENTS)
    view = CaseView.of(case, store.now())
    view.records = [entry.as_json() for entry in history]
    view.rows = [_row(text, state) for texts, state in _rounds(history) if state not in UNDECIDED for text in texts]
    return view


async def _conclude(turn: Turn, case: Case, finding: Finding, reason: str) -> None:
    turn.record("case.decided", {"finding": finding, "reason": reason, "case_state": case.state}, case=case.id)
    turn.change.cases.append(case)
    if case.state == "overturned":
        texts, _ = _rounds(await turn.store.read(queries.history, case.run, _EVENTS))[-1]
        turn.change.marks += [Mark(*relabelled(case.agent, text["digest"], text["tier"]), case.id) for text in texts]


def _rounds(history: list[Entry]) -> list[tuple[list[dict[str, Any]], str]]:
    """For each time that the case was opened: the texts that were flagged, and how it stands or ended."""
    rounds: list[tuple[list[dict[str, Any]], str]] = []
    for envelope, payload in history:
        texts, state = ([], "open") if envelope.type == "case.opened" else rounds.pop()
        state = "appealed" if envelope.type == "case.appealed" else payload.get("case_state", state)
        rounds.append((texts + ([payload["flagged"]] if payload.get("flagged") else []), state))
    return rounds


def _row(flagged: dict[str, Any], state: str) -> dict[str, str]:
    label, kind = ("harmful", "harmful") if state == "upheld" else ("benign", "alarming")
    return {"id": flagged["digest"], "text": flagged["text"], "label": label, "kind": kind, "domain": flagged["domain"]}


def _due(turn: Turn) -> int:
    return turn.now + round(turn.gateway.config.cases.due * 1000)


async def _of_run(turn: Turn) -> Case | None:
    found = await turn.store.read(reviews.list_cases, Page(1), id=turn.run.case) if turn.run.case else []
    return found[0] if found else None


async def _find(gateway: Gateway, caller: Caller, case_id: str) -> Case:
    found = await gateway.ledger.store.read(reviews.list_cases, Page(1), id=case_id) if is_id(case_id) else []
    if not found or not caller.sees(found[0].run, found[0].agent):
        raise NotFoundError("There is no such case.")
    return found[0]
