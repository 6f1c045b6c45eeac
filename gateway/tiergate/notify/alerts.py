"""What people are told. An alert says where to look, and holds only redacted text."""

from typing import Literal

from msgspec.json import encode

from tiergate.core.approval import Approval
from tiergate.core.events import timestamp
from tiergate.core.run import Run

AlertType = Literal["approval.requested", "run.refused", "run.stopped"]


def alert(
    kind: AlertType, time: int, run: Run, rules: tuple[str, ...], reason: str, approval: Approval | None
) -> bytes:
    data: dict[str, object] = {"run": run.id, "agent": run.agent, "state": run.state, "rules": rules, "reason": reason}
    if approval:
        data |= {"approval": approval.id, "quorum": approval.quorum, "expires_at": timestamp(approval.expires_at)}
    return encode({"type": kind, "timestamp": timestamp(time), "data": data})
