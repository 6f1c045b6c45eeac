"""What operators are told of a decision: a line of the log and a span. Neither holds arguments, results or reasons."""

import logging

from tiergate.core.decision import Kind
from tiergate.services import tracing
from tiergate.services.turns import Turn
from tiergate.services.views import Decision

_TOOL_LENGTH = 100

logger = logging.getLogger("tiergate.decisions")


def tell(turn: Turn, kind: Kind, tool: str | None, decision: Decision) -> None:
    if tracing.provider is None and not logger.isEnabledFor(logging.INFO):
        return
    facts = {
        "kind": kind,
        "id": decision.id,
        "run": turn.run.id,
        "agent": turn.run.agent,
        "tool": tool and turn.gateway.ledger.redactor.text(tool)[:_TOOL_LENGTH],
        "verdict": decision.verdict,
        "rules": decision.rules,
        "tier": decision.tier,
        "state": decision.state,
        "approval": decision.approval,
    }
    facts = {name: value for name, value in facts.items() if value is not None}
    if trace := tracing.decided(facts, turn.store.now() - turn.now):
        facts["trace_id"] = trace
    logger.info("Decided", extra={"facts": facts})
