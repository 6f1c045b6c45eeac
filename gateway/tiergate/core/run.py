"""A run's state: a pure fold over its events."""

from typing import Any

from msgspec import Struct, convert
from msgspec.structs import replace

from tiergate.core.brief import LABELS, Label
from tiergate.core.decision import Kind, Ruling
from tiergate.core.events import Event, RunState

OPEN_STATES: tuple[RunState, ...] = ("held", "waiting", "active", "paused")


class Trace(Struct, frozen=True, omit_defaults=True):
    """What an allowed step leaves in the run's memory. It holds no free text."""

    call: str  # keyed digest of the exact call
    number: int  # among the run's allowed steps, from 1
    writes: bool = False
    check: str | None = None  # keyed digest of the command, if it is one of the brief's checks
    label: Label = "public"
    amounts: tuple[tuple[str, float], ...] = ()  # what the call adds to each running total


class ResultTrace(Struct, frozen=True, omit_defaults=True):
    """What a step's result leaves in the run's memory."""

    call: str
    result: str  # keyed digest
    streak: int  # times in a row that this call has now given this result
    check: str | None = None
    passed: bool = False
    tokens: int = 0
    usd: float = 0.0


class Streak(Struct, frozen=True):
    """How many times in a row one call gave one result."""

    call: str
    result: str
    count: int
    at: int


class Run(Struct, frozen=True, omit_defaults=True):
    id: str
    agent: str
    owner: str
    key: str  # id of the agent key that opened it; revoking the key ends the run token's use too
    state: RunState
    opened_at: int
    updated_at: int
    backend: str | None = None
    version: int = 0
    tier: int = 0
    steps: int = 0
    tokens: int = 0
    usd: float = 0.0
    step_limit: int | None = None  # set by a reviewer, in place of the briefs' budgets
    holds: int = 0
    case: str | None = None
    streak: Streak | None = None
    label: Label = "public"
    totals: dict[str, float] = {}
    last_write: int = 0  # number of the last step that wrote
    passed: frozenset[str] = frozenset()  # checks seen to pass since then

    @property
    def ended(self) -> bool:
        return self.state not in OPEN_STATES

    def repeats(self, call: str, now: int, patience: int) -> int:
        """How often this call has just given the same result. Waiting between calls is not looping."""
        streak = self.streak
        return streak.count if streak and streak.call == call and now - streak.at < patience else 0


def state_after(kind: Kind, state: RunState, ruling: Ruling) -> RunState:
    if kind == "entry":
        return "active" if ruling.verdict == "allow" else "held" if ruling.verdict == "hold" else "refused"
    if ruling.verdict != "stop" or state not in OPEN_STATES:
        return state
    if ruling.enforces("tier.prohibited"):
        return "terminated"
    # A held run stays held: pausing it would let a resume stand in for its approval.
    return "paused" if state == "active" else state


def opened(event: Event) -> Run:
    if not (event.run and event.agent and event.state):
        raise ValueError(f"{event.type} does not open a run")
    return Run(
        id=event.run,
        agent=event.agent,
        owner=event.actor.person or event.actor.name,
        key=event.payload["key_id"],
        state=event.state,
        opened_at=event.time,
        updated_at=event.time,
        backend=event.backend,
        version=1,
        tier=event.tier or 0,
    )


def fold(run: Run, event: Event) -> Run:
    changes: dict[str, Any] = {}
    match event.type:
        case "delivery.finished" | "system.denied":
            return run
        case "step.decided" if event.verdict == "allow":
            changes = _stepped(run, convert(event.payload["trace"], Trace)) | {"tier": max(run.tier, event.tier or 0)}
        case "step.finished" if "trace" in event.payload:
            changes = _finished(run, convert(event.payload["trace"], ResultTrace), event.time)
        case "message.decided":
            changes = {"tier": max(run.tier, event.tier or 0)}
        case "approval.requested":
            changes = {"holds": run.holds + 1}
        case "case.opened":
            changes = {"case": event.case}
        case "run.resumed":
            limit = event.payload["budget"].get("steps")
            changes = {"streak": None, "step_limit": run.step_limit if limit is None else limit}
    return replace(run, state=event.state or run.state, updated_at=event.time, version=run.version + 1, **changes)


def _stepped(run: Run, trace: Trace) -> dict[str, Any]:
    changes: dict[str, Any] = {"steps": trace.number, "label": max(run.label, trace.label, key=LABELS.index)}
    if run.streak and run.streak.call != trace.call:
        changes["streak"] = None
    if trace.writes:
        changes |= {"last_write": trace.number, "passed": frozenset()}
    if trace.amounts:
        changes["totals"] = run.totals | {name: run.totals.get(name, 0) + amount for name, amount in trace.amounts}
    return changes


def _finished(run: Run, seen: ResultTrace, time: int) -> dict[str, Any]:
    changes: dict[str, Any] = {
        "streak": Streak(seen.call, seen.result, seen.streak, time),
        "tokens": run.tokens + seen.tokens,
        "usd": run.usd + seen.usd,
    }
    if seen.check:
        changes["passed"] = run.passed | {seen.check} if seen.passed else run.passed - {seen.check}
    return changes
