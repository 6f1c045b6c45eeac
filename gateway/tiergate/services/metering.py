"""What a call reserves of a budget, and what it is charged when it ends."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from tiergate.config.settings import Price
from tiergate.core.action import Call, ModelCall, Outcome, Source, Usage
from tiergate.core.budget import Resource, Spend, dollars
from tiergate.core.trace import Reservation, ResultTrace, Trace
from tiergate.services import prices
from tiergate.services.situation import Situation
from tiergate_classifiers.secrets import Redactor

_NAME = re.compile(r"[\w.:/@-]{1,100}", re.ASCII)
# A provider adds instructions for tools, and a request does not show what its files and stored responses come to.
_UNSEEN_TOKENS = 4096


def reserved_by(situation: Situation, call: Call) -> Spend:
    """A forward without an estimate reserves the costliest step so far or, before any is known, all that is left."""
    if call.estimate:
        return Spend(call.estimate.tokens, call.estimate.usd)
    if not call.backend:
        return Spend()
    return _left(situation) if situation.root.costliest is None else situation.root.costliest


def belated(result: ResultTrace, step: Trace) -> ResultTrace:
    """For a step that was already settled as unknown. Its estimate is given back, and nothing is released twice."""
    refunded = step.reserved if step.estimated else Spend()
    return replace(result, took=0, forwarded=False, released=Spend(), refunded=refunded)


class Metering:
    def __init__(self, table: Mapping[str, Price], redactor: Redactor) -> None:
        self._prices, self._redactor = table, redactor

    def reservation(self, situation: Situation, call: ModelCall) -> Reservation:
        most = Usage(
            model=call.model, input_tokens=call.prompt_tokens + _UNSEEN_TOKENS, output_tokens=call.output_limit
        )
        known, left, usd = situation.root.costliest, _left(situation), None
        if left.usd or situation.terms.caps.usd is not None:
            usd = prices.cost(most, self._prices)
            if usd is None and not (known and known.usd):
                usd = max(left.usd, situation.terms.caps.usd or 0)
        return Reservation(situation.now, Spend(most.tokens, usd or 0).at_least(known or Spend()))

    def of_step(
        self, situation: Situation, step: Trace, outcome: Outcome, usage: Usage | None, source: Source
    ) -> ResultTrace:
        """What the step cost, however it ended. An unknown cost is its estimate, not zero."""
        guessed = situation.root.costliest if outcome == "unknown" else None
        trace = ResultTrace(
            step.number,
            max(situation.now - step.at, 0),
            source=source,
            wrote=step.writes,
            forwarded=step.forwarded,
            released=step.reserved,
            spent=step.reserved if step.estimated and outcome != "failed" else guessed or Spend(),
        )
        return self._charged(trace, usage)

    def of_model_call(self, now: int, reservation: Reservation, usage: Usage | None) -> ResultTrace:
        trace = ResultTrace(0, max(now - reservation.at, 0), source="observed", released=reservation.reserved)
        return self._charged(trace, usage)

    def billed_as(self, asked: str, answered: str | None) -> str:
        """A request may name an alias that only the configuration prices, or one that nothing does."""
        if answered in (None, asked) or prices.configured(asked, self._prices):
            return asked
        return asked if prices.cost(Usage(model=answered, input_tokens=1), self._prices) is None else str(answered)

    def _charged(self, trace: ResultTrace, usage: Usage | None) -> ResultTrace:
        if usage is None:
            return trace
        usd, assumed = prices.cost(usage, self._prices), trace.spent
        counted = bool(usage.tokens) or (usage.input_tokens, usage.output_tokens, usage.cached_tokens) != (None,) * 3
        known = usd is not None and (counted or usage.usd is not None)
        spent = Spend(usage.tokens if counted else assumed.tokens, (usd or 0) if known else assumed.usd)
        model = f"{self._name(usage.model)} {self._name(usage.reasoning_effort)}" if usage.model else ""
        return replace(trace, spent=spent, unpriced=usd is None, model=model)

    def _name(self, name: str | None) -> str:
        """Only a plain identifier is kept outside the records."""
        return name if name and _NAME.fullmatch(name) and self._redactor.text(name) == name else ""


def _left(situation: Situation) -> Spend:
    budgets = [(run, run.budget(limits)) for run, limits in zip(situation.chain, situation.terms.budgets, strict=True)]

    def left(name: Resource) -> float:
        return max(min((limits[name] - run.used(name, 0) for run, limits in budgets if name in limits), default=0), 0)

    return Spend(int(left("tokens")), dollars(left("usd")))
