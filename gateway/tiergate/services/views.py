"""What callers are answered. These models are the API's schemas."""

from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field

from tiergate.core.action import Outcome
from tiergate.core.approval import Approval, ApprovalState
from tiergate.core.decision import Kind
from tiergate.core.events import RunState, Verdict, timestamp
from tiergate.core.run import Run

T = TypeVar("T")


def _absent(value: object) -> bool:
    return value is None


class Decision(BaseModel):
    id: str = Field(description="The run's id, or the step's.")
    verdict: Verdict = Field(description="Only allow means go.")
    rules: tuple[str, ...]
    reason: str
    tier: int
    state: RunState | None = Field(description="The run's state afterwards; null if the store could not be reached.")
    approval: str | None = None
    token: str | None = Field(None, exclude_if=_absent, description="The run token, when a run is opened.")
    outcome: Outcome | None = Field(None, exclude_if=_absent, description="Of a forwarded step.")
    result: dict[str, Any] | None = Field(None, exclude_if=_absent)


class Used(BaseModel):
    steps: int
    tokens: int
    usd: float


class RunView(BaseModel):
    id: str
    agent: str
    state: RunState
    tier: int
    brief: dict[str, Any]
    used: Used
    opened_at: str
    updated_at: str

    @classmethod
    def of(cls, run: Run, opening: dict[str, Any]) -> "RunView":
        return cls(
            id=run.id,
            agent=run.agent,
            state=run.state,
            tier=run.tier,
            brief=opening.get("brief", {}),
            used=Used(steps=run.steps, tokens=run.tokens, usd=round(run.usd, 6)),
            opened_at=timestamp(run.opened_at),
            updated_at=timestamp(run.updated_at),
        )


class ApprovalView(BaseModel):
    id: str
    state: ApprovalState
    run: str
    agent: str
    kind: Kind
    held: dict[str, Any] = Field(description="The whole call, message or brief, redacted.")
    rules: tuple[str, ...]
    reasons: list[str] = Field(description="Every reason for the hold, none shortened.")
    quorum: int
    approvers: tuple[str, ...]
    created_at: str
    expires_at: str

    @classmethod
    def of(cls, approval: Approval, decided: dict[str, Any], now: int) -> "ApprovalView":
        violations = decided.get("violations", [])
        return cls(
            id=approval.id,
            state=approval.state_at(now),
            run=approval.run,
            agent=approval.agent,
            kind=approval.kind,
            held={name: decided[name] for name in ("tool", "arguments", "backend", "text", "brief") if name in decided},
            rules=approval.rules,
            reasons=sorted(f"{one['rule']}: {one['reason']}" for one in violations if one["rule"] in approval.rules),
            quorum=approval.quorum,
            approvers=approval.approvers,
            created_at=timestamp(approval.created_at),
            expires_at=timestamp(approval.expires_at),
        )


class StateView(BaseModel):
    state: RunState


class Listing(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="Pass it as ?after= for the next page.")
