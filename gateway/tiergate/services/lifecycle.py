"""Stopping, resuming and ending a run."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from tiergate.core.approval import person_id
from tiergate.core.brief import Budget
from tiergate.core.validation import Model, Text
from tiergate.errors import ConflictError, ForbiddenError
from tiergate.policy.reading import check_command
from tiergate.services.callers import GATEWAY, Caller
from tiergate.services.gateway import Gateway
from tiergate.services.turns import Turn, take
from tiergate.services.views import RunView
from tiergate.store import queries


class Stop(Model):
    reason: Text


class Resume(Model):
    comment: Text
    budget: Budget = Field(default_factory=Budget, description="The run's new budget in all, not an addition.")


class Completion(Model):
    outcome: Literal["passed", "failed", "blocked"]
    evidence: Any = Field(None, description="What failed, or what is missing.")


async def stop(gateway: Gateway, caller: Caller, run_id: str, request: Stop) -> RunView:
    caller.require("stop a run", "agent", "worker", "reviewer", "admin", "operator")

    def act(turn: Turn) -> None:
        if turn.run.state != "terminated":
            _require_state(turn, "stopped", "held", "waiting", "active", "paused")
            turn.record("run.stopped", {"reason": request.reason}, state="terminated")

    return await _change(gateway, caller, run_id, act)


async def resume(gateway: Gateway, caller: Caller, run_id: str, request: Resume) -> RunView:
    caller.require("resume a run", "reviewer")

    def act(turn: Turn) -> None:
        if turn.terms.profile == "strict" and person_id(caller.actor.person or "") == person_id(turn.run.owner):
            raise ForbiddenError("Under strict, the agent's owner may not resume its runs.", "Ask another reviewer.")
        _require_state(turn, "resumed", "paused")
        payload = {"reason": request.comment, "budget": request.budget.model_dump(exclude_none=True)}
        turn.record("run.resumed", payload, state="active")

    return await _change(gateway, caller, run_id, act)


async def complete(gateway: Gateway, caller: Caller, run_id: str, request: Completion) -> RunView:
    caller.require("complete a run", "agent", "worker")
    judge = gateway.judge

    def act(turn: Turn) -> None:
        _require_state(turn, "completed", "active")
        if request.outcome == "passed":
            digests = [
                (one, judge.check_digest(check_command(one.command, judge.redactor))) for one in turn.terms.checks
            ]
            if unmet := [check.name for check, digest in digests if digest not in turn.run.passed]:
                raise ConflictError(
                    f"These checks have not passed since the last write: {', '.join(unmet)}.",
                    "Run each exactly as the brief gives it, and report its result.",
                )
        elif not request.evidence or not str(request.evidence).strip():
            wanted = "what failed" if request.outcome == "failed" else "what is missing"
            raise ConflictError(f"The outcome {request.outcome} needs evidence that says {wanted}.")
        payload = {"reason": f"The run ended as {request.outcome}.", "evidence": request.evidence}
        turn.record("run.completed", payload, state=request.outcome)

    return await _change(gateway, caller, run_id, act)


async def end_if_idle(gateway: Gateway, run_id: str, since: int) -> None:
    def act(turn: Turn) -> None:
        if not turn.run.ended and turn.run.updated_at <= since:
            turn.record("run.expired", {"reason": "The run was left idle (progress.idle)."}, state="blocked")

    await _change(gateway, GATEWAY, run_id, act)


async def _change(gateway: Gateway, caller: Caller, run_id: str, act: Callable[[Turn], None]) -> RunView:
    async def change(turn: Turn) -> RunView:
        act(turn)
        stored = await turn.store.read(queries.run, run_id)
        answer = RunView.of(turn.run, stored[1] if stored else {})
        if turn.events:
            await turn.commit(answer)
        return answer

    return await take(gateway, caller, run_id, change)


def _require_state(turn: Turn, verb: str, *states: str) -> None:
    if turn.run.state not in states:
        raise ConflictError(f"The run is {turn.run.state}, so it cannot be {verb}.")
