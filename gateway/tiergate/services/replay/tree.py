"""One tree of stored runs, judged again record by record.

Where a verdict differs, history stands: a call that ran has run, and one that did not has not. But a refusal that
the replay does not give leaves nothing behind: no approval, no pause and no resume.
"""

from typing import Any

import msgspec
from msgspec.structs import replace

from tiergate.core.action import BackendResult, Call, ModelCall, Offer, Usage
from tiergate.core.brief import Brief
from tiergate.core.budget import Spend
from tiergate.core.decision import Ruling, Violation, is_failure
from tiergate.core.events import Event
from tiergate.core.fold import fold, opened
from tiergate.core.halts import is_halted
from tiergate.core.run import Run
from tiergate.core.trace import Reservation, Trace
from tiergate.core.validation import validate
from tiergate.core.workers import failed_task, fails_task
from tiergate.policy.terms import Terms
from tiergate.services.judge import Judge
from tiergate.services.metering import belated
from tiergate.services.rehearsal import Marks
from tiergate.services.replay.holds import Holds
from tiergate.services.replay.surroundings import ErasedError, Remembered, Surroundings
from tiergate.services.situation import Situation
from tiergate.services.workspace import rollback_point
from tiergate.store.change import Mark
from tiergate.store.keyring import Keyring
from tiergate.store.replaying import Logged

_ENVELOPE = ("run", "agent", "step", "approval", "verdict", "rules", "tier", "backend", "state", "case")


def call_of(payload: dict[str, Any]) -> Call:
    return validate(Call, {name: payload[name] for name in Call.model_fields if name in payload}, "The stored call")


