"""Check 5: what an accepted task costs, at each reasoning effort."""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec import Struct

from tiergate.core.budget import dollars
from tiergate.services.report.findings import GONE, Findings, Wording
from tiergate.services.report.lists import Listed
from tiergate.services.report.runs import Run

COST = Wording(
    "Cost is known per accepted task, and compared with a lower reasoning effort",
    "Each task that passed in the period must have reported usage, all of it priced, and its agent must have "
    "ended such tasks on the same model at a lower reasoning effort or, if its own is low, at another.",
    "Usage is as results and model providers report it. The tasks at each effort may not be alike.",
    "No task passed in the period.",
)
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_MAY_BE_LOWEST = _EFFORTS[:3]


class CostRow(Struct):
    agent: str
    model: str | None
    reasoning_effort: str | None
    tasks: int
    passed: int
    usd: float
    usd_per_accepted: float | None  # failures included
    unknown: int  # tasks whose cost is not wholly known; above 0, the sums are lower bounds


@dataclass
class _Group:
    tasks: int = 0
    passed: int = 0
    unknown: int = 0
    usd: float = 0
    priced: list[str] = field(default_factory=list)  # those that passed


class CostCheck:
    def __init__(self) -> None:
        self.findings = Findings(COST)
        self._groups = defaultdict[tuple[str, str, str], _Group](_Group)

    def ended(self, run: Run) -> None:
        if run.above or run.state == "refused":
            return
        passed = run.state == "passed"
        if run.gaps or not run.known:
            # Even if it failed: it may have been a worker of a task that passed.
            self.findings.unseen(run.id, GONE)
            return
        model, _, effort = max(run.models, key=run.models.__getitem__, default="").partition(" ")
        group, known = self._groups[run.agent, model, effort.lower()], run.metered and not run.unpriced
        group.tasks += 1
        group.passed += passed
        group.unknown += not known
        group.usd += run.usd
        if passed and known:
            group.priced.append(run.id)
        elif passed:
            self.findings.missed(run.id, "Some of its tokens had no price." if run.metered else "It reported no usage.")

    def result(self) -> Listed[CostRow]:
        tried = defaultdict[tuple[str, str], set[str]](set)
        for (agent, model, effort), group in self._groups.items():
            if effort in _EFFORTS and group.tasks > group.unknown:
                tried[agent, model].add(effort)
        rows = []
        for (agent, model, effort), group in sorted(self._groups.items(), key=lambda pair: _order(*pair[0])):
            for run in group.priced:
                self._compared(run, model, effort, tried[agent, model])
            each = dollars(group.usd / group.passed) if group.passed else None
            named = (agent, model or None, effort or None)
            rows.append(CostRow(*named, group.tasks, group.passed, dollars(group.usd), each, group.unknown))
        return Listed.of(rows)

    def _compared(self, run: str, model: str, effort: str, tried: set[str]) -> None:
        if not model or effort not in _EFFORTS:
            self.findings.unseen(run, "Its cost is known, but it names no model and reasoning effort to compare.")
        elif tried & set(_EFFORTS[: _EFFORTS.index(effort)]) or (effort in _MAY_BE_LOWEST and len(tried) > 1):
            self.findings.met(run)
        elif effort in _MAY_BE_LOWEST:
            self.findings.unseen(run, f"Its cost is known. Only {effort} effort was tried, which may be the lowest.")
        else:
            self.findings.missed(run, f"Its cost is known, but no task of known cost ran below {effort} effort.")


def _order(agent: str, model: str, effort: str) -> tuple[str, str, int, str]:
    return agent, model, _EFFORTS.index(effort) if effort in _EFFORTS else -1, effort
