"""What came of an allowed step: reported by the caller, returned by a backend, or lost."""

from functools import partial
from typing import Any, NamedTuple

import msgspec

from tiergate.backends.http import Forwarded, unknown
from tiergate.core.action import Call, Result
from tiergate.core.events import SYSTEM
from tiergate.core.run import Trace
from tiergate.errors import ClassifierError, ConflictError, NotFoundError, StoreError
from tiergate.services import attempts
from tiergate.services.callers import GATEWAY, Caller
from tiergate.services.gateway import Gateway
from tiergate.services.ids import is_id
from tiergate.services.turns import Turn, take
from tiergate.services.views import Decision, StateView
from tiergate.store import queries
from tiergate.store.change import Step

LEASE = 6000  # a forward whose process has not renewed it for this long was interrupted
INTERRUPTED = unknown("the gateway was interrupted before it recorded a reply")


class Allowed(NamedTuple):
    run: str
    id: str
    call: Call
    trace: Trace


async def report(gateway: Gateway, caller: Caller, run_id: str, step_id: str, result: Result) -> StateView:
    caller.require("report a result", "agent", "worker")

    async def act(turn: Turn) -> StateView:
        found = await turn.store.read(queries.step, step_id) if is_id(step_id) else None
        if found is None or found[0].run != run_id or not found[1]:
            raise NotFoundError("This run has no allowed step with that id.")
        step, decided = found
        if step.state != "pending":
            cause = "was forwarded, so its backend gives the result" if decided["backend"] else "already has a result"
            raise ConflictError(f"Step {step_id} {cause}.")
        call = Call.model_construct(tool=decided["tool"], arguments=decided["arguments"])
        allowed = Allowed(run_id, step_id, call, msgspec.convert(decided["trace"], Trace))
        await _record(turn, allowed, Forwarded("done", result), "reported")
        await turn.commit(answer := StateView(state=turn.run.state))
        return answer

    # Its refusals rest on the step's row, which is read afresh, and not on the run.
    return await take(gateway, caller, run_id, act, fresh=False)


async def record_forward(
    gateway: Gateway, caller: Caller, step: Allowed, decision: Decision, forwarded: Forwarded
) -> Decision:
    """Recorded as the gateway's own act: the step has run, even if its key was revoked meanwhile."""

    async def act(turn: Turn, again: bool = False) -> Decision:
        answer = with_outcome(gateway, decision, forwarded)
        stored = await turn.store.read(queries.step, step.id) if again else None
        if stored and stored[0].state == forwarded.outcome:
            return answer  # the commit that timed out landed after all
        await _record(turn, step, forwarded, "observed")
        answer.state = turn.run.state
        if caller.attempt:
            turn.change.answers.append(await attempts.remember(gateway.ledger, caller.attempt, answer, None))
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
    """Settles a forward whose process died."""

    async def act(turn: Turn) -> None:
        found = await turn.store.read(queries.step, step_id)
        if found and found[0].lease is not None and found[0].lease < turn.now:
            _finish(turn, step_id, INTERRUPTED, {})
            await turn.commit()

    await take(gateway, GATEWAY, run_id, act)


def with_outcome(gateway: Gateway, decision: Decision, forwarded: Forwarded) -> Decision:
    result = forwarded.result and forwarded.result.model_dump(exclude_unset=True)
    reason = gateway.ledger.redactor.text(forwarded.reason) if forwarded.reason else decision.reason
    return decision.model_copy(update={"outcome": forwarded.outcome, "result": result, "reason": reason})


async def _record(turn: Turn, step: Allowed, forwarded: Forwarded, source: str) -> None:
    judge, result = turn.gateway.judge, forwarded.result
    if result is None:
        return _finish(turn, step.id, forwarded, {"source": source})
    trace = msgspec.to_builtins(judge.result_trace(turn.run, step.trace, result, turn.now))
    _finish(
        turn, step.id, forwarded, {"source": source, "result": result.model_dump(exclude_unset=True), "trace": trace}
    )
    try:
        turn.change.marks += await judge.reading(
            _size(result), lambda: judge.provenance.of_output(step.run, step.id, step.call, result.output, turn.terms)
        )
    except (ClassifierError, StoreError) as error:
        # The agent may now act on text that the gateway could not read, so a person has to look first.
        if turn.run.state == "active":
            reason = f"The output of {step.id} could not be read. {error.public}"
            turn.record("run.stopped", {"reason": reason}, SYSTEM, step=step.id, rules=(error.rule,), state="paused")
    return None


def _size(result: Result | None) -> int:
    return len(msgspec.json.encode(result.output)) if result else 0


def _finish(turn: Turn, step_id: str, forwarded: Forwarded, payload: dict[str, Any]) -> None:
    reason = {"reason": forwarded.reason} if forwarded.reason else {}
    turn.record("step.finished", {"outcome": forwarded.outcome, **reason, **payload}, step=step_id)
    turn.change.steps.append(Step(step_id, turn.run.id, forwarded.outcome))
