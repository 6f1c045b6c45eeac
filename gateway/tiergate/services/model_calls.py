"""A request to a model: decided and reserved before it leaves, and charged however it ends. It is no step."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from tiergate import metrics
from tiergate.backends.webhook import NoReplyError
from tiergate.core.action import ModelCall, Outcome, Usage
from tiergate.core.budget import Spend
from tiergate.core.decision import Ruling
from tiergate.core.trace import Reservation
from tiergate.errors import PolicyError, StoreError
from tiergate.services import caps, decisions, results
from tiergate.services.callers import GATEWAY, Caller
from tiergate.services.decisions import Question
from tiergate.services.gateway import Gateway
from tiergate.services.ids import new_id
from tiergate.services.room import Gone, queue_if_crowded, when_there_is_room
from tiergate.services.turns import Turn, take
from tiergate.services.views import Decision
from tiergate.store import queries
from tiergate.store.change import Mark, Step

BYTES_A_TOKEN = 4
_LOST_OUTPUT = 8192
_INTERRUPTED = "The gateway was interrupted before it recorded the reply."


class Ticket(NamedTuple):
    run: str
    id: str
    call: ModelCall
    reservation: Reservation


@dataclass
class Report:
    """What is known of a reply so far. The front fills it in."""

    outcome: Outcome = "unknown"
    reason: str = ""
    status: int | None = None  # the provider's
    model: str | None = None
    counts: dict[str, int] = field(default_factory=dict)  # under the names of `Usage`
    counted: bool = False  # the output's count is the final one
    produced: int = 0  # bytes
    marks: list[Mark] = field(default_factory=list)  # set along with the record


async def admit(gateway: Gateway, caller: Caller, run_id: str, call: ModelCall, gone: Gone) -> Ticket | Decision:
    """A decision is a refusal."""
    gateway = gateway.current

    async def decide(turn: Turn, patient: bool) -> Ticket | Decision:
        question = Question(
            "model",
            new_id("model"),
            gateway.ledger.keyring.digest("model", call),
            msgspec.to_builtins(call),
            call.backend,
        )
        situation, approval = await decisions.standing(turn, question)
        ticket, payload = None, {}
        try:
            ruling, reservation = await gateway.judge.model(situation, call)
        except PolicyError as error:
            ruling = Ruling.failure(error)
        if patient:
            queue_if_crowded(ruling)
        if ruling.verdict == "allow":
            ticket, payload = (
                Ticket(run_id, question.id, call, reservation),
                {"trace": msgspec.to_builtins(reservation)},
            )
            caps.count_step(turn, reservation)
            turn.change.steps.append(Step(question.id, run_id, "forwarding", turn.now + results.LEASE))
        decision = await decisions.decide(turn, question, ruling, approval, **payload)
        decision = await decisions.commit(turn, question, decision, None)
        if ticket and decision.verdict != "allow":
            # The store was late, and the commit may have landed all the same.
            unsent = Report("failed", results.NEVER_LEFT.reason)
            gateway.backlog.add(f"that {ticket.id} never left", 0, partial(_settle, gateway, ticket, unsent))
            return decision
        return ticket or decision

    return await when_there_is_room(gateway, caller, run_id, decide, gone)


@asynccontextmanager
async def in_flight(gateway: Gateway, ticket: Ticket, report: Report) -> AsyncIterator[asyncio.Timeout]:
    """Whoever makes the time-out expire gives `report` its reason first."""
    try:
        try:
            async with asyncio.timeout_at(gateway.closes_at) as cut_off:
                gateway.forwarding[ticket.id] = cut_off
                yield cut_off
        except TimeoutError:
            raise NoReplyError(report.reason or "the gateway was stopped first", reached=True) from None
    except NoReplyError as error:
        report.outcome, report.reason = "unknown" if error.reached else "failed", no_reply(error)
        raise
    finally:
        gateway.forwarding[ticket.id] = None
        try:
            await _settle(gateway, ticket, report)
        finally:
            del gateway.forwarding[ticket.id]
        metrics.FORWARDS.labels(ticket.call.backend, report.outcome).inc()


def no_reply(error: NoReplyError) -> str:
    return f"The model gave no whole reply: {error}." if error.reached else f"The model was not reached: {error}."


async def abandon(gateway: Gateway, run_id: str, call_id: str) -> None:
    """Settles a call whose process died."""

    async def act(turn: Turn) -> None:
        found = await turn.store.read(queries.step, call_id)
        if found and found[0].lease is not None and found[0].lease < turn.now:
            call, reservation = msgspec.convert(found[1], ModelCall), msgspec.convert(found[1]["trace"], Reservation)
            said = {"reason": _INTERRUPTED, "estimated": True}
            _record(turn, Ticket(run_id, call_id, call, reservation), "unknown", _if_lost(call), said)
            await turn.commit()

    await take(gateway, GATEWAY, run_id, act)


async def _settle(gateway: Gateway, ticket: Ticket, report: Report) -> None:
    """Recorded as the gateway's own act: the money is spent, even if the key was revoked meanwhile."""
    usage = None if report.outcome == "failed" else _usage(gateway, ticket.call, report)
    estimated = usage is not None and not (report.counted and "input_tokens" in report.counts)
    said = {"status": report.status, "reason": report.reason, "estimated": estimated}

    async def act(turn: Turn, again: bool = False) -> None:
        stored = await turn.store.read(queries.step, ticket.id)
        if stored is None:
            return
        if (late := stored[0].state != "forwarding") and again and await _has_own_end(turn, ticket):
            return  # the commit that timed out landed after all
        usd = _record(turn, ticket, report.outcome, usage, {name: one for name, one in said.items() if one}, late=late)
        turn.change.remarks += report.marks
        await turn.commit()
        if usage:
            metrics.count_usage(ticket.call.backend, usage.given, usage.output_tokens or 0, usd)

    try:
        await take(gateway, GATEWAY, ticket.run, act, fresh=False)
    except StoreError:
        retry = partial(take, gateway, GATEWAY, ticket.run, partial(act, again=True))
        gateway.backlog.add(f"the end of {ticket.id}", 0, retry)


