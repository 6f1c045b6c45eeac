"""A run as it is pieced together from a log."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from tiergate.core.validation import validate
from tiergate.services import model_prompts
from tiergate.services.replay.recording import Transcript
from tiergate_classifiers.calls.paths import normalise

NO_TASK = "(no request was recorded)"
_LAST_MILLISECOND = 10**14


class Draft:
    def __init__(self, name: str | int, line: int) -> None:
        self.name, self.line = name, line
        self.delegated = False  # it is a subagent's run, in which no person speaks
        self.branch: object = None  # as the log last gave it
        self.problems: list[str] = []  # with the line being read, which the reader takes
        self.workdir: str | None = None
        self.model: dict[str, str] = {}  # its name and reasoning effort, as in a result's usage
        self._task: str | None = None
        self._prompts: set[str] = set()  # that the model wrote
        self._turns: list[dict[str, Any]] = []
        self._steps: list[dict[str, Any]] = []
        self._times: list[list[int | None]] = []
        self._unanswered: dict[str, int] = {}
        self._started: int | None = None
        self._now: int | None = None
        self._unbilled = Counter[str]()

    @property
    def empty(self) -> bool:
        return self._task is None and not self._steps

    def at(self, stamp: object) -> None:
        """An ISO date, or milliseconds."""
        if isinstance(stamp, str):
            with suppress(ValueError):
                moment = datetime.fromisoformat(stamp)
                self._now = round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
        elif type(stamp) is int and 0 <= stamp < _LAST_MILLISECOND:
            self._now = stamp
        self._started = self._now if self._started is None else self._started

    def works_in(self, folder: object) -> None:
        """The first folder that a log names is the run's."""
        if self.workdir is None and isinstance(folder, str) and folder:
            self.workdir = folder

    def say(self, text: str) -> None:
        if not text.strip():
            return
        if self.delegated or (self._prompts and model_prompts.gist(text) in self._prompts):
            self.assign(text)
        elif self.empty:
            self._task = text
        else:
            self._turns.append({"before_step": len(self._steps), "text": text})

    def assign(self, text: str) -> None:
        """Text that no person typed. It may be the run's goal, marked so that it asks for nothing."""
        if self.empty and text.strip():
            self._task = f"<delegated-task> {text}"

    def call(self, call_id: object, tool: object, arguments: object) -> None:
        if not (isinstance(tool, str) and tool.strip() and isinstance(arguments, dict)):
            self.problems.append("A call is left out: it needs a tool's name, and a JSON object as its arguments.")
            return
        self._unanswered[str(call_id)] = len(self._steps)
        # Git calls the branch HEAD where there is none.
        on_a_branch = isinstance(self.branch, str) and self.branch not in ("", "HEAD")
        workspace = {"workspace": {"branch": self.branch}} if on_a_branch else {}
        self._steps.append({"tool": tool, "arguments": arguments, **workspace})
        self._prompts.update(model_prompts.written(tool, arguments))
        self._times.append([self._now, None])

    def tool_of(self, call_id: object) -> str | None:
        index = self._unanswered.get(str(call_id))
        return None if index is None else self._steps[index]["tool"]

    def answer(self, call_id: object, output: object, exit_code: int | None = None) -> None:
        if (index := self._unanswered.pop(str(call_id), None)) is not None:
            usage = {**self.model, **self._unbilled} if self._unbilled else None
            self._steps[index] |= {"output": output, "exit_code": exit_code, "usage": usage}
            self._times[index][1] = self._now
            self._unbilled.clear()

    def spend(self, given: int, cached: int, output: int, written: int = 0, for_an_hour: int = 0) -> None:
        """Only a result carries usage, so a model's reply is charged with the next one."""
        self._unbilled += Counter(input_tokens=given, cached_tokens=cached, output_tokens=output)
        self._unbilled += Counter(cache_write_tokens=written, cache_write_1h_tokens=for_an_hour)

    def finished(self) -> Transcript:
        # A brief names a Windows folder as `/C:/repo`.
        folder = normalise(self.workdir or ".", None)
        workdir = folder if folder.startswith("/") else None
        fields = {"id": self.name, "task": self._task or NO_TASK, "workdir": workdir, "user_turns": self._turns}
        return validate(
            Transcript, fields | {"steps": self._steps, "started": self._started, "times": self._times}, "The run"
        )


def count(usage: dict[str, Any], name: str) -> int:
    try:
        return max(int(usage.get(name) or 0), 0)
    except (TypeError, ValueError):
        return 0
