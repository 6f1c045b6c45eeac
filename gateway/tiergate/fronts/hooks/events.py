"""What each agent's events say, in the gateway's terms."""

import re
from contextlib import suppress
from typing import Any, Literal

import msgspec
from pydantic import ConfigDict

from tiergate.core import strict_json
from tiergate.core.action import Result
from tiergate.core.validation import Model
from tiergate.errors import InvalidError, TiergateError
from tiergate.fronts.hooks.folders import SHELLS
from tiergate.services.model_messages import typed

Agent = Literal["claude-code", "codex", "gemini", "cursor"]

_DEPTH = 64
_LEADING_EXIT = re.compile(r"Exit code (-?\d{1,10})\b")
_STATUS = re.compile(r"-?\d{1,10}")
_TRAILERS = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")  # last first


class Event(Model):
    """The fields of all four agents that matter. Each release adds others."""

    model_config = ConfigDict(extra="ignore")

    session_id: str | None = None
    conversation_id: str | None = None
    prompt: str | None = None
    source: str | None = None
    agent_id: str | None = None
    tool_name: str | None = None
    tool_input: Any = None
    tool_use_id: str | None = None
    tool_response: Any = None
    tool_output: Any = None
    error: Any = None
    error_message: Any = None

    @property
    def conversation(self) -> str:
        return self.conversation_id or self.session_id or _lacks("session_id or conversation_id")

    @property
    def tool(self) -> str:
        return self.tool_name or _lacks("tool_name")

    @property
    def arguments(self) -> dict[str, Any]:
        # Cursor gives an MCP tool's arguments as JSON text, and Codex a free-form tool's as plain text.
        if self.tool_input is None:
            _lacks("tool_input")
        if isinstance(given := self.tool_input, str) and given.lstrip().startswith("{"):
            given = strict_json.parse(given.encode(), _DEPTH)
        return given if isinstance(given, dict) else {"input": given}

    @property
    def alias(self) -> str:
        """Gemini CLI gives a call no id, and repeats the call beside its result."""
        return self.tool_use_id or msgspec.json.encode([self.tool_name, self.tool_input], order="sorted").decode()

    def words(self) -> tuple[str, str]:
        """The part of the prompt that the user wrote, and the whole of it."""
        prompt = _lacks("prompt") if self.prompt is None else self.prompt
        return "" if self.agent_id or self.source not in (None, "user", "sdk") else typed(prompt), prompt

    def result(self, agent: Agent) -> Result:
        if (failure := self.error or self.error_message) is not None:
            return Result(output=failure, exit_code=_exit_code(str(failure)) or 1)
        output, shell = self.tool_output if agent == "cursor" else self.tool_response, self.tool in SHELLS
        if agent == "cursor" and isinstance(output, str):
            with suppress(TiergateError):
                output = strict_json.parse(output.encode(), _DEPTH)
        if not isinstance(output, dict):
            return Result(output=output)  # Codex tells a hook no status
        if agent == "gemini":
            return _of_gemini(output, shell)
        streams = [text for name in ("output", "stdout", "stderr") if isinstance(text := output.get(name), str)]
        if not (shell and streams):
            return Result(output=output)
        # Claude Code reports a command that failed through another event.
        unsure = agent != "claude-code" or any(
            output.get(name) for name in ("interrupted", "backgroundTaskId", "returnCodeInterpretation")
        )
        code = output.get("exitCode", None if unsure else 0)
        return Result(output="\n".join(filter(None, streams)), exit_code=code if isinstance(code, int) else None)


def _of_gemini(response: dict[str, Any], shell: bool) -> Result:
    content, code = response.get("llmContent"), 1 if response.get("error") else None
    if not isinstance(content, str):
        return Result(output=content, exit_code=code)
    content = content.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if shell and content.startswith("Output: "):
        # The command ran to its end. Lines about it follow its output, with the status only if that is not 0.
        about = {}
        for name in _TRAILERS:
            before, _, last = content.rpartition("\n")
            if last.startswith(f"{name}: "):
                content, about[name] = before, last.partition(": ")[2]
        status = about.get("Exit Code", "1" if "Signal" in about else "0")
        content, code = content.removeprefix("Output: "), (int(status) if _STATUS.fullmatch(status) else 1) or code or 0
    return Result(output=content, exit_code=code)


def _exit_code(text: str) -> int | None:
    return int(found[1]) if (found := _LEADING_EXIT.match(text)) else None


def _lacks(field: str) -> Any:
    raise InvalidError(f"The event has no {field}.", "Upgrade Tiergate, and install the hook again.")