class Tree:
    def __init__(self, judge: Judge, keyring: Keyring, around: Surroundings) -> None:
        self._judge, self._digest, self._around = judge, keyring.digest, around
        self._runs: dict[str, Run] = {}
        self._terms: dict[str, Terms] = {}
        self._marks, self._holds = Marks(), Holds()
        self._running: dict[str | None, tuple[Call, Trace, bool]] = {}  # and whether it was given up as unknown
        self._asking: dict[str | None, tuple[str, Reservation, Spend | None]] = {}  # and its charge, if given up
        self._last = Ruling("allow", [])

    async def take(self, record: Logged, payload: dict[str, Any]) -> Ruling | None:
        """The ruling, if the record is a decision. After an error the tree is of no further use."""
        envelope = record.envelope
        known = {name: getattr(envelope, name) for name in _ENVELOPE}
        event = Event(envelope.type, record.time, envelope.actor, payload, **known)  # type: ignore[arg-type]
        run = str(event.run)
        if event.type != "run.opened" and run not in self._runs:
            raise ErasedError
        if event.verdict:
            decide = {"step.decided": self._step, "model.decided": self._model}.get(event.type, self._words)
            call, self._last = await decide(run, event)
            self._holds.decided(envelope, call, self._last.verdict == "hold")
            return self._last
        if event.type == "step.finished":
            await self._finish(run, event)
        elif event.type == "model.finished":
            self._charge(run, event)
        elif event.type == "result.imported":
            self._import(run, event)
        elif event.type.startswith("approval."):
            if self._holds.follow(envelope, event.time, payload):
                self._fold(run, event)
        elif self._would_happen(self._runs[run], event):
            self._fold(run, event)
        if event.type == "checkpoint.saved" and payload["name"]:
            root = self._runs[run].root
            self._marks.keep([Mark(root, rollback_point(self._digest, root, payload["name"]), payload["id"])])
        return None

    async def _words(self, run: str, event: Event) -> tuple[str, Ruling]:
        judge, entry = self._judge, event.type == "run.opened"
        said: Any = self._admit(event) if entry else event.payload["text"]
        call, root = self._digest("words", None if entry else said), self._runs[run].root
        ruling = _failure(event) or await judge.text(
            "entry" if entry else "message", self._situation(run, event.time, call), await judge.hear(said)
        )
        if not entry and event.verdict == "allow" and "relayed" not in event.payload:
            self._marks.keep(judge.provenance.of_words(root, said))
            self._marks.replace((await judge.understand(self._situation(run, event.time), said)).marks)
        elif entry and not self._runs[run].delegated and (event.state != "refused" or ruling.verdict == "allow"):
            self._marks.keep(judge.provenance.of_brief(root, said, self._terms[run]))
            if run == root:
                self._marks.replace(
                    (await judge.understand(self._situation(run, event.time), said.goal, goal=True)).marks
                )
        self._decided(run, event, ruling, event.payload)
        return call, ruling

    def _admit(self, event: Event) -> Brief:
        """Adds the run, in the state that it takes if it is let in."""
        run, brief = opened(event), validate(Brief, event.payload["brief"], "The stored brief")
        if any(one not in self._runs for one in (*run.above, *run.after)):
            raise ErasedError
        parent = self._terms[run.above[0]] if run.above else None
        self._terms[run.id] = Terms(self._judge.config, run.agent, brief, parent, not run.delegated)
        waits = any(self._runs[one].state != "passed" for one in run.after)
        self._runs[run.id] = replace(run, state="waiting" if waits else "active")
        return brief

    async def _step(self, run: str, event: Event) -> tuple[str, Ruling]:
        call, payload = call_of(event.payload), _following(event)
        digest = self._judge.call_digest(call)
        if (ruling := _failure(event)) is None:
            reading = await self._judge.read(call, self._terms[run], msgspec.convert(event.payload, Offer))
            reading = await self._judge.inform(self._situation(run, event.time), reading)
            digest = self._judge.call_digest(call, reading.learnt)
            situation = self._situation(run, event.time, digest)._replace(subagent=event.payload.get("subagent", ""))
            situation = situation.continuing() if "continues" in event.payload else situation
            ruling, recalled = await self._judge.step(situation, reading, digest)
            if event.verdict == "allow":
                payload["trace"] = msgspec.to_builtins(recalled.trace)
                self._marks.note(recalled.noted)
                self._running[event.step] = (call, recalled.trace, False)
            elif ruling.refusal:
                payload["refusal"] = True
        self._decided(run, event, ruling, payload)
        return digest, ruling

    async def _model(self, run: str, event: Event) -> tuple[str, Ruling]:
        call = msgspec.convert(event.payload, ModelCall)
        digest, payload = self._digest("model", call), _following(event)
        if (ruling := _failure(event)) is None:
            ruling, reservation = await self._judge.model(self._situation(run, event.time, digest), call)
            if event.verdict == "allow":
                payload["trace"] = msgspec.to_builtins(reservation)
                self._asking[event.step] = (call.model, reservation, None)
        self._decided(run, event, ruling, payload)
        return digest, ruling

    def _decided(self, run: str, event: Event, ruling: Ruling, payload: dict[str, Any]) -> None:
        # At entry the run is in the state that it takes if it is let in.
        spared = ruling.verdict == "allow" if event.type == "run.opened" else ruling.verdict != "stop"
        moves = event.type == "run.opened" or event.verdict == "stop"
        state = event.state if moves and not spared else self._runs[run].state
        self._fold(run, replace(event, payload=payload, state=state, rules=ruling.rules, tier=ruling.risk.tier))

    async def _finish(self, run: str, event: Event) -> None:
        recall, payload, situation = self._judge.recall, event.payload, self._situation(run, event.time)
        if event.step not in self._running:
            return  # a second record of one result
        call, step, late = self._running.pop(event.step)
        if payload["outcome"] == "unknown":
            self._running[event.step] = (call, step, True)
        result = validate(BackendResult, payload["result"], "The stored result") if "result" in payload else None
        usage = result.usage if result else None
        trace = self._judge.metering.of_step(situation, step, payload["outcome"], usage, payload["source"])
        if late:
            trace = belated(trace, step)
        # What the gateway failed to read never entered the run's memory.
        if result and "seen" in payload["trace"]:
            trace, noted = await recall.of_result(situation, str(event.step), call, step, result, trace)
            self._marks.note(noted)
            if payload["source"] == "reported" and event.actor.role == "agent":
                self._marks.replace(await recall.of_answers(situation, call, result))
        self._fold(run, replace(event, payload={"trace": msgspec.to_builtins(trace)}))

    def _charge(self, run: str, event: Event) -> None:
        metering, payload, usage = self._judge.metering, event.payload, None
        if event.step not in self._asking:
            return  # a second record of one reply
        model, reservation, earlier = self._asking.pop(event.step)
        if "usage" in payload:
            usage = validate(Usage, payload["usage"], "The stored usage")
            usage = usage.model_copy(update={"model": metering.billed_as(model, usage.model)})
        trace = metering.of_model_call(event.time, reservation, usage)
        if earlier is not None:
            trace = replace(trace, took=0, released=Spend(), refunded=earlier)
        elif payload["outcome"] == "unknown":
            self._asking[event.step] = (model, reservation, trace.spent)
        self._fold(run, replace(event, payload={"trace": msgspec.to_builtins(trace)}))

    def _import(self, run: str, event: Event) -> None:
        root, payload = self._runs[run].root, event.payload
        call = Call.model_construct(tool=payload["tool"], arguments=payload["arguments"])
        self._marks.keep(self._judge.provenance.of_output(root, None, call, payload["output"], self._terms[run]))
        self._fold(run, event)

    def _would_happen(self, run: Run, event: Event) -> bool:
        if event.type == "run.resumed":
            return run.state == "paused"
        if event.type == "run.stopped" and "worker" in event.payload:
            return self._last.stops(run.id)
        if event.type == "run.stopped" and (cause := self._runs.get(event.payload.get("follows", ""))):
            return cause.state == "paused" or cause.ended
        return True

    def _fold(self, run: str, event: Event) -> None:
        before = self._runs[run]
        chain = fold(self._chain(run), event)
        self._runs |= {one.id: one for one in chain}
        if chain[0].state != before.state and fails_task(before, event):
            self._marks.replace([Mark(before.root, failed_task(self._digest, chain), run)])

    def _chain(self, run: str) -> list[Run]:
        return [self._runs[one] for one in (run, *self._runs[run].above)]

    def _situation(self, run: str, now: int, call: str = "") -> Situation:
        agent, terms = self._runs[run].agent, self._terms[run]
        memory = Remembered(self._marks, self._around, agent, terms, now)
        approval, halted = self._holds.standing(run, call, now), is_halted(self._around.halts, agent)
        return Situation(self._chain(run), terms, now, memory, approval, halted)


def _following(event: Event) -> dict[str, Any]:
    return {"follows": event.payload["follows"]} if "follows" in event.payload else {}


def _failure(event: Event) -> Ruling | None:
    """A denial that came from a fault or an unreadable call, and not from the policy, stands."""
    rules = event.rules or ()
    return Ruling("deny", [Violation(rule, "deny", "") for rule in rules]) if is_failure(rules) else None
