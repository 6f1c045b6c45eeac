"""What people are told. An alert says where to look, and holds only redacted text."""

from collections.abc import Mapping
from typing import Literal

from msgspec.json import encode

from tiergate.core.approval import Approval
from tiergate.core.events import timestamp
from tiergate.core.grant import Grant
from tiergate.core.run import Run

AlertType = Literal["approval.requested", "run.refused", "run.stopped"]


def of_run(
    kind: AlertType, time: int, run: Run, rules: tuple[str, ...], reason: str, approval: Approval | None
) -> bytes:
    data = {"run": run.id, "agent": run.agent, "state": run.state, "rules": rules, "reason": reason, "case": run.case}
    return _alert(kind, time, data, approval)


def of_grant(time: int, grant: Grant, approval: Approval, purpose: str) -> bytes:
    data = {"grant": grant.id, "agent": grant.agent, "state": grant.state, "domain": grant.domain, "reason": purpose}
    return _alert("approval.requested", time, data, approval)


def _alert(kind: AlertType, time: int, data: Mapping[str, object], approval: Approval | None) -> bytes:
    if approval:
        data = {
            **data,
            "approval": approval.id,
            "quorum": approval.quorum,
            "expires_at": timestamp(approval.expires_at),
        }
    return encode({"type": kind, "timestamp": timestamp(time), "data": data})
