"""What the checks remember of each run, for as long as its task is open."""

import sys
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tiergate.core.events import CONFIGURING
from tiergate.core.names import matches
from tiergate.core.run import OPEN_STATES
from tiergate.services.report.reading import Brief, Seen

_MODELS_KEPT = 8


class _Agent(msgspec.Struct):
    brief: Brief | None = None


class Settings(msgspec.Struct):
    brief: Brief | None = None
    agents: dict[str, _Agent] = {}
    labels: dict[str, dict[str, Any]] = {}

    def briefs(self, agent: str) -> list[Brief]:
        own = [one.brief for name, one in self.agents.items() if matches(agent, [name])]
        return [brief for brief in (*own, self.brief) if brief]


@dataclass(slots=True)
class Run:
    """What is marked as the tree's counts its workers' too."""

    id: str
    agent: str
    above: list["Run"] = field(default_factory=list)  # its parent first
    workers: list[str] = field(default_factory=list)  # on a top run, all beneath it
    state: str | None = None
    known: bool = False  # its opening could be read
    gaps: bool = False  # the tree's: some text is gone
    config: str | None = None
    workdir: str | None = None
    own_checks: set[str] = field(default_factory=set)
    own_licences: list[str] = field(default_factory=list)
    # From its briefs and the configuration together.
    checks: int = 0
    licences: list[str] = field(default_factory=list)
    labels: bool = False
    configured: bool = False

    passes: set[str] = field(default_factory=set)  # the tree's: checks with a passing result
    wrote: bool = False
    ran_code: bool = False
    diff: str | None = None  # of a checkpoint since its last write: "whole", "redacted" or "overtaken"
    usd: float = 0
    models: Counter[str] = field(default_factory=Counter)  # the tree's, in billionths of a dollar
    metered: bool = False
    unpriced: bool = False
    changers: set[str] = field(default_factory=set)  # on a top run: who wrote or ran code once it had workers
    unseen_change: bool = False
    folder_writes: int = 0  # in its workdir by anyone, at its opening or its own last

    @property
    def top(self) -> "Run":
        return self.above[-1] if self.above else self


class Runs:
    def __init__(self) -> None:
        self._open: dict[str, Run] = {}
        self._ended: dict[str, str] = {}
        self._settings: dict[str | None, Settings] = {}

    def see(self, seen: Seen) -> tuple[Run | None, bool]:
        """The record's run, with the record taken in, and whether that changed its state."""
        envelope, payload = seen.envelope, seen.payload
        if envelope.type in CONFIGURING and payload and payload.settings is not None:
            self._configure(envelope.config, payload.settings)
        if envelope.run is None:
            return None, False
        if envelope.type == "run.opened":
            self._open[envelope.run] = self._opened(seen, sys.intern(envelope.run))
        # A result or a refusal can come after the end.
        run = self._open.get(envelope.run) or Run(
            envelope.run, envelope.agent or "", state=self._ended.get(envelope.run)
        )
        if envelope.config and envelope.config != run.config:
            self._bound(run, envelope.config)
        _take_in(run, seen)
        moved = envelope.state is not None and envelope.state != run.state
        run.state = envelope.state or run.state
        if moved and run.state and run.state not in OPEN_STATES:
            self._ended[run.id] = sys.intern(run.state)
            self._forget(run.top)
        return run, moved

    def _configure(self, digest: str | None, settings: dict[str, Any]) -> None:
        try:
            self._settings[digest] = msgspec.convert(settings, Settings)
        except msgspec.ValidationError:
            self._settings.pop(digest, None)

    def _opened(self, seen: Seen, run_id: str) -> Run:
        run, payload = Run(run_id, seen.envelope.agent or ""), seen.payload
        if payload and payload.brief and payload.place:
            run.above = [self._open.get(one) or Run(one, run.agent) for one in payload.place.above]
            run.known, run.workdir = True, payload.brief.workdir
            run.own_checks = {check.command for check in payload.brief.checks}
            run.own_licences = payload.brief.scope.refuse_licences
            if run.above:
                run.top.workers.append(run.id)
        return run

    def _bound(self, run: Run, digest: str) -> None:
        settings = self._settings.get(digest)
        around = settings.briefs(run.agent) if settings else []
        run.config, run.configured, run.labels = digest, settings is not None, bool(settings and settings.labels)
        run.checks = len(run.own_checks | {check.command for one in around if not run.above for check in one.checks})
        run.licences = [licence for one in (run, *run.above) for licence in one.own_licences]
        run.licences += [licence for one in around for licence in one.scope.refuse_licences]
        run.workdir = run.workdir or next((one.workdir for one in around if one.workdir), None)

    def _forget(self, top: Run) -> None:
        # Workers are ended just after their parent.
        if top.id in self._ended and all(one in self._ended for one in top.workers):
            for one in (top.id, *top.workers):
                self._open.pop(one, None)


def _take_in(run: Run, seen: Seen) -> None:
    kind, payload = seen.envelope.type, seen.payload
    if payload is None:
        if kind.startswith(("step.", "model.", "checkpoint.", "run.")):
            for one in (run, *run.above):
                one.gaps = True
    elif kind == "checkpoint.saved" and payload.diff and payload.diff.strip():
        run.diff = "redacted" if "[secret:" in payload.diff else "whole"
    elif (trace := payload.trace) and kind == "step.decided":
        if trace.writes:
            run.wrote, run.diff = True, None
        if trace.may_write and not trace.checks:
            run.ran_code, run.diff = True, run.diff and "overtaken"
    elif trace:
        usd = trace.spent.usd - trace.refunded.usd
        for one in (run, *run.above):
            one.passes.update(trace.checks if trace.passed else ())
            one.usd += usd
            one.metered |= bool(trace.spent or trace.model)
            one.unpriced |= trace.unpriced
        if trace.model and (trace.model in run.top.models or len(run.top.models) < _MODELS_KEPT):
            run.top.models[trace.model] += round(usd * 1e9)
