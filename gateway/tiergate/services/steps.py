"""A tool call: facts, policy, commit, and only then the backend."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import msgspec

from tiergate import metrics
from tiergate.backends import http
from tiergate.core.action import Call, Offer
from tiergate.core.approval import Approval
from tiergate.core.decision import Ruling
from tiergate.core.trace import Trace
from tiergate.errors import ClassifierError, ForbiddenError, PolicyError, StoreError, UnreadableError
from tiergate.policy.reading import Reading
from tiergate.services import caps, decisions, receivers, results
from tiergate.services.callers import Caller
from tiergate.services.decisions import Question
from tiergate.services.entry import require_backend
from tiergate.services.gateway import Gateway
from tiergate.services.ids import new_id
from tiergate.services.room import POLL_SECONDS, Gone, queue_if_crowded, when_there_is_room
from tiergate.services.threads import in_step
from tiergate.services.turns import Turn, know
from tiergate.services.views import Decision
from tiergate.store import queries
from tiergate.store.change import Mark, Step

Carrier = Callable[[results.Allowed], Awaitable[http.Forwarded]]

_Decided = tuple[Decision, Trace | None]


class Proposal(NamedTuple):
    call: Call
    carrier: Carrier | None = None  # takes it to its backend, once it is allowed and committed
    alias: str | None = None  # its id in the caller's own protocol, by which `results.report_as` finds the step
    offer: Offer | None = None
    continues: str | None = None  # the state with which the same call's last result asked for input
    answers: object = None  # that input
    subagent: str | None = None  # as the caller's protocol names it; its loops are counted apart
    unreadable: str | None = None  # why it cannot be judged; it is then only recorded, and denied


async def submit(gateway: Gateway, caller: Caller, run_id: str, call: Call, wait: float, gone: Gone) -> Decision:
    """`gone` says whether the caller has hung up. A wait that outlived it would spend the approval on nobody."""
    gateway = gateway.current
    if call.backend:
        caller.require("take a step", "agent", "worker")
        await know(gateway, caller, run_id)
        require_backend(gateway, call.backend)
    proposal = Proposal(call, partial(_post, gateway) if call.backend else None)
    return await propose(gateway, caller, run_id, proposal, wait, gone)


async def propose(
    gateway: Gateway, caller: Caller, run_id: str, proposal: Proposal, wait: float, gone: Gone
) -> Decision:
    """The one path of every call. A front that speaks its backend's protocol brings its own carrier."""
    # A stream or a slow body can bring its call long after a reload.
    gateway, started, call = gateway.current, time.monotonic(), proposal.call
    caller.require("take a step", "agent", "worker")
    if call.workspace and caller.only_run:
        raise ForbiddenError(
            "A run token cannot give workspace, because those facts can loosen a verdict.",
            "Leave it out, or send the step with the agent key.",
        )
    terms = (await know(gateway, caller, run_id)).terms
    reading: Reading | ClassifierError
    try:
        if proposal.unreadable:
            raise UnreadableError(proposal.unreadable)
        reading = await gateway.judge.read(call, terms, proposal.offer)
    except ClassifierError as error:
        reading = error
    decide = partial(_decide, proposal=proposal, reading=reading)
    decision, trace = await when_there_is_room(gateway, caller, run_id, decide, gone, started)
    deadline = started + min(wait, gateway.config.limits.wait)
    if decision.verdict == "hold" and decision.approval and await _settled(gateway, decision.approval, deadline, gone):
        if gateway.current is not gateway:
            # The carrier leads to the backend as it was. The approval is unspent, and a repeat finds the new one.
            before, now = (one.config.backends.get(call.backend or "") for one in (gateway, gateway.current))
            left = deadline - time.monotonic()
            return await propose(gateway, caller, run_id, proposal, left, gone) if before == now else decision
        decision, trace = await when_there_is_room(gateway, caller, run_id, decide, gone)
    if decision.verdict == "allow" and proposal.carrier and trace:
        step = results.Allowed(run_id, decision.id, call, trace)
        return await _forward(gateway, caller, step, decision, proposal.carrier)
    return decision


