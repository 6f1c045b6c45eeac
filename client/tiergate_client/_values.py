"""What is sent to the gateway, and what it answers."""

import dataclasses
import math
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any, Literal
from uuid import UUID

Json = dict[str, Any]


@dataclass(frozen=True)
class Result:
    """What came of a step. A guarded function can return one, to give more than its output."""

    output: Any
    _: KW_ONLY
    exit_code: int | None = None
    failures: Sequence[str] | None = None
    usage: Mapping[str, Any] | None = None
    summary: str | None = None
    diff: str | None = None


@dataclass(frozen=True, kw_only=True)
class Decision:
    """`id` is the step's, or the run's. Only a forwarded step has a `result`."""

    id: str
    verdict: Literal["allow", "hold", "deny", "stop"]
    rules: tuple[str, ...]
    reason: str
    tier: int
    state: str | None
    approval: str | None = None
    url: str | None = None
    warnings: tuple[str, ...] = ()
    result: Result | None = None
    cleared: tuple[str, ...] = ()


_STATUSES = {"allow": (200, 502), "hold": (202,), "deny": (403, 503), "stop": (403, 503)}


def read_decision(status: int, body: Json) -> Decision | None:
    """None unless it is whole and agrees with its status. Fields that a later gateway adds are passed over."""
    optional: Json = {"approval": None, "url": None, "warnings": [], "cleared": [], "result": None}
    match optional | body:
        case {
            "id": str(id_),
            "verdict": "allow" | "hold" | "deny" | "stop" as verdict,
            "rules": list(rules),
            "reason": str(reason),
            "tier": int(tier),
            "state": str() | None as state,
            "approval": str() | None as approval,
            "url": str() | None as url,
            "warnings": list(warnings),
            "cleared": list(cleared),
            "result": None | {"output": _} as result,
        } if (
            id_ and status in _STATUSES[verdict] and all(isinstance(one, str) for one in (*rules, *warnings, *cleared))
        ):
            known = {field.name for field in dataclasses.fields(Result)}
            return Decision(
                id=id_,
                verdict=verdict,
                rules=tuple(rules),
                reason=reason,
                tier=tier,
                state=state,
                approval=approval,
                url=url,
                warnings=tuple(warnings),
                result=Result(**{name: result[name] for name in known & result.keys()}) if result else None,
                cleared=tuple(cleared),
            )
    return None


def as_result(value: object) -> Result:
    if isinstance(value, subprocess.CompletedProcess):
        streams = (plain(stream) for stream in (value.stdout, value.stderr) if stream)
        return Result("\n".join(streams), exit_code=value.returncode)
    return value if isinstance(value, Result) else Result(value)


def given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def plain(value: Any, *, exact: bool = True) -> Any:
    """The value as JSON. An argument must be `exact`: judging an object's repr would not judge what it holds."""
    if isinstance(value, Enum):
        return plain(value.value, exact=exact)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal) and math.isfinite(value):
        return float(value)
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, date | time | UUID):
        return str(value) if isinstance(value, UUID) else value.isoformat()
    if isinstance(value, Mapping):
        named = {str(plain(key, exact=exact)): plain(item, exact=exact) for key, item in value.items()}
        if exact and len(named) < len(value):
            raise TypeError("Two keys of a mapping are the same as text, so Tiergate would see only one.")
        return named
    if isinstance(value, list | tuple | set | frozenset):
        items = [plain(item, exact=exact) for item in value]
        # An approval is for one exact call, so a set must come out the same each time.
        return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            return plain({field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, exact=exact)
        if hasattr(value, "model_dump"):
            return plain(value.model_dump(), exact=exact)
    if exact:
        raise TypeError(f"This {type(value).__name__} has no JSON form, so it cannot be sent to Tiergate.")
    return str(value)
