"""A record as an OCSF API Activity event. Decisions also take the Security Control profile."""

from typing import Any

import msgspec

from tiergate.audit.records import Envelope
from tiergate.core.events import milliseconds

VERSION = "1.8.0"

_CLASS = 6003
# By the last word of the record's type. Any other is activity 99, under the type's own name.
_ACTIVITIES = {
    **dict.fromkeys(("opened", "created", "requested", "saved", "added", "placed"), (1, "Create")),
    "exported": (2, "Read"),
    **dict.fromkeys(("voted", "resumed", "stopped", "completed", "extended", "rotated"), (3, "Update")),
    **dict.fromkeys(("erased", "revoked", "released"), (4, "Delete")),
}
_SEVERITIES = {1: "Informational", 2: "Low", 3: "Medium", 4: "High"}
_BY_VERDICT = {"hold": 2, "deny": 3, "stop": 4}
_BY_TYPE = {"run.stopped": 3, "audit.erased": 3, "halt.started": 4, "key.disclosed": 4, "audit.recovered": 4}
_DISPOSITIONS = {"allow": (1, "Allowed"), "hold": (99, "Held"), "deny": (2, "Blocked"), "stop": (2, "Blocked")}
_RESOURCES = ("run", "agent", "step", "approval", "case")
_MAPPED = ("actor", "seq", "time", "type", *_RESOURCES)


def event(envelope: Envelope, payload: dict[str, Any], line: bytes, origin: str) -> dict[str, Any]:
    actor, kind = envelope.actor, envelope.type
    activity, activity_name = _ACTIVITIES.get(kind.rpartition(".")[2], (99, kind))
    severity = _BY_VERDICT.get(envelope.verdict or "") or _BY_TYPE.get(kind, 1)
    # Nobody made the call of an imported result here, and a model call's id is no step's.
    tool = None if kind == "result.imported" else payload.get("tool")
    types = {"step": "model_call"} if (envelope.step or "").startswith("model_") else {}
    resources = [{"type": types.get(name, name), "uid": uid} for name in _RESOURCES if (uid := getattr(envelope, name))]
    metadata = {
        "version": VERSION,
        "product": {"name": "Tiergate", "vendor_name": "Tiergate"},
        "uid": f"{origin}/{envelope.seq}/{envelope.payload_digest[:16]}",
        "sequence": envelope.seq,
        "log_name": origin,
        "event_code": kind,
        "original_time": envelope.time,
        "correlation_uid": envelope.run,
        "profiles": ["security_control"] if envelope.verdict else None,
    }
    found = {
        "category_uid": 6,
        "category_name": "Application Activity",
        "class_uid": _CLASS,
        "class_name": "API Activity",
        "activity_id": activity,
        "activity_name": activity_name,
        "type_uid": _CLASS * 100 + activity,
        "time": milliseconds(envelope.time),
        "severity_id": severity,
        "severity": _SEVERITIES[severity],
        "message": str(payload.get("reason") or kind),
        "metadata": _present(metadata),
        "actor": {
            "user": {"name": actor.person or actor.name, "uid": actor.name, "type_id": 99, "type": actor.role},
        },
        "api": {"operation": str(tool or kind), "service": {"name": envelope.backend or "tiergate"}},
        # The schema requires one, and the log holds no addresses.
        "src_endpoint": {"name": actor.name},
        "resources": resources or None,
        "unmapped": {name: value for name, value in msgspec.to_builtins(envelope).items() if name not in _MAPPED},
        "raw_data": line.decode(),
    }
    return _present(found | _control(envelope))


def _control(envelope: Envelope) -> dict[str, Any]:
    if envelope.verdict not in _DISPOSITIONS:
        return {}
    allowed = envelope.verdict == "allow"
    disposition, name = (15, "Detected") if allowed and envelope.rules else _DISPOSITIONS[envelope.verdict]
    policy = {"name": envelope.rules[0] if envelope.rules else None, "uid": envelope.policy}
    return {
        "action_id": 1 if allowed else 2,
        "action": "Allowed" if allowed else "Denied",
        "disposition_id": disposition,
        "disposition": name,
        "policy": _present(policy) or None,
    }


def _present(members: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value is not None}
