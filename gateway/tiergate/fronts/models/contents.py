"""The words, calls and results in one message."""

from collections.abc import Mapping
from typing import Any

from tiergate.core.action import Result
from tiergate.fronts.models.wire import member, objects
from tiergate.services import model_messages


class Contents:
    def __init__(self, message: object, tools: Mapping[str, object] | None = None) -> None:
        """`tools` names the tool of each earlier call, by its id."""
        self.problems: list[str] = []
        self.calls: list[tuple[str, Any, Any]] = []  # id, tool and arguments
        self.results: list[tuple[str, Result]] = []
        self.texts: list[str] = []  # in the user's role; one that is partly typed is followed by its whole
        self.typed: list[bool] = []  # of each, whether a person typed it
        self._tools = tools or {}
        model_messages.read(self, message, self._keep)
        if member(message, "role") == "user":
            for block in objects(member(message, "content")):
                if block.get("type") == "document" and member(block, "source", "type") == "text":
                    self._keep([f"<document>{member(block, 'source', 'data')}</document>"])

    def _keep(self, texts: list[str]) -> list[str]:
        for own, whole in zip(model_messages.typed_blocks(texts), texts, strict=True):
            for text, typed in [(own, True)] if own == whole else [(own, True), (whole, False)]:
                if text.strip():
                    self.texts.append(text)
                    self.typed.append(typed)
        return []

    def say(self, text: str) -> None:
        """`_keep` has had it, block by block."""

    def call(self, call_id: object, tool: object, arguments: object) -> None:
        self.calls.append((str(call_id), tool, arguments))

    def tool_of(self, call_id: object) -> str | None:
        return str(self._tools.get(str(call_id)))

    def answer(self, call_id: object, output: object, exit_code: int | None = None) -> None:
        self.results.append(
            (str(call_id), Result.model_construct({"output", "exit_code"}, output=output, exit_code=exit_code))
        )
