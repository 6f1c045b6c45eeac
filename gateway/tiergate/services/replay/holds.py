"""What reviewers had said of each held call, at each point of the log."""

from typing import Any

from msgspec.structs import replace

from tiergate.audit.records import Envelope
from tiergate.core.approval import UNTIL_THE_RUN_ENDS, Approval, Panel
from tiergate.core.events import milliseconds
from tiergate.policy import document


class Holds:
    """One tree's. An approval is bound to the call as it is stored, because its own digest is of the unredacted one."""

    def __init__(self) -> None:
        self._approvals: dict[str | None, Approval] = {}
        self._newest: dict[tuple[str | None, str], str] = {}  # by run and call
        self._rejections: dict[str, str] = {}
        self._only_once: set[str] = set()
        self._held: tuple[str | None, str] | None = None

    def standing(self, run: str, call: str, now: int) -> document.Approval | None:
        if (approval := self._approvals.get(self._newest.get((run, call)))) is None:
            return None
        return document.Approval(approval.state_at(now), approval.rules, self._rejections.get(approval.id, ""))

    def decided(self, envelope: Envelope, call: str, held: bool) -> None:
        """`held`: by the replay."""
        self._held = (envelope.approval, call) if held else None
        approval = self._approvals.get(envelope.approval)
        if approval and envelope.verdict == "allow" and not approval.for_run:
            self._approvals[approval.id] = replace(approval, state="used")

    def follow(self, envelope: Envelope, time: int, payload: dict[str, Any]) -> bool:
        """False for an approval that the replay did not ask for, and that nobody would have decided."""
        name = str(envelope.approval)
        if envelope.type == "approval.requested" and self._held and self._held[0] == name:
            call, ends, rules = self._held[1], milliseconds(payload["expires_at"]), envelope.rules or ()
            self._newest[envelope.run, call] = name
            self._approvals[name] = Approval(name, envelope.run, "", payload["kind"], call, rules, Panel(1), time, ends)
        if (approval := self._approvals.get(name)) is None:
            return False
        if envelope.type == "approval.expired":
            approval = replace(approval, state="expired")
        elif envelope.type == "approval.voted":
            approval = replace(approval, state=payload["approval_state"])
            if payload["scope"] != "run":
                self._only_once.add(name)
            if approval.state == "rejected":
                self._rejections[name] = payload["comment"] or ""
            elif approval.state == "approved" and name not in self._only_once:
                approval = replace(approval, for_run=True, expires_at=UNTIL_THE_RUN_ENDS)
        self._approvals[name] = approval
        return True
