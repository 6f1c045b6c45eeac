"""From a ruling to a recorded decision. Entries, messages, steps and model calls all pass through here."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from tiergate import metrics
from tiergate.core.approval import LIVE_STATES, Approval
from tiergate.core.budget import Capped, Tally
from tiergate.core.decision import Kind, Ruling, is_failure
from tiergate.core.events import SYSTEM, EventType
from tiergate.core.run import OPEN_STATES, state_after
from tiergate.errors import StoreError
from tiergate.policy import document
from tiergate.policy.panels import Matter, panel
from tiergate.policy.tiers import Permit
from tiergate.services import caps, cases, consequences, grants, telemetry, unstored
from tiergate.services.ids import new_id
from tiergate.services.situation import Situation
from tiergate.services.turns import Turn
from tiergate.services.views import Decision
from tiergate.store import queries

_EVENTS: dict[Kind, EventType] = {
    "entry": "run.opened",
    "message": "message.decided",
    "step": "step.decided",
    "model": "model.decided",
}


class Question(NamedTuple):
    kind: Kind
    id: str  # the step's or the model call's, or else the run's
    digest: str  # what an approval of it is bound to
    asked: dict[str, Any]
    backend: str | None = None


class StoredMemory:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    async def marks(self, scope: str, digests: Sequence[str]) -> Mapping[str, str | None]:
        return await self._turn.store.read(queries.find_marks, scope, digests)

    async def permits(self) -> Sequence[Permit]:
        turn = self._turn
        return await grants.permits(turn.gateway, turn.run.agent, turn.terms.grant, turn.now)

    async def tally(self, asked: Mapping[Capped, float]) -> Tally:
        return await caps.read(self._turn, asked)


def situation(turn: Turn, approval: document.Approval | None = None) -> Situation:
    return Situation(turn.chain(), turn.terms, turn.now, StoredMemory(turn), approval, turn.halted)


async def standing(turn: Turn, question: Question) -> tuple[Situation, Approval | None]:
    """What there is to judge by, with what reviewers have said of this exact call."""
    run = turn.run
    approval = await turn.store.read(queries.approval_for, run.id, question.digest) if run.holds else None
    if approval is None:
        return situation(turn), None
    comment = ""
    if approval.state == "rejected":
        votes = await turn.store.read(queries.history, run.id, ["approval.voted"])
        comments = [vote.payload.get("comment") for vote in votes if vote.envelope.approval == approval.id]
        comment = (comments and comments[-1]) or ""
    said = document.Approval(approval.state_at(turn.now), approval.rules, comment)
    return situation(turn, said), approval


async def decide(turn: Turn, question: Question, ruling: Ruling, approval: Approval | None, **more: Any) -> Decision:
    """Records the decision and all that follows from it. The caller commits."""
    gateway, kind, rules = turn.gateway, question.kind, ruling.rules
    redact = gateway.ledger.redactor.text
    reason = ruling.explain(redact)
    state = state_after(kind, turn.run.state, ruling)
    requested, risk, before = None, ruling.risk, turn.run.state
    tier, scored = (
        risk.tier,
        {"domain": risk.domain, "score": risk.score} if risk.tier or risk.score is not None else {},
    )
    # A budget may be that of a run above. That run is then the one to pause, and this one only follows it.
    stopped = next((run for run in turn.chain()[:0:-1] if ruling.stops(run.id) and run.state == "active"), None)
    stopped = stopped if before == "active" or kind == "entry" else None
    if stopped and state == "paused":
        more["follows"] = stopped.id
    if cleared := ruling.cleared:
        more["cleared"] = cleared
    if ruling.refusal:
        more["refusal"] = True
    if warnings := tuple(f"{one.rule}: {one.reason}." for one in sorted(ruling.warnings, key=lambda one: one.rule)):
        more["warnings"] = warnings
    superseded = None
    if risk.relabelled:
        more["relabelled"] = {"from": risk.relabelled[0], "case": risk.relabelled[1]}
    # The commit checks that none of these was revoked since it was read.
    turn.change.grants_read = dict(risk.grants)
    if ruling.verdict == "hold":
        if not (approval and approval.state_at(turn.now) == "pending" and set(ruling.holds) <= set(approval.rules)):
            superseded = approval if approval and approval.state in LIVE_STATES else None
            approval = requested = _new_approval(turn, question, ruling)
    elif ruling.verdict == "allow" and approval and approval.state_at(turn.now) == "approved":
        if approval.for_run:
            reason = "Allowed by an approval for the rest of the run." if ruling.uses_approval else reason
        else:
            turn.change.approvals.append(replace(approval, state="used"))
    else:
        approval = None
    approval_id = approval.id if approval else None
    turn.record(
        _EVENTS[kind],
        {**question.asked, **more, **scored, "reason": reason, "violations": msgspec.to_builtins(ruling.violations)},
        step=question.id if kind in ("step", "model") else None,
        approval=approval_id,
        verdict=ruling.verdict,
        rules=rules,
        tier=tier,
        mode=turn.terms.mode,
        backend=question.backend,
        grants=tuple(turn.change.grants_read) or None,
        state=state,
    )
    if requested:
        turn.change.approvals.append(requested)
        turn.record("approval.requested", requested.terms(), SYSTEM, approval=requested.id, rules=requested.rules)
    if superseded:
        turn.expire(superseded, "The call was held again, under a new approval.")
    about = {"about": question.id, "tool": question.asked.get("tool"), "verdict": ruling.verdict}
    if stopped:
        turn.record(
            "run.stopped", {"reason": reason, "worker": turn.run.id}, SYSTEM, stopped.id, rules=rules, state="paused"
        )
        await cases.note(
            turn, stopped.id, kind, ruling, {**about, "reason": ruling.causes(redact)}, question.digest, None
        )
    own_stop = ruling.verdict == "stop" and state != before and not stopped
    if (ruling.concerns_tiers and before in OPEN_STATES) or own_stop:
        await cases.note(
            turn, turn.run.id, kind, ruling, {**about, "reason": ruling.causes(redact)}, question.digest, approval_id
        )
    turn.change.sightings += gateway.coverage.first_seen(turn.run.agent, question.asked.get("tool"), ruling)
    await consequences.follow(turn)
    return Decision(
        id=question.id,
        verdict=ruling.verdict,
        rules=rules,
        cleared=cleared,
        reason=reason,
        tier=tier,
        state=turn.run.state,
        approval=approval_id,
        url=f"{gateway.url}/console/approvals/{approval_id}" if ruling.verdict == "hold" else None,
        warnings=warnings,
    )


def is_final(decision: Decision) -> bool:
    """A hold or a failure of the gateway's is not yet an answer, so a retry is decided afresh."""
    return decision.verdict != "hold" and not is_failure(decision.rules)


async def commit(turn: Turn, question: Question, decision: Decision, answer: Decision | None) -> Decision:
    try:
        await turn.commit(answer, decision.id if answer and answer.outcome else None)
    except StoreError as error:
        decision = unstored.deny(
            turn.gateway, turn.caller, question.kind, turn.run.id, question.asked, error, decision.id
        )
    else:
        metrics.count_decision(question.kind, decision.verdict, decision.rules)
    telemetry.tell(turn, question.kind, question.asked.get("tool"), decision)
    return decision


def _new_approval(turn: Turn, question: Question, ruling: Ruling) -> Approval:
    run, terms = turn.run, turn.terms
    matter = Matter(question.kind, ruling.holds, ruling.risk.tier, ruling.risk.domain)
    return Approval(
        id=new_id("apr"),
        run=run.id,
        agent=run.agent,
        kind=question.kind,
        call=question.digest,
        rules=ruling.holds,
        panel=panel(terms, run.owner, [matter], turn.now),
        created_at=turn.now,
        expires_at=turn.now + round(terms.approvals.expires * 1000),
    )