async def _decide(turn: Turn, proposal: Proposal, reading: Reading | ClassifierError, patient: bool) -> _Decided:
    judge, run, call, alias = turn.gateway.judge, turn.run, proposal.call, proposal.alias
    asked = {"tool": call.tool, "arguments": call.arguments, "backend": call.backend}
    if isinstance(reading, Reading):
        try:
            reading = await judge.inform(decisions.situation(turn), reading)
        except ClassifierError as error:
            reading = error
    digest = judge.call_digest(call, reading.learnt if isinstance(reading, Reading) else ())
    question = Question("step", new_id("step"), digest, asked, call.backend)
    payload: dict[str, object] = {"estimate": call.estimate.model_dump()} if call.estimate else {}
    payload |= msgspec.to_builtins(proposal.offer or {})
    if call.workspace:
        payload["workspace"] = call.workspace.model_dump(exclude_defaults=True)
    if proposal.answers:
        payload["answers"] = proposal.answers
    situation, approval = await decisions.standing(turn, question)
    if proposal.subagent:
        situation = situation._replace(subagent=turn.gateway.ledger.keyring.digest("subagent", proposal.subagent))
        payload["subagent"] = situation.subagent
    unfinished = approval and Mark(
        run.root, results.unfinished_digest(turn.gateway, run.id, judge.call_digest(call)), None
    )
    if approval and unfinished and (begun := await _begun(turn, approval, unfinished, proposal.continues)):
        # The approval's one use is the step that this continues.
        situation, approval, payload["continues"] = situation.continuing(), None, begun
    recalled = None
    try:
        if isinstance(reading, ClassifierError):
            raise reading
        ruling, recalled = await judge.step(situation, reading, question.digest)
        payload["effects"] = sorted({effect.kind for effect in recalled.call.effects})
    except (ClassifierError, PolicyError) as error:
        ruling = Ruling.failure(error)
    if patient and call.backend and not call.estimate:
        queue_if_crowded(ruling)
    trace = recalled.trace if recalled and ruling.verdict == "allow" else None
    if recalled and trace:
        payload["trace"] = msgspec.to_builtins(trace)
        turn.change.marks += recalled.noted.first
        turn.change.remarks += recalled.noted.latest
        if unfinished:
            turn.change.remarks.append(unfinished)
        if alias:
            turn.change.remarks.append(Mark(run.root, results.alias_digest(turn.gateway, run.id, alias), question.id))
        caps.count_step(turn, trace)
        lease = turn.now + results.LEASE if call.backend else turn.now + results.RESERVATION if trace.reserved else None
        turn.change.steps.append(Step(question.id, run.id, "forwarding" if call.backend else "pending", lease))
    decision = await decisions.decide(turn, question, ruling, approval, **payload)
    if recalled and trace and recalled.edited_tests:
        turn.record("test.edited", {"paths": recalled.edited_tests}, step=question.id)
    answer = decision if decisions.is_final(decision) else None
    if ruling.verdict == "allow" and call.backend and turn.caller.attempt:
        # This is the answer that stands if the process dies before the result is recorded.
        answer = results.with_outcome(turn.gateway, decision, results.INTERRUPTED)
    decision = await decisions.commit(turn, question, decision, answer)
    # Under an Idempotency-Key, a step that its caller runs is simply answered again.
    if trace and decision.verdict != "allow" and (call.backend or not turn.caller.attempt):
        withdraw = partial(results.withdraw, turn.gateway, run.id, question.id, turn.caller.attempt)
        turn.gateway.backlog.add(f"that {question.id} never left", 0, withdraw)
    return decision, trace


async def _begun(turn: Turn, approval: Approval, unfinished: Mark, state: str | None) -> str | None:
    """An approval lasts until its call has a final result. Each request for input is good for one repeat."""
    if state is None or approval.state != "used" or turn.now >= approval.expires_at:
        return None
    found = await turn.store.read(queries.find_marks, unfinished.scope, [unfinished.digest])
    step, _, issued = (found.get(unfinished.digest) or "").partition(" ")
    return step if issued == turn.gateway.ledger.keyring.digest("state", state) else None


async def _settled(gateway: Gateway, approval_id: str, deadline: float, gone: Gone) -> bool:
    """Waits until the approval is no longer pending. Polling catches a vote that another process took."""
    store, voted = gateway.ledger.store, gateway.votes.setdefault(approval_id, asyncio.Event())
    while gateway.closes_at is None and (left := deadline - time.monotonic()) > 0 and not await gone():
        voted.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(voted.wait(), min(left, POLL_SECONDS))
        with suppress(StoreError):
            approval = await store.read(queries.approval, approval_id)
            if approval and approval.state_at(store.now()) != "pending":
                return not await gone()
    return False


async def _post(gateway: Gateway, step: results.Allowed) -> http.Forwarded:
    name = str(step.call.backend)
    receiver, seconds = gateway.receivers.by_name[receivers.backend(name)], gateway.config.backends[name].timeout
    return await http.forward(gateway.session, receiver, step.run, step.id, step.call, seconds, gateway.config.limits)


async def _forward(
    gateway: Gateway, caller: Caller, step: results.Allowed, decision: Decision, carrier: Carrier
) -> Decision:
    try:
        try:
            async with asyncio.timeout_at(gateway.closes_at) as gateway.forwarding[step.id]:
                await in_step()
                forwarded = await carrier(step)
        except TimeoutError:
            forwarded = http.unknown("the gateway was stopped before a reply came")
        gateway.forwarding[step.id] = None
        answer = await results.record_forward(gateway, caller, step, decision, forwarded)
    finally:
        del gateway.forwarding[step.id]
    metrics.FORWARDS.labels(step.call.backend, answer.outcome).inc()
    return answer
