"""What happens, before it is written down as an audit record."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

Verdict = Literal["allow", "hold", "deny", "stop"]
Mode = Literal["enforce", "observe"]
Profile = Literal["standard", "strict"]
Role = Literal["agent", "reviewer", "auditor", "admin", "member"]  # a member has only what owning an agent gives
RunState = Literal["held", "waiting", "active", "paused", "refused", "terminated", "passed", "failed", "blocked"]

EventType = Literal[
    "gateway.started",
    "gateway.reloaded",
    "key.created",
    "key.rotated",
    "key.expired",
    "key.revoked",
    "key.disclosed",
    "link.created",
    "session.started",
    "session.ended",
    "session.refused",
    "halt.started",
    "halt.lifted",
    "run.opened",
    "run.started",
    "run.blocked",
    "run.resumed",
    "run.stopped",
    "run.completed",
    "run.expired",
    "message.decided",
    "step.decided",
    "step.finished",
    "result.imported",
    "model.decided",
    "model.finished",
    "test.edited",
    "tool.seen",
    "tool.changed",
    "tool.accepted",
    "checkpoint.saved",
    "note.added",
    "approval.requested",
    "approval.voted",
    "approval.escalated",
    "approval.expired",
    "grant.requested",
    "grant.started",
    "grant.revoked",
    "grant.expired",
    "case.opened",
    "case.extended",
    "case.appealed",
    "case.decided",
    "delivery.finished",
    "system.denied",
    "audit.exported",
    "audit.replayed",
    "audit.erased",
    "audit.rotated",
    "audit.recovered",
    "hold.placed",
    "hold.released",
]
# These hold the settings, and the digests that later decisions name.
CONFIGURING: tuple[EventType, ...] = ("gateway.started", "gateway.reloaded")
AlertType = Literal[
    "approval.requested",
    "approval.escalated",
    "approval.decided",
    "approval.expired",
    "run.refused",
    "run.stopped",
    "run.resumed",
    "case.opened",
    "case.appealed",
    "case.decided",
    "grant.revoked",
    "grant.expired",
    "halt.started",
    "halt.lifted",
]


class Actor(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Who acted. `worker` is a run token, `operator` holds the data folder, and `system` is the gateway itself."""

    name: str
    person: str | None = None
    role: Role | Literal["worker", "operator", "system"]


SYSTEM = Actor(name="tiergate", role="system")


class Event(Struct, frozen=True):
    type: EventType
    time: int  # milliseconds since 1970, like every time inside the gateway
    actor: Actor
    payload: dict[str, Any]  # the only place for free text
    run: str | None = None
    agent: str | None = None
    step: str | None = None
    approval: str | None = None
    verdict: Verdict | None = None
    rules: tuple[str, ...] | None = None
    tier: int | None = None
    mode: Mode | None = None
    backend: str | None = None
    state: RunState | None = None  # the run's, afterwards
    grants: tuple[str, ...] | None = None
    case: str | None = None
    erases: tuple[tuple[int, int], ...] | None = None
    erases_signature: str | None = None


def timestamp(time: int) -> str:
    return f"{_second(time // 1000)}.{time % 1000:03}Z"


@lru_cache(maxsize=4)
def _second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).isoformat()[:19]


def milliseconds(stamp: str) -> int:
    return round(datetime.fromisoformat(stamp).timestamp() * 1000)
