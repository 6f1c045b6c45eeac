"""What callers are answered. These models are the API's schemas."""

from typing import Any, Generic, Literal, TypeVar

from msgspec.structs import asdict
from pydantic import BaseModel, Field

from tiergate.config.settings import Config
from tiergate.core.action import Outcome
from tiergate.core.approval import UNTIL_THE_RUN_ENDS, Approval, ApprovalKind, ApprovalState
from tiergate.core.budget import RESOURCES, Budget, Resource, tightest
from tiergate.core.case import Case, CaseState
from tiergate.core.events import RunState, Verdict, timestamp
from tiergate.core.grant import Domain, Grant, GrantState
from tiergate.core.run import Evidence, Run
from tiergate.policy.terms import configured_budgets
from tiergate.store.queries import Entry

T = TypeVar("T")

_HELD = (
    *("tool", "arguments", "backend", "change", "text", "relayed", "brief", "application"),
    *("model", "route", "effort", "prompt_tokens", "output_limit", "provider_tools"),
)


def _absent(value: object) -> bool:
    return value is None


def _empty(value: object) -> bool:
    return not value


class Decision(BaseModel):
    id: str = Field(description="The run's id, or the step's.")
    verdict: Verdict = Field(description="Only allow means go.")
    rules: tuple[str, ...]
    cleared: tuple[str, ...] = Field((), description="Rules that the user's request or a saved copy lifted.")
    reason: str
    tier: int
    state: RunState | None = Field(description="The run's state afterwards; null if the store could not be reached.")
    approval: str | None = None
    url: str | None = Field(None, exclude_if=_absent, description="On a hold: the page where it is decided.")
    warnings: tuple[str, ...] = Field((), exclude_if=_empty, description="Rules that are about to stop the run.")
    token: str | None = Field(None, exclude_if=_absent, description="The run token, when a run is opened.")
    outcome: Outcome | None = Field(None, exclude_if=_absent, description="Of a forwarded step.")
    result: dict[str, Any] | None = Field(None, exclude_if=_absent)


class Used(BaseModel):
    """With its workers' use, and with what calls in flight have reserved."""

    steps: int
    tokens: int
    usd: float
    seconds: float
    retries: int
    interventions: int
    files: int
    workers: int
    depth: int

    @classmethod
    def of(cls, run: Run, now: int) -> "Used":
        return cls.model_validate({name: run.taken(name, now) for name in RESOURCES})


class RunView(BaseModel):
    id: str
    agent: str
    owner: str
    state: RunState
    evidence: Evidence | None = Field(description="What its outcome rests on, once it has one.")
    tier: int
    case: str | None
    parent: str | None
    brief: dict[str, Any]
    budget: dict[Resource, int | float] = Field(
        description="Its own limits in force. Those of runs above it apply too."
    )
    used: Used
    opened_at: str
    updated_at: str

    @classmethod
    def of(cls, run: Run, opening: dict[str, Any], config: Config, now: int) -> "RunView":
        brief = opening.get("brief", {})
        around = [] if run.above else configured_budgets(config, run.agent)
        around.append(Budget.model_validate((brief.get("project") or {}).get("budget", {})))
        return cls(
            id=run.id,
            agent=run.agent,
            owner=run.owner,
            state=run.state,
            evidence=run.evidence,
            tier=run.tier,
            case=run.case,
            parent=run.above[0] if run.above else None,
            brief=brief,
            budget=dict(run.budget(tightest([Budget.model_validate(brief.get("budget", {})), *around]))),
            used=Used.of(run, now),
            opened_at=timestamp(run.opened_at),
            updated_at=timestamp(run.updated_at),
        )


class ApprovalView(BaseModel):
    id: str
    state: ApprovalState
    run: str | None
    grant: str | None
    agent: str
    kind: ApprovalKind
    held: dict[str, Any] = Field(
        description="The whole call, message, brief or application, redacted. A model call has no prompt here."
    )
    rules: tuple[str, ...]
    reasons: list[str] = Field(description="Every reason for the hold, none shortened.")
    step: str | None = Field(description="The step or model call that was held.")
    tier: int
    quorum: int
    groups: list[str] = Field(description="Each must give one of the approvers.")
    escalated_to: list[str] = Field(description="Groups that may now decide in their place.")
    approvers: tuple[str, ...]
    scope: Literal["once", "run"] = Field(description="It is run only if every approver chose that.")
    created_at: str
    expires_at: str | None = Field(description="Null once it is approved for the rest of the run.")

    @classmethod
    def of(cls, approval: Approval, held: Entry, now: int) -> "ApprovalView":
        decided, seats = held.payload, approval.panel.seats
        violations = decided.get("violations", [])
        return cls(
            id=approval.id,
            state=approval.state_at(now),
            run=approval.run,
            grant=approval.call if approval.kind == "grant" else None,
            agent=approval.agent,
            kind=approval.kind,
            held={name: decided[name] for name in _HELD if name in decided},
            rules=approval.rules,
            reasons=sorted(f"{one['rule']}: {one['reason']}" for one in violations if one["rule"] in approval.rules),
            step=held.envelope.step,
            tier=2 if approval.kind == "grant" else held.envelope.tier or 0,
            quorum=approval.panel.quorum,
            groups=[seat.group for seat in seats if seat.group],
            escalated_to=[seat.escalates_to for seat in seats if seat.escalates_to and (seat.escalates_at or 0) <= now],
            scope="run" if approval.for_run else "once",
            approvers=approval.approvers,
            created_at=timestamp(approval.created_at),
            expires_at=None if approval.expires_at == UNTIL_THE_RUN_ENDS else timestamp(approval.expires_at),
        )


class GrantView(BaseModel):
    id: str
    state: GrantState
    agent: str
    applicant: str
    domain: Domain
    purpose: str = ""
    qualification: str = ""
    assets: list[str] = []
    expires: float = Field(description="Seconds that it lasts, from its approval.")
    approval: str
    created_at: str
    expires_at: str = Field(description="While it is pending, when the application lapses.")

    @classmethod
    def of(cls, grant: Grant, applied: dict[str, Any], now: int) -> "GrantView":
        times = {"created_at": timestamp(grant.created_at), "expires_at": timestamp(grant.expires_at)}
        known = asdict(grant) | times | {"state": grant.state_at(now), "expires": grant.lasts / 1000}
        return cls.model_validate(applied.get("application", {}) | known)


class CaseView(BaseModel):
    id: str
    state: CaseState
    run: str
    agent: str
    rules: tuple[str, ...]
    tier: int
    items: int = Field(description="How many refusals it holds.")
    overturners: tuple[str, ...]
    opened_at: str
    due_at: str
    overdue: bool
    records: list[dict[str, Any]] | None = Field(None, exclude_if=_absent, description="When one case is read.")
    rows: list[dict[str, str]] | None = Field(None, exclude_if=_absent, description="Its decided texts, labelled.")

    @classmethod
    def of(cls, case: Case, now: int) -> "CaseView":
        times = {"opened_at": timestamp(case.opened_at), "due_at": timestamp(case.due_at)}
        tier = max(item.tier for item in case.items)
        summary = {"rules": case.rules, "tier": tier, "items": len(case.items), "overdue": case.overdue(now)}
        return cls.model_validate(asdict(case) | times | summary)


class StateView(BaseModel):
    state: RunState


class Listing(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="Pass it as ?after= for the next page.")
