"""A run's state as a pure fold over its own events and its workers'."""

from collections.abc import Sequence
from typing import Any

from msgspec import convert
from msgspec.structs import replace

from tiergate.core import progress
from tiergate.core.brief import LABELS
from tiergate.core.budget import Resource, Spend
from tiergate.core.events import Event
from tiergate.core.run import OPEN_STATES, Checked, Run
from tiergate.core.trace import Reservation, ResultTrace, Trace

Changes = dict[str, Any]

REFUSAL_WINDOW = 20
_MODELS_KEPT = 8
_SUBAGENTS_KEPT = 16
_PLACE = ("owner", "above", "after", "role", "delegated", "task", "subject", "granted")


def fold(chain: Sequence[Run], event: Event) -> list[Run]:
    """`chain` is the run that the event is about, and then each run above it.

    Every event changes the top run's version, so one check of it keeps the whole tree consistent.
    """
    if event.type in ("delivery.finished", "system.denied", "audit.exported"):
        return list(chain)
    run = opened(event) if event.type == "run.opened" else chain[0]
    trace = _trace(event)
    own = _own(run, event, trace) | _moved(run, event, chain[-1].steps)
    folded = []
    for level, one in enumerate((run, *chain[1:])):
        changes = _shared(one, level, run, event, trace, chain[-1].steps) | ({} if level else own)
        changes["erased"] = event.type == "audit.erased" and (one.erased or not level)
        if event.type == "audit.erased" and not level:
            changes["models"] = {}
        if event.grants or run.granted:
            changes["granted"] = True
        folded.append(replace(one, updated_at=event.time, version=one.version + 1, **changes))
    return folded


def _trace(event: Event) -> Trace | ResultTrace | None:
    if "trace" not in event.payload or event.type == "model.decided":
        return None
    trace = event.payload["trace"]
    return convert(trace, Trace) if event.type == "step.decided" else convert(trace, ResultTrace)


def origin(run: Run) -> dict[str, Any]:
    """What the record that opens a run has to say of it, beyond its envelope."""
    return {"key_id": run.key, "place": {name: value for name in _PLACE if (value := getattr(run, name))}}


def opened(event: Event) -> Run:
    """The run as it is before its first event is folded in."""
    known = {"id": event.run, "agent": event.agent, "key": event.payload["key_id"], "backend": event.backend}
    times = dict.fromkeys(("opened_at", "updated_at", "moved_at"), event.time)
    return convert({**event.payload["place"], **known, **times, "state": "waiting"}, Run)


def _moved(run: Run, event: Event, step: int) -> Changes:
    if event.state in (None, run.state):
        return {"follows": False} if event.type == "run.stopped" else {}
    changes: Changes = {"state": event.state, "moved_at": event.time, "active_time": run.active_for(event.time)}
    changes["follows"] = event.state == "paused" and "follows" in event.payload
    changes["stopped_by"] = (event.rules or ()) if event.state == "paused" else ()
    if event.state == "active" and run.state != "paused":
        changes |= {"began": step, "latest": step}
    if event.state in ("passed", "failed", "blocked"):
        changes["evidence"] = event.payload.get("source", "none")
    return changes


def _own(run: Run, event: Event, trace: Trace | ResultTrace | None) -> Changes:
    changes: Changes = {}
    if isinstance(trace, Trace):
        changes = {"latest": trace.number, "unsaved_steps": run.unsaved_steps + 1}
        changes |= _progressed(run, trace, progress.stepped(run.progress_of(trace.subagent), trace.attempt, event.time))
        changes["read_back"] = run.read_back | trace.read_back
    elif trace:
        changes["read_back"] = {read: tool for read, tool in run.read_back.items() if read not in trace.reads}
        if trace.seen:
            changes |= _progressed(
                run, trace, progress.finished(run.progress_of(trace.subagent), trace.seen, event.time)
            )
    if event.tier and (event.type in ("run.opened", "message.decided") or isinstance(trace, Trace)):
        changes["tier"] = max(run.tier, event.tier)
    match event.type:
        case "step.decided" if run.state == "active":
            changes["refusals"] = _refusals(run.refusals, event)
        case "message.decided" if event.verdict == "allow" and "relayed" not in event.payload:
            # What the user asks for again is no loop.
            changes |= {"progress": progress.Progress(), "subagents": {}}
        case "approval.requested":
            changes |= {"holds": run.holds + 1, "unanswered": run.unanswered + 1}
        case "approval.voted" if "waited" in event.payload:
            changes["unanswered"] = max(run.unanswered - 1, 0)
        case "case.opened":
            changes["case"] = event.case
        case "checkpoint.saved":
            changes |= {"unsaved_steps": 0, "saved_at": run.active_for(event.time)}
        case "run.resumed":
            changes |= {"progress": progress.Progress(), "refusals": 0, "unanswered": 0, "unpriced_seen": run.unpriced}
            changes |= {
                "subagents": {},
                "resumes": run.resumes + 1,
                "limits": run.limits | event.payload.get("budget", {}),
            }
    return changes


