"""What came of an allowed step: reported by the caller, returned by a backend, or lost."""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import msgspec

from tiergate.backends.http import Forwarded, unknown
from tiergate.core.action import Call, Result, Source
from tiergate.core.events import SYSTEM
from tiergate.core.run import Run
from tiergate.core.trace import Trace
from tiergate.errors import ClassifierError, ConflictError, NotFoundError, StoreError
from tiergate.services import attempts, caps, decisions
from tiergate.services.callers import GATEWAY, Attempt, Caller
from tiergate.services.gateway import Gateway
from tiergate.services.ids import is_id
from tiergate.services.metering import belated
from tiergate.services.turns import Turn, know, take
from tiergate.services.views import Decision, StateView
from tiergate.store import queries
from tiergate.store.change import Mark, Step, StoredAnswer

LEASE = 6000  # a forward whose process has not renewed it for this long was interrupted
INTERRUPTED = unknown("the gateway was interrupted before it recorded a reply")
NEVER_LEFT = Forwarded("failed", reason="Its caller was denied while the store was late, so it never left.")
RESERVATION = 600_000  # for a step that its caller runs
_TWINS = 32  # identical calls that may be in flight at once
_OVERDUE = Forwarded("unknown", reason="No result was reported in time, so the estimate is charged until one is.")


class Allowed(NamedTuple):
    run: str
    id: str
    call: Call
    trace: Trace


async def report(
    gateway: Gateway, caller: Caller, run_id: str, step_id: str, result: Result, once: Mark | None = None
) -> StateView:
    """`once` is set along with the result, and a report that brings it again changes nothing."""
    caller.require("report a result", "agent", "worker")

    async def act(turn: Turn) -> StateView:
        if await turn.has(once):
            return StateView(state=turn.run.state)
        found = await turn.store.read(queries.step, step_id) if is_id(step_id, "step") else None
        if found is None or found[0].run != run_id or not found[1]:
            raise NotFoundError("This run has no allowed step with that id.")
        step, decided = found
        late = step.state == "unknown" and not decided["backend"]
        if step.state != "pending" and not late:
            cause = "was forwarded, so its backend gives the result" if decided["backend"] else "already has a result"
            raise ConflictError(f"Step {step_id} {cause}.")
        await _record(turn, _allowed(step, decided), Forwarded("done", result), "reported", late=late)
        turn.change.marks += [once] if once else []
        await turn.commit(answer := StateView(state=turn.run.state))
        return answer

    # Its refusals rest on the step's row, which is read afresh, and not on the run.
    return await take(gateway, caller, run_id, act, fresh=False)


async def report_as(
    gateway: Gateway, caller: Caller, run_id: str, alias: str, result: Result, *, shared: bool, name: str | None
) -> StateView:
    """For the latest allowed step under this alias. If identical calls share it, the latest that has no result.

    A result with a `name` may be sent again, and is not then taken for an identical call's.
    """
    run = (await know(gateway, caller, run_id)).run
    latest = await step_of(gateway, run, alias) or ""
    once = Mark(run.root, gateway.ledger.keyring.digest(run_id, "reported", name), None) if name else None
    try:
        return await report(gateway, caller, run_id, latest, result, once)
    except ConflictError:
        for twin in await _twins(gateway, run_id, latest) if shared else ():
            with suppress(ConflictError):
                return await report(gateway, caller, run_id, twin, result, once)
        raise


async def step_of(gateway: Gateway, run: Run, alias: str) -> str | None:
    digest = alias_digest(gateway, run.id, alias)
    return (await gateway.ledger.store.read(queries.find_marks, run.root, [digest])).get(digest)


async def import_result(gateway: Gateway, caller: Caller, run_id: str, call: Call, result: Result, once: Mark) -> None:
    """An output that the model is shown, and that is no step's one result. It can mislead the model all the same."""
    judge, known = gateway.judge, await know(gateway, caller, run_id)
    read = partial(judge.provenance.of_output, known.run.root, None, call, result.output, known.terms)
    marks = await judge.reading(_size(result), read)

    async def act(turn: Turn) -> None:
        if await turn.has(once):
            return
        turn.record("result.imported", {"tool": call.tool, "arguments": call.arguments, "output": result.output})
        turn.change.marks += [*marks, once]
        await turn.commit()

    await take(gateway, caller, run_id, act, fresh=False)


async def _twins(gateway: Gateway, run_id: str, step_id: str) -> list[str]:
    """The run's other allowed steps with the same call, latest first."""
    calls = {
        str(one.envelope.step): (one.payload.get("tool"), one.payload.get("arguments"))
        for one in await gateway.ledger.store.read(queries.history, run_id, ["step.decided"])
        if one.envelope.verdict == "allow"
    }
    own = calls.pop(step_id, None)
    return [step for step, call in reversed(calls.items()) if call == own][:_TWINS]


def alias_digest(gateway: Gateway, run_id: str, alias: str) -> str:
    return gateway.ledger.keyring.digest(run_id, "alias", alias)


def unfinished_digest(gateway: Gateway, run_id: str, call_digest: str) -> str:
    """Its mark names the step and its state, while this call waits for the caller's input."""
    return gateway.ledger.keyring.digest(run_id, "unfinished", call_digest)


