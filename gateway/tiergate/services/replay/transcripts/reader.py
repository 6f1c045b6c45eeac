"""Finds the runs in a file, whichever format its shape shows it to have."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from tiergate.core import strict_json
from tiergate.core.validation import validate
from tiergate.errors import TiergateError
from tiergate.services import model_messages
from tiergate.services.replay.recording import Recording
from tiergate.services.replay.transcripts.claude_code import ClaudeCode
from tiergate.services.replay.transcripts.codex import Codex
from tiergate.services.replay.transcripts.draft import Draft
from tiergate.services.replay.transcripts.opencode import OpenCode

# A line wraps each call in a run, its list of steps and a step; a request's body wraps it once.
_RECORDING_DEPTH = 2
_STRAY = "This is neither a run, a message nor a line of a known log."


class Found(NamedTuple):
    line: int
    run: Recording


class Fault(NamedTuple):
    line: int | None
    message: str


class Reader:
    """A run that has a line to itself is given at once. A log's runs are given when it ends."""

    def __init__(self, name: str, depth: int) -> None:
        self.recognised = False
        self._name, self._depth = name, depth + _RECORDING_DEPTH
        self._logs = (ClaudeCode(name), Codex(name), OpenCode(name))
        self._loose: Draft | None = None  # messages that each have a line
        self._lists = 0
        self._strays: list[Fault] = []  # lines that are in order only in a log

    def runs(self, lines: Iterable[bytes]) -> Iterator[Found | Fault]:
        try:
            for number, value in self._values(lines):
                if isinstance(value, Fault):
                    yield value
                else:
                    yield from self._take(value, number)
        except TiergateError as error:
            yield Fault(None, str(error))
        drafts = [*(draft for log in self._logs for draft in log.drafts.values()), *filter(None, [self._loose])]
        if not drafts:
            yield from self._strays
        for draft in drafts:
            if not draft.empty:
                yield from _finished(draft)

    def _values(self, lines: Iterable[bytes]) -> Iterator[tuple[int, Any]]:
        filled = ((number, line) for number, line in enumerate(lines, 1) if line.removeprefix(codecs.BOM_UTF8).strip())
        for number, line in islice(filled, 1):
            first = self._parsed(number, line)
            start = line.removeprefix(codecs.BOM_UTF8).strip()
            if isinstance(first, Fault) and start.startswith((b"[", b"{")) and start.endswith((b"[", b"{", b",")):
                rest = list(filled)
                whole = self._parsed(number, b"".join(text for _, text in chain([(number, line)], rest)))
                # Lines that start at the margin are JSON Lines after all, with a first one that was cut.
                if not isinstance(whole, Fault) or (rest and not rest[0][1].startswith((b"{", b"["))):
                    yield number, whole
                    return
                filled = (one for one in rest)
            yield number, first
        for number, line in filled:
            yield number, self._parsed(number, line)

    def _parsed(self, number: int, text: bytes) -> Any:
        try:
            return strict_json.parse(text, self._depth)
        except TiergateError as error:
            return Fault(number, str(error))

    def _take(self, value: Any, number: int) -> Iterator[Found | Fault]:
        if isinstance(value, list) and any(map(model_messages.is_message, value)):
            value = {"messages": value}
        if isinstance(value, list) and value and all(isinstance(one, dict | list) and one for one in value):
            for one in value:
                yield from self._take(one, number)
        elif not isinstance(value, dict) or "steps" in value:
            yield from self._recording(value, number)
        elif log := next((log for log in self._logs if log.claims(value)), None):
            self.recognised = True
            yield from _problems(log.read(value, number), number)
        elif "sessionId" in value and isinstance(value.get("type"), str):
            self._strays.append(Fault(number, _STRAY))  # Claude Code's own, which may hold a request's messages
        elif isinstance(listed := value.get("messages", value.get("input")), list):
            yield from self._conversation(value, listed, number)
        elif model_messages.is_message(value):
            self.recognised, self._loose = True, self._loose or Draft(self._name, number)
            self._loose.at(value.get("timestamp"))
            model_messages.read(self._loose, value)
            yield from _problems(self._loose, number)
        elif isinstance(value.get("type"), str) and "task" not in value:
            self._strays.append(Fault(number, _STRAY))
        else:
            yield from self._recording(value, number)

    def _recording(self, value: Any, number: int) -> Iterator[Found | Fault]:
        try:
            run = validate(Recording, value, "The run")
        except TiergateError as error:
            yield Fault(number, str(error))
        else:
            self.recognised = True
            yield Found(number, run)

    def _conversation(self, fields: dict[str, Any], listed: list[Any], number: int) -> Iterator[Found | Fault]:
        self._lists += 1
        named = fields.get("id")
        draft = Draft(named if type(named) in (str, int) else f"{self._name}#{self._lists}", number)  # type: ignore[arg-type]
        draft.works_in(fields.get("workdir") or fields.get("cwd"))
        for message in listed:
            model_messages.read(draft, message)
        yield from _problems(draft, number)
        if draft.empty:
            yield Fault(number, "The messages hold no words of a user's and no call.")
        else:
            self.recognised = True
            yield from _finished(draft)


def _problems(draft: Draft, number: int) -> Iterator[Fault]:
    problems, draft.problems = draft.problems, []
    return (Fault(number, problem) for problem in dict.fromkeys(problems))


def _finished(draft: Draft) -> Iterator[Found | Fault]:
    try:
        yield Found(draft.line, draft.finished())
    except TiergateError as error:
        yield Fault(draft.line, str(error))
