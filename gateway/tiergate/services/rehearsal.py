"""A run that is only judged: the server's path with no store and no backend behind it."""

import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import msgspec

from tiergate.config.setup import Setup
from tiergate.core.action import Call, Result
from tiergate.core.brief import Brief
from tiergate.core.budget import Capped, Tally
from tiergate.core.decision import Kind, Ruling
from tiergate.core.events import SYSTEM, Event, EventType, Verdict
from tiergate.core.fold import fold
from tiergate.core.run import Run
from tiergate.errors import UnavailableError
from tiergate.policy.coverage import Coverage
from tiergate.policy.terms import Terms
from tiergate.policy.tiers import Permit
from tiergate.services.drift import Noted
from tiergate.services.judge import Judge, open_judge
from tiergate.services.ledger import new_redactor
from tiergate.services.situation import Situation
from tiergate.store.change import Mark
from tiergate.store.keyring import Keyring
from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.text import Classifier


class Stage(NamedTuple):
    """What the rehearsals of one command share."""

    judge: Judge
    coverage: Coverage
    now: int


@asynccontextmanager
async def open_stage(setup: Setup, classifier: Classifier | None = None) -> AsyncIterator[Stage]:
    keyring = Keyring.generate()
    async with open_judge(setup, keyring, new_redactor(keyring, setup.config), classifier) as judge:
        yield Stage(judge, Coverage(setup.config), time.time_ns() // 1_000_000)


class Marks:
    """The table of marks, in memory."""

    def __init__(self) -> None:
        self._sources: dict[tuple[str, str], str | None] = {}

    def keep(self, marks: Iterable[Mark]) -> None:
        for mark in marks:
            self._sources.setdefault(mark[:2], mark.source)

    def replace(self, marks: Iterable[Mark]) -> None:
        self._sources.update((mark[:2], mark.source) for mark in marks)

    def note(self, noted: Noted) -> None:
        self.keep(noted.first)
        self.replace(noted.latest)

    def find(self, scope: str, digests: Sequence[str]) -> dict[str, str | None]:
        return {digest: self._sources[scope, digest] for digest in digests if (scope, digest) in self._sources}


class Rehearsal:
    """Whatever a step is ruled, the run goes on as if it had been allowed."""

    def __init__(self, stage: Stage, agent: str, brief: Brief, start: int | None = None) -> None:
        self._judge, self._coverage, self._now = stage.judge, stage.coverage, stage.now if start is None else start
        self._brief = brief
        self._terms = Terms(self._judge.config, agent, brief)
        self._run = Run("rehearsal", agent, agent, "", "active", self._now, self._now, moved_at=self._now)
        self._marks = Marks()
        self._count = 0
        self._marks.keep(self._judge.provenance.of_brief(self._run.id, brief, self._terms))

    async def entry(self) -> Ruling:
        await self.begin()
        return await self._text("entry", self._brief)

    async def begin(self) -> None:
        """Takes the goal for the user's words, without judging it."""
        await self._understand(self._brief.goal, goal=True)

    async def message(self, text: str) -> Ruling:
        ruling = await self._text("message", text)
        await self.hear(text)
        return ruling

    async def hear(self, text: str) -> None:
        await self._understand(text)
        self._marks.keep(self._judge.provenance.of_words(self._run.id, text))
        (self._run,) = fold([self._run], Event("message.decided", self._now, SYSTEM, {}, verdict="allow"))

    def wait_until(self, time: int | None) -> None:
        self._now = max(self._now, time or 0)

    async def step(self, call: Call, result: Result | None = None, ends: int | None = None) -> tuple[Ruling, Facts]:
        judge, name = self._judge, f"step {self._count}"
        self._count += 1
        try:
            reading = await judge.inform(self._situation(), await judge.read(call, self._terms))
            ruling, recalled = await judge.step(self._situation(), reading, judge.call_digest(call, reading.learnt))
        except UnavailableError as error:
            return Ruling.failure(error), Facts()
        self._coverage.mark(self._coverage.first_seen(self._run.agent, call.tool, ruling))
        self._fold("step.decided", recalled.trace, recalled.noted, "allow")
        if result is not None:
            self.wait_until(ends)
            settled = judge.metering.of_step(self._situation(), recalled.trace, "done", result.usage, "reported")
            read = await judge.recall.of_result(self._situation(), name, call, recalled.trace, result, settled)
            self._fold("step.finished", *read)
            self._marks.replace(await judge.recall.of_answers(self._situation(), call, result))
        return ruling, reading.facts

    async def _understand(self, text: str, *, goal: bool = False) -> None:
        with suppress(UnavailableError):  # then it clears nothing
            self._marks.replace((await self._judge.understand(self._situation(), text, goal=goal)).marks)

    async def _text(self, kind: Kind, said: Brief | str) -> Ruling:
        try:
            return await self._judge.text(kind, self._situation(), await self._judge.hear(said))
        except UnavailableError as error:
            return Ruling.failure(error)

    def _situation(self) -> Situation:
        return Situation([self._run], self._terms, self._now, self)

    def _fold(self, kind: EventType, trace: Any, noted: Noted, verdict: Verdict | None = None) -> None:
        payload = {"trace": msgspec.to_builtins(trace)}
        (self._run,) = fold([self._run], Event(kind, self._now, SYSTEM, payload, verdict=verdict))
        self._marks.note(noted)

    async def marks(self, scope: str, digests: Sequence[str]) -> Mapping[str, str | None]:
        return self._marks.find(scope, digests)

    async def permits(self) -> Sequence[Permit]:
        """Grants are stored, so a rehearsal has none."""
        return []

    async def tally(self, asked: Mapping[Capped, float]) -> Tally:
        """Nor does it know of the agent's other runs."""
        return Tally(usd=self._run.spent.usd)
