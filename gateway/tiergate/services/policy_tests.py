"""A team's table of calls and the verdicts that it expects."""

from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from tiergate.config.defaults import DEFAULT_AGENT
from tiergate.core.action import Call, Result, Usage, Workspace
from tiergate.core.brief import Brief
from tiergate.core.decision import Ruling
from tiergate.core.events import Verdict
from tiergate.core.validation import Model, Text
from tiergate.errors import TiergateError
from tiergate.services.rehearsal import Rehearsal, Stage
from tiergate_classifiers.calls.facts import Facts

OneOrMoreTexts = Annotated[list[Text], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class TrialBrief(Brief):
    goal: Text = "Try the policy"


class TrialCall(Model):
    command: str | None = Field(None, description="Short for the tool bash with this command.")
    tool: Annotated[Text, Field(max_length=256)] | None = None
    arguments: dict[str, Any] = {}
    said: OneOrMoreTexts = Field([], description="What the user types just before this call.")
    workspace: Workspace | None = None

    @model_validator(mode="after")
    def _one_call(self) -> Self:
        if (self.command is None) == (self.tool is None) or (self.command is not None and self.arguments):
            raise ValueError("should have either a command, or a tool with its arguments")
        return self

    def call(self) -> Call:
        if self.tool is None:
            return Call(tool="bash", arguments={"command": self.command}, workspace=self.workspace)
        return Call(tool=self.tool, arguments=self.arguments, workspace=self.workspace)


class EarlierStep(TrialCall):
    output: Any = None
    exit_code: int | None = None
    failures: list[str] | None = None
    usage: Usage | None = None

    def result(self) -> Result | None:
        given = {name: getattr(self, name) for name in ("output", "exit_code", "failures", "usage")}
        return Result(**given) if any(value is not None for value in given.values()) else None


class Trial(TrialCall):
    agent: Text | None = None
    brief: TrialBrief | None = None
    before: list[EarlierStep] = []


class Expectation(Trial):
    name: Text | None = None
    verdict: Verdict
    rules: list[Text] = Field([], description="Rules that must be among those reported.")
    cleared: list[Text] = Field([], description="Rules that must be among those that a request or a copy lifted.")


class Table(Model):
    agent: Text = DEFAULT_AGENT
    brief: TrialBrief = Field(default_factory=TrialBrief)
    cases: list[Expectation] = Field(min_length=1)


class Finding(NamedTuple):
    case: Expectation
    ruling: Ruling
    passed: bool


async def attempt(stage: Stage, trial: Trial, agent: str, brief: TrialBrief) -> tuple[Ruling, Facts]:
    """The trial's own agent and brief fields replace the given ones."""
    own = {name: getattr(trial.brief, name) for name in trial.brief.model_fields_set} if trial.brief else {}
    rehearsal = Rehearsal(stage, trial.agent or agent, brief.model_copy(update=own))

    async def take(step: TrialCall, result: Result | None) -> tuple[Ruling, Facts]:
        for text in step.said:
            await rehearsal.hear(text)
        return await rehearsal.step(step.call(), result)

    await rehearsal.begin()
    for step in trial.before:
        await take(step, step.result())
    return await take(trial, None)


async def run_table(stage: Stage, table: Table) -> list[Finding]:
    findings = []
    for number, case in enumerate(table.cases, 1):
        try:
            ruling, _ = await attempt(stage, case, table.agent, table.brief)
        except TiergateError as error:
            raise type(error)(f"Case {number}: {error}") from None
        expected = ruling.verdict == case.verdict and set(case.rules) <= set(ruling.rules)
        expected = expected and set(case.cleared) <= set(ruling.cleared)
        # A denial that a broken policy server caused does not show that a rule works.
        findings.append(Finding(case, ruling, expected and not ruling.failed))
    return findings
