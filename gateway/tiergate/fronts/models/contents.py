"""The words, calls and results in one message."""

from collections.abc import Mapping
from typing import Any

from tiergate.core.action import Result
from tiergate.services import model_messages


class Contents:
    def __init__(self, message: object, tools: Mapping[str, object] | None = None) -> None:
        """`tools` names the tool of each earlier call, by its id."""
        self.problems: list[str] = []
        self.calls: list[tuple[str, Any, Any]] = []  # id, tool and arguments
        self.results: list[tuple[str, Result]] = []
        self._tools, self._own, self._other = tools or {}, list[str](), list[str]()
        model_messages.read(self, message, self._sort)
        # A harness speaks beside a result, and so may the page that a tool fetched.
        own, other = ([], self._own + self._other) if self.results else (self._own, self._other)
        self.own, self.other = "\n".join(own), "\n".join(other)

    def _sort(self, text: str) -> str:
        if text.strip():
            (self._own if model_messages.typed(text) else self._other).append(text)
        return ""

    def say(self, text: str) -> None:
        """`_sort` has had it."""

    def call(self, call_id: object, tool: object, arguments: object) -> None:
        self.calls.append((str(call_id), tool, arguments))

    def tool_of(self, call_id: object) -> str | None:
        return str(self._tools.get(str(call_id)))

    def answer(self, call_id: object, output: object, exit_code: int | None = None) -> None:
        self.results.append(
            (str(call_id), Result.model_construct({"output", "exit_code"}, output=output, exit_code=exit_code))
        )
