"""Sums up two sets of verdicts on the same calls, in memory that does not grow with them."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

import msgspec

from tiergate.core.decision import Ruling
from tiergate.core.events import Verdict
from tiergate_classifiers.secrets import Redactor

Doubt = Literal["erased", "redacted", "failure", "error", "unexplained"]

DOUBTS: dict[Doubt, str] = {
    "erased": "A record that the verdict rests on was erased.",
    "redacted": "The recorded verdict is not reproduced, and it may rest on text that was redacted.",
    "failure": "The gateway denied it because of a fault of its own, so the policy never ruled on it.",
    "error": "This call, or an earlier one of its tree, could not be judged now.",
    "unexplained": "The verdict differs, though the settings, the shipped policy and the classifier do not.",
}

_VERDICTS: tuple[str, ...] = get_args(Verdict)  # the mildest first
_ECHOES = {"state.paused", "state.ended"}


class Answer(NamedTuple):
    verdict: str
    rules: tuple[str, ...]
    reason: str = ""

    @classmethod
    def of(cls, ruling: Ruling, redactor: Redactor) -> "Answer":
        explain = ruling.explain if ruling.verdict == "allow" else ruling.causes
        return cls(ruling.verdict, ruling.rules, explain(redactor.text))

    def same(self, other: "Answer") -> bool:
        return (self.verdict, self.rules) == (other.verdict, other.rules)


class Matter(NamedTuple):
    """What was decided: a call, the user's words, or as text a request to a model."""

    place: str  # in its run
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    text: str | None = None
    time: str | None = None


class Interruptions:
    """One run's. Asking again for what is held or stopped interrupts nobody a second time."""

    def __init__(self) -> None:
        self.count = 0
        self._held: set[int] = set()
        self._stopped_by: set[str] = set()

    def add(self, matter: Matter, answer: Answer) -> bool:
        new = answer.verdict != "allow"
        if answer.verdict == "stop":
            new = not _ECHOES.intersection(answer.rules) and answer.rules[0] not in self._stopped_by
            self._stopped_by.add(answer.rules[0])
        elif answer.verdict == "allow":
            self._stopped_by.clear()
        if answer.verdict == "hold" or (answer.verdict == "allow" and self._held):
            call = hash(msgspec.json.encode([matter.tool, matter.arguments, matter.text], order="sorted"))
            new = new and call not in self._held
            (self._held.add if answer.verdict == "hold" else self._held.discard)(call)
        self.count += new
        return new


@dataclass
class RunTally:
    """What has been counted of one run. Whoever feeds a comparison keeps it for as long as the run goes on."""

    id: str
    sides: tuple[Interruptions, Interruptions] = field(default_factory=lambda: (Interruptions(), Interruptions()))
    groups: set[Hashable] = field(default_factory=set)
    compared: bool = False


@dataclass
class _Group:
    calls: int = 0
    runs: int = 0
    examples: list[dict[str, Any]] = field(default_factory=list)


class Comparison:
    def __init__(self, names: tuple[str, str], examples: int, redactor: Redactor) -> None:
        self._names, self._examples, self._redactor = names, examples, redactor
        self._runs = self._redacted = 0
        self._sides = (Counter[str](), Counter[str]())
        self._changes: dict[tuple[str, str, str], _Group] = defaultdict(_Group)
        self._doubts: dict[Doubt, _Group] = defaultdict(_Group)

    def add(self, run: RunTally, matter: Matter, before: Answer, after: Answer, *, redacted: bool = False) -> None:
        self._runs += not run.compared
        self._redacted += redacted
        run.compared = True
        for totals, interruptions, answer in zip(self._sides, run.sides, (before, after), strict=True):
            totals[answer.verdict] += 1
            if interruptions.add(matter, answer):
                totals.update(interruptions=1, runs=int(interruptions.count == 1))
        if before.verdict != after.verdict or set(before.rules) != set(after.rules):
            key = (_rule(before, after), before.verdict, after.verdict)
            self._count(self._changes[key], key, run, matter, {"before": before._asdict(), "after": after._asdict()})

    def doubt(self, run: RunTally, matter: Matter, cause: Doubt, recorded: Answer, detail: str = "") -> None:
        """Such a call counts on neither side."""
        self._count(self._doubts[cause], cause, run, matter, {"recorded": recorded._asdict(), "detail": detail})

    def report(self) -> dict[str, Any]:
        changes = [
            {"rule": rule, "before": before, "after": after, **vars(group)}
            for (rule, before, after), group in sorted(self._changes.items(), key=lambda one: (-one[1].calls, one[0]))
        ]
        before, after = (self._side(name, totals) for name, totals in zip(self._names, self._sides, strict=True))
        return {
            "runs": self._runs,
            "calls": sum(before["verdicts"].values()),
            "changed": sum(group.calls for (_, old, new), group in self._changes.items() if old != new),
            "redacted": self._redacted,
            "before": before,
            "after": after,
            "changes": changes,
            "unknown": [{"cause": cause, "why": DOUBTS[cause], **vars(one)} for cause, one in self._doubts.items()],
        }

    def _side(self, name: str, totals: Counter[str]) -> dict[str, Any]:
        return {
            "name": name,
            "verdicts": {verdict: totals[verdict] for verdict in _VERDICTS},
            "interruptions": totals["interruptions"],
            "interrupted_runs": totals["runs"],
            "per_hundred_runs": round(100 * totals["interruptions"] / self._runs, 1) if self._runs else None,
        }

    def _count(self, group: _Group, key: Hashable, run: RunTally, matter: Matter, more: dict[str, Any]) -> None:
        group.calls += 1
        group.runs += key not in run.groups
        run.groups.add(key)
        if len(group.examples) < self._examples:
            about = {name: value for name, value in matter._asdict().items() if value is not None}
            group.examples.append(self._redactor.value({"run": run.id, **about, **more}))


def _rule(before: Answer, after: Answer) -> str:
    """The rule that a change is put down to: the stricter side's leading one, or else one that only one side has."""
    milder, stricter = sorted((before, after), key=lambda one: _VERDICTS.index(one.verdict))
    if before.verdict != after.verdict:
        return stricter.rules[0]
    return next(rule for rule in (*after.rules, *before.rules) if (rule in milder.rules) != (rule in stricter.rules))
