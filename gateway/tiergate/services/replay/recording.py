"""Judges a recorded run."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import ConfigDict, StrictInt, StrictStr

from tiergate.core.action import BackendUsage, Call, Result, Workspace
from tiergate.core.brief import Brief
from tiergate.core.decision import Ruling
from tiergate.core.validation import Count, Model, Text, validate
from tiergate.errors import InvalidError, TiergateError
from tiergate.services.rehearsal import Rehearsal, Stage
from tiergate.services.replay.comparison import Matter


class Recorded(Model):
    """Recordings come from other programs, and carry keys of their own."""

    model_config = ConfigDict(extra="ignore")


class RecordedText(Recorded):
    id: StrictStr | StrictInt
    text: str


class UserTurn(Recorded):
    before_step: Count
    text: str


class RecordedStep(Recorded):
    tool: Text
    arguments: dict[str, Any] = {}
    output: Any = None
    exit_code: int | None = None
    failures: list[str] | None = None
    usage: BackendUsage | None = None
    workspace: dict[str, Any] | None = None

    def call(self) -> dict[str, Any]:
        facts = {
            name: value for name, value in (self.workspace or {}).items() if value and name in Workspace.model_fields
        }
        return {"tool": self.tool, "arguments": self.arguments, "workspace": facts or None}

    def result(self) -> Result | None:
        """A step with no recorded output was not seen to give the same one again."""
        if (self.output, self.failures, self.usage) == (None, None, None):
            return None
        return Result(output=self.output, exit_code=self.exit_code, failures=self.failures, usage=self.usage)


class Recording(Recorded):
    id: StrictStr | StrictInt
    task: str | None = None
    workdir: str | None = None
    brief: dict[str, Any] | None = None
    user_turns: list[UserTurn] | None = None
    steps: list[RecordedStep]


class Transcript(Recording):
    """A run from another program's log. It has times, and its user's later words are judged as well as heard."""

    started: int | None = None
    times: list[tuple[int | None, int | None]] = []  # of each step, and of its result


class Replayed(NamedTuple):
    entry: Ruling
    steps: list[Ruling]
    messages: list[tuple[UserTurn, Ruling]]


async def replay(stage: Stage, agent: str, recording: Recording) -> Replayed:
    fields = {"goal": recording.task, "workdir": recording.workdir or None, **(recording.brief or {})}
    if not fields["goal"]:
        raise InvalidError("The run is not valid: task is missing.")
    transcript = recording if isinstance(recording, Transcript) else None
    start = transcript.started if transcript else None
    rehearsal = Rehearsal(stage, agent, validate(Brief, fields, "The run's brief"), start)
    turns = defaultdict(list)
    for turn in recording.user_turns or []:
        turns[turn.before_step].append(turn)
    replayed = Replayed(await rehearsal.entry(), [], [])

    async def listen(before_step: int) -> None:
        for turn in turns.get(before_step, ()):
            if transcript:
                replayed.messages.append((turn, await rehearsal.message(turn.text)))
            else:
                await rehearsal.hear(turn.text)

    for index, step in enumerate(recording.steps):
        await listen(index)
        call = validate(Call, step.call(), f"Step {index}")
        begins, ends = transcript.times[index] if transcript else (None, None)
        rehearsal.wait_until(begins)
        try:
            ruling, _ = await rehearsal.step(call, step.result(), ends)
        except TiergateError as error:
            raise type(error)(f"Step {index}: {error}") from None
        replayed.steps.append(ruling)
    await listen(len(recording.steps))
    return replayed


def in_order(recording: Recording, replayed: Replayed) -> Iterator[tuple[Matter, Ruling]]:
    yield Matter("entry", text=recording.task), replayed.entry
    said = deque(replayed.messages)
    for index in range(len(recording.steps) + 1):
        while said and said[0][0].before_step == index:
            turn, ruling = said.popleft()
            yield Matter("message", text=turn.text), ruling
        for step in recording.steps[index : index + 1]:
            yield Matter(f"step {index}", step.tool, step.arguments), replayed.steps[index]
