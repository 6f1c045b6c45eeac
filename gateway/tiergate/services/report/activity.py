"""What agents asked for, and what they were refused."""

from collections import Counter, defaultdict

from msgspec import Struct, field

from tiergate.core.catalogue import catalogue
from tiergate.core.events import timestamp
from tiergate.services.report.lists import Listed
from tiergate.services.report.reading import Seen

_HOUR = 3_600_000
_WIDTHS = (1, 3, 6, 24, 168)  # in hours; beyond these, whole weeks
_MONDAY = 96  # hours into 1970
_BARS = 62


class Stretch(Struct):
    start: str
    verdicts: dict[str, int]


class AgentRow(Struct):
    agent: str
    runs: int
    verdicts: dict[str, int]


class Volumes(Struct):
    first: str | None = None  # the times of the period's earliest and latest records
    last: str | None = None
    records: int = 0
    erased: int = 0
    runs: int = 0
    workers: int = 0  # among the runs
    model_calls: int = 0  # allowed ones, which the verdicts leave out
    verdicts: Counter[str] = field(default_factory=Counter)
    endings: Counter[str] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)
    agents: Listed[AgentRow] = field(default_factory=Listed)
    stretch_hours: int = 1
    stretches: list[Stretch] = []


class RuleRow(Struct):
    rule: str
    summary: str | None
    counts: dict[str, int]  # by verdict, and `observed` or `excepted` for what was let through


class Refusal(Struct):
    seq: int
    time: str
    run: str | None
    agent: str | None
    verdict: str
    rules: tuple[str, ...]
    asked: str | None
    times: int = 1  # in a row in its run


class Refusals(Struct):
    rules: Listed[RuleRow] = field(default_factory=Listed)
    decisions: Listed[Refusal] = field(default_factory=Listed)


class Activity:
    def __init__(self) -> None:
        self._volumes, self._refusals = Volumes(), Refusals()
        self._hours = defaultdict[int, Counter[str]](Counter)
        self._agents = defaultdict[str, Counter[str]](Counter)
        self._rules = defaultdict[str, Counter[str]](Counter)
        self._last_refused: dict[str | None, Refusal] = {}

    def see(self, seen: Seen) -> None:
        if not seen.inside:
            return
        envelope, payload, volumes = seen.envelope, seen.payload, self._volumes
        volumes.first = min(volumes.first or envelope.time, envelope.time)
        volumes.last = max(volumes.last or envelope.time, envelope.time)
        volumes.records += 1
        volumes.erased += not seen.raw
        volumes.types[envelope.type] += 1
        if envelope.type == "run.opened":
            volumes.runs += 1
            volumes.workers += bool(payload and payload.place and payload.place.above)
            self._agents[envelope.agent or ""]["runs"] += 1
        if envelope.verdict:
            self._decided(seen, envelope.verdict)

    def ended(self, state: str) -> None:
        self._volumes.endings[state] += 1

    def result(self) -> tuple[Volumes, Refusals]:
        agents = [AgentRow(name, counts.pop("runs", 0), counts) for name, counts in self._agents.items()]
        self._volumes.agents = Listed.of(sorted(agents, key=lambda row: (-sum(row.verdicts.values()), row.agent)))
        self._volumes.stretch_hours, self._volumes.stretches = self._stretches()
        rules = [
            RuleRow(rule, catalogue()[rule].summary if rule in catalogue() else None, counts)
            for rule, counts in self._rules.items()
        ]
        self._refusals.rules = Listed.of(sorted(rules, key=lambda row: (-sum(row.counts.values()), row.rule)))
        return self._volumes, self._refusals

    def _decided(self, seen: Seen, verdict: str) -> None:
        envelope = seen.envelope
        routine = (envelope.type, verdict) == ("model.decided", "allow")
        self._volumes.model_calls += routine
        if not routine:
            self._volumes.verdicts[verdict] += 1
            self._hours[seen.time // _HOUR][verdict] += 1
            if envelope.agent:
                self._agents[envelope.agent][verdict] += 1
        # Under its strictest rule alone, so that the columns add up to the totals.
        if envelope.rules:
            self._rules[envelope.rules[0]]["observed" if verdict == "allow" else verdict] += 1
        elif seen.payload and (excepted := [one.rule for one in seen.payload.violations if one.status == "excepted"]):
            self._rules[min(excepted)]["excepted"] += 1
        if verdict in ("deny", "stop"):
            about = (envelope.seq, envelope.time, envelope.run, envelope.agent)
            self._refused(Refusal(*about, verdict, envelope.rules or (), seen.asked))
        elif not routine:
            self._last_refused.pop(envelope.run, None)

    def _refused(self, new: Refusal) -> None:
        last = self._last_refused.pop(new.run, None)
        if last and new.run and new.asked and (last.asked, last.verdict) == (new.asked, new.verdict):
            last.times += 1
            self._last_refused[new.run] = last
        elif self._refusals.decisions.add(new):
            self._last_refused[new.run] = new

    def _stretches(self) -> tuple[int, list[Stretch]]:
        if not self._hours:
            return 1, []
        hours = max(self._hours) - min(self._hours) + 1
        width = next((one for one in _WIDTHS if hours <= one * _BARS), 168 * (hours // (168 * _BARS) + 1))
        merged = defaultdict[int, Counter[str]](Counter)
        for hour, counts in self._hours.items():
            merged[hour - (hour - _MONDAY) % width].update(counts)
        starts = range(min(merged), max(merged) + 1, width)
        return width, [Stretch(timestamp(max(start, 0) * _HOUR), merged[start]) for start in starts]