def _progressed(run: Run, trace: Trace | ResultTrace, made: progress.Progress) -> Changes:
    if not trace.subagent:
        return {"progress": made}
    others = [one for one in run.subagents.items() if one[0] != trace.subagent]
    return {"subagents": dict([*others, (trace.subagent, made)][-_SUBAGENTS_KEPT:])}


def _refusals(bits: int, event: Event) -> int:
    if event.verdict == "allow" and event.approval:
        # What a person has approved was no refusal after all.
        bits &= bits - 1
    return (bits << 1 | ("refusal" in event.payload)) % (1 << REFUSAL_WINDOW)


def _shared(run: Run, level: int, subject: Run, event: Event, trace: Trace | ResultTrace | None, step: int) -> Changes:
    """What the event adds to `run`, which is `level` runs above its subject."""
    if isinstance(trace, Trace):
        return _stepped(run, level, trace)
    if trace:
        return _finished(run, trace, step)
    # What a worker leaves unread, its parent has to read.
    owed = (
        {"read_back": run.read_back | subject.read_back}
        if level == 1 and event.state not in (None, *OPEN_STATES)
        else {}
    )
    return owed | _noted(run, level, subject, event)


def _noted(run: Run, level: int, subject: Run, event: Event) -> Changes:
    match event.type:
        case "run.opened" if level and event.state != "refused":
            return {"counts": _counted(run, {"workers": 1, "depth": max(level - run.counts.get("depth", 0), 0)})}
        case "model.decided" if "trace" in event.payload:
            return {"reserved": run.reserved.plus(convert(event.payload["trace"], Reservation).reserved)}
        case "approval.requested":
            return {"counts": _counted(run, {"interventions": 1})}
        case "approval.voted":
            return {"review_time": run.review_time + event.payload.get("waited", 0)}
        case "run.resumed" if not subject.follows:
            waited = event.time - subject.moved_at
            return {"counts": _counted(run, {"interventions": 1}), "review_time": run.review_time + waited}
        case "run.completed" if level == 1 and subject.role == "review" and not subject.delegated:
            # It wrote nothing, and it began or took a step after the last write.
            sound = not subject.last_write and subject.latest >= run.last_write
            if event.state == "failed" or (event.state == "passed" and sound):
                return {"reviewed": event.state == "passed"}
    return {}


def _stepped(run: Run, level: int, trace: Trace) -> Changes:
    files = trace.files[level] if trace.files else 0
    changes: Changes = {"counts": _counted(run, {"steps": 1, "retries": trace.retry, "files": files})}
    changes["label"] = max(run.label, trace.label, key=LABELS.index)
    if trace.reserved:
        changes["reserved"] = run.reserved.plus(trace.reserved)
    if trace.writes:
        changes |= {"last_write": trace.number, "reviewed": False, "writing": run.writing + trace.forwarded}
    # A worker's own checks do not undo each other, though for the runs above they are code like any other.
    if trace.writes or (trace.may_write and (level or not trace.checks)):
        changes |= {"checks_from": trace.number, "checks": {}}
    if trace.amounts:
        changes["totals"] = run.totals | {name: run.totals.get(name, 0) + amount for name, amount in trace.amounts}
    return changes


def _finished(run: Run, trace: ResultTrace, step: int) -> Changes:
    changes: Changes = {"unpriced": run.unpriced + trace.unpriced}
    if trace.number:
        changes["tool_time"] = run.tool_time + trace.took
    if trace.released:
        changes["reserved"] = run.reserved.plus(trace.released, -1)
    if trace.spent or (trace.forwarded and trace.seen):
        changes |= {"spent": run.spent.plus(trace.spent), "costliest": (run.costliest or Spend()).at_least(trace.spent)}
    if trace.refunded:
        changes["spent"] = run.spent.plus(trace.spent).plus(trace.refunded, -1)
    if trace.model and (trace.model in run.models or len(run.models) < _MODELS_KEPT):
        changes["models"] = run.models | {trace.model: run.models.get(trace.model, Spend()).plus(trace.spent)}
    if trace.wrote:
        changes["writing"] = run.writing - trace.forwarded
    if trace.wrote and step > trace.number:
        # Whatever was allowed while it ran may have seen the work as it was before.
        changes |= {"checks_from": step + 1, "checks": {}, "reviewed": False}
    elif trace.checks and trace.number >= run.checks_from:
        newest = [one for one in trace.checks if one not in run.checks or run.checks[one].step < trace.number]
        changes["checks"] = run.checks | dict.fromkeys(newest, Checked(trace.passed, trace.source, trace.number))
    return changes


def _counted(run: Run, more: dict[Resource, int]) -> dict[Resource, int]:
    return run.counts | {name: run.counts.get(name, 0) + count for name, count in more.items() if count}