async def record_forward(
    gateway: Gateway, caller: Caller, step: Allowed, decision: Decision, forwarded: Forwarded
) -> Decision:
    """Recorded as the gateway's own act: the step has run, even if its key was revoked meanwhile."""

    async def act(turn: Turn, again: bool = False) -> Decision:
        answer = with_outcome(gateway, decision, forwarded)
        # Another process gives a step up only after its lease, of which half is allowed for their clocks' difference.
        in_doubt = again or turn.now - step.trace.at >= LEASE // 2
        stored = await turn.store.read(queries.step, step.id) if in_doubt else None
        if stored and stored[0].state == forwarded.outcome:
            return answer  # the commit that timed out landed after all, or the other process has said the same
        await _record(turn, step, forwarded, "observed", late=bool(stored and stored[0].state != "forwarding"))
        if forwarded.unfinished is not None:
            digest = unfinished_digest(gateway, step.run, gateway.judge.call_digest(step.call))
            issued = gateway.ledger.keyring.digest("state", forwarded.unfinished)
            turn.change.remarks.append(Mark(turn.run.root, digest, f"{step.id} {issued}"))
        answer.state = turn.run.state
        if caller.attempt:
            turn.change.answers.append(
                await attempts.remember(gateway.ledger, caller.attempt, answer, None, turn.run.root)
            )
        await turn.commit()
        return answer

    try:
        return await take(gateway, GATEWAY, step.run, act, fresh=False)
    except StoreError:
        again = partial(take, gateway, GATEWAY, step.run, partial(act, again=True))
        gateway.backlog.add(f"the result of {step.id}", _size(forwarded.result), again)
        # The result is withheld: what the agent has read must be in the run's memory before its next call.
        lost = forwarded if forwarded.result is None else unknown("its result could not be recorded")
        return with_outcome(gateway, decision, lost)


async def abandon(gateway: Gateway, run_id: str, step_id: str) -> None:
    """Settles a forward whose process died, or a reservation whose result never came."""

    async def act(turn: Turn) -> None:
        found = await turn.store.read(queries.step, step_id)
        if found and found[0].lease is not None and found[0].lease < turn.now:
            lost = INTERRUPTED if found[0].state == "forwarding" else _OVERDUE
            await _record(turn, _allowed(*found), lost, "observed")
            await turn.commit()

    await take(gateway, GATEWAY, run_id, act)


async def withdraw(gateway: Gateway, run_id: str, step_id: str, attempt: Attempt | None) -> None:
    """For a step whose caller was denied because the store was late, in case its commit landed all the same."""

    async def act(turn: Turn) -> None:
        found = await turn.store.read(queries.step, step_id)
        if found and found[0].state in ("pending", "forwarding", "unknown"):
            await _record(turn, _allowed(*found), NEVER_LEFT, "observed", late=found[0].state == "unknown")
            turn.change.answers += [StoredAnswer(attempt.id, "", None, None, 0, b"")] if attempt else []
            await turn.commit()

    await take(gateway, GATEWAY, run_id, act)


def with_outcome(gateway: Gateway, decision: Decision, forwarded: Forwarded) -> Decision:
    result = forwarded.result and forwarded.result.model_dump(exclude_unset=True)
    reason = gateway.ledger.redactor.text(forwarded.reason) if forwarded.reason else decision.reason
    return decision.model_copy(update={"outcome": forwarded.outcome, "result": result, "reason": reason})


def _allowed(step: Step, decided: dict[str, Any]) -> Allowed:
    call = Call.model_construct(tool=decided["tool"], arguments=decided["arguments"])
    return Allowed(step.run, step.id, call, msgspec.convert(decided["trace"], Trace))


async def _record(turn: Turn, step: Allowed, forwarded: Forwarded, source: Source, *, late: bool = False) -> None:
    recall, result, unread = turn.gateway.judge.recall, forwarded.result, None
    situation = decisions.situation(turn)
    usage = result.usage if result else None
    trace = turn.gateway.judge.metering.of_step(situation, step.trace, forwarded.outcome, usage, source)
    if late:
        trace = belated(trace, step.trace)
    payload: dict[str, Any] = {"outcome": forwarded.outcome, "source": source}
    if forwarded.reason:
        payload["reason"] = forwarded.reason
    if result:
        payload["result"] = result.model_dump(exclude_unset=True)
        try:
            trace, noted = await recall.of_result(situation, step.id, step.call, step.trace, result, trace)
            turn.change.marks += noted.first
            turn.change.remarks += noted.latest
            if source == "reported" and turn.caller.has("agent"):
                turn.change.remarks += await recall.of_answers(situation, step.call, result)
        except (ClassifierError, StoreError) as error:
            unread = error
    turn.record("step.finished", {**payload, "trace": msgspec.to_builtins(trace)}, step=step.id)
    turn.change.steps.append(Step(step.id, turn.run.id, forwarded.outcome))
    caps.count_step(turn, step.trace, trace)
    # The agent may now act on text that the gateway could not read, so a person has to look first.
    if unread and turn.run.state == "active":
        reason = f"The output of {step.id} could not be read. {unread.public}"
        turn.record("run.stopped", {"reason": reason}, SYSTEM, step=step.id, rules=(unread.rule,), state="paused")


def _size(result: Result | None) -> int:
    return len(msgspec.json.encode(result.output)) if result else 0