async def _has_own_end(turn: Turn, ticket: Ticket) -> bool:
    ends = await turn.store.read(queries.history, ticket.run, ["model.finished"])
    return any(end.envelope.step == ticket.id and end.payload.get("reason") != _INTERRUPTED for end in ends)


def _usage(gateway: Gateway, call: ModelCall, report: Report) -> Usage:
    counts: dict[str, Any] = {"input_tokens": call.prompt_tokens} | report.counts
    if not report.counted:
        counts["output_tokens"] = max(counts.get("output_tokens", 0), -(-report.produced // BYTES_A_TOKEN))
    model = gateway.judge.metering.billed_as(call.model, report.model)
    return Usage(model=model, reasoning_effort=call.effort, **counts)


def _if_lost(call: ModelCall) -> Usage:
    return Usage(model=call.model, input_tokens=call.prompt_tokens, output_tokens=min(call.output_limit, _LOST_OUTPUT))


def _record(
    turn: Turn, ticket: Ticket, outcome: Outcome, usage: Usage | None, said: dict[str, Any], *, late: bool = False
) -> float:
    """Gives the dollars charged. `late`: another process took the call for lost, and charged an estimate."""
    charge = partial(turn.gateway.judge.metering.of_model_call, turn.now, ticket.reservation)
    trace = charge(usage)
    if late:
        trace = replace(trace, took=0, released=Spend(), refunded=charge(_if_lost(ticket.call)).spent)
    said = said | ({"usage": usage.model_dump(exclude_none=True)} if usage else {})
    turn.record("model.finished", {"outcome": outcome, **said, "trace": msgspec.to_builtins(trace)}, step=ticket.id)
    turn.change.steps.append(Step(ticket.id, ticket.run, outcome))
    caps.count_step(turn, ticket.reservation, trace)
    return trace.spent.usd
