"""One message or item, as OpenAI's Chat Completions and Responses APIs and Anthropic's Messages API spell it."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from tiergate.core import strict_json
from tiergate.errors import TiergateError
from tiergate.services import harness_marks as marks

_DEPTH = 64
_HEAD = 400
_MOST_ELEMENTS = 32  # each costs a search from the end
_EXIT = re.compile(r"^(?:Exit code:? |Process exited with code )(-?\d{1,10})$", re.MULTILINE)
_CODEX_HEADS = ("Exit code: ", "Chunk ID: ", "Wall time: ")
_ABOUT_A_CALL = ("type", "id", "call_id", "status", "environment", "execution", "caller", "created_by")


class Listener(Protocol):
    """Is told what a message holds. A call's parts come as they were given, and may be anything."""

    problems: list[str]

    def say(self, text: str) -> None: ...

    def call(self, call_id: object, tool: object, arguments: object) -> None: ...

    def tool_of(self, call_id: object) -> str | None: ...

    def answer(self, call_id: object, output: object, exit_code: int | None = None) -> None: ...


def is_message(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    kind = value.get("type")
    return "role" in value or (isinstance(kind, str) and kind.endswith(("_call", "_call_output")))


def typed(text: str) -> str:
    """The part of a text in the user's role that a person typed. A coding agent speaks in that role too."""
    if text.lstrip().startswith(marks.PREAMBLES):
        text = text.rpartition(marks.AFTER_PREAMBLE)[2].strip()
    kept: list[str] = []
    at = 0
    while len(kept) < _MOST_ELEMENTS:
        found = marks.UNLISTED.match(text, at)
        if not (found and f"</{found['enclosing']}>" in text):
            found = marks.MARK.search(text, at)
        kept.append(text[at : found.start() if found else None])
        if found and found.lastgroup == "command":
            kept.append(_command(text, found.start()))
        if not found or found.lastgroup != "enclosing":
            break
        # The last one, since what is enclosed may hold a closing tag of its own.
        end = text.rfind(closing := f"</{found['enclosing']}>", found.end())
        at = len(text) if end < 0 else end + len(closing)
    own = text if kept == [text] else "\n".join(filter(None, map(str.strip, kept)))
    whole = own.strip()
    return "" if whole.startswith(marks.NOTES) or (marks.WHOLE.match(whole) and whole.endswith(">")) else own


def typed_blocks(texts: list[str]) -> list[str]:
    """`typed`, for each block of one message. Nothing in a command's body or an attached file shows what it is."""
    own: list[str] = []
    attached = False
    for text in texts:
        start = text.lstrip()
        # A command that the agent carries out itself has output in place of a body.
        attached = attached and not (start.startswith("<local-command-std") and own[-1].startswith("/"))
        own.append("" if attached else typed(text))
        attached = attached or start.startswith(("<command-", *marks.ATTACHING))
    return own


def _command(text: str, at: int) -> str:
    parts: dict[str, str] = {}
    while (part := marks.COMMAND_PART.match(text, at)) and part[1] not in parts:
        parts[part[1]], at = part[2].strip(), part.end()
    # A skill that the model or the agent loaded is named without the slash.
    return f"{parts['name']} {parts.get('args', '')}" if parts.get("name", "").startswith("/") else ""


def read(listener: Listener, item: Any, words: Callable[[list[str]], list[str]] = list) -> None:
    """`words` gives the parts of a user's texts that are the user's own."""
    match item:
        case {"role": "tool" | "function"}:
            listener.answer(item.get("tool_call_id") or item.get("name"), *_unwrapped(item.get("content")))
        case {"role": "user"}:
            blocks = _blocks(listener, item.get("content"))
            for block in blocks:
                if block.get("type") == "tool_result":
                    _tool_result(listener, block)
            listener.say("\n".join(filter(None, words(_texts(blocks)))))
        case {"role": "assistant"}:
            _reply(listener, item)
        case {"type": str(kind), "call_id": call_id} if kind.endswith("_output"):
            listener.answer(call_id, *_unwrapped(item.get("output")))
        case {"type": str(kind), "call_id": call_id} if kind.endswith("_call"):
            listener.call(call_id, *_item_call(kind, item))
        # Instructions, reasoning, and tools that the provider runs itself.
        case {"role": "system" | "developer"}:
            pass
        case {"type": str(kind)} if "role" not in item and kind not in ("function_call", "custom_tool_call"):
            pass
        case _:
            listener.problems.append("A message is left out: it has no known role, or is a call with no call_id.")


def _reply(listener: Listener, message: dict[str, Any]) -> None:
    for block in _blocks(listener, message.get("content")):
        if block.get("type") == "tool_use":
            listener.call(block.get("id"), block.get("name"), block.get("input"))
    calls = message.get("tool_calls") or []
    if isinstance(older := message.get("function_call"), dict):
        calls = [{"id": older.get("name"), "function": older}]
    for call in calls if isinstance(calls, list) else [calls]:
        match call:
            case {"function": {"name": name} as function}:
                listener.call(call.get("id"), name, _arguments(function.get("arguments")))
            case {"custom": {"name": name, "input": text}}:
                listener.call(call.get("id"), name, {"input": text})
            case _:
                listener.call(None, None, None)


def _item_call(kind: str, item: dict[str, Any]) -> tuple[object, object]:
    name, space = item.get("name"), item.get("namespace")
    if name and isinstance(space, str) and space.startswith("mcp__"):
        name = f"{space.removesuffix('__')}__{name}"
    elif (space, name) == ("collaboration", "send_message"):
        name = f"{space}.{name}"  # alone, it would be taken for a message to a person
    if kind == "custom_tool_call":
        return name, {"input": item.get("input")}
    if kind == "function_call":
        return name, _arguments(item.get("arguments"))
    rest = {key: value for key, value in item.items() if key not in _ABOUT_A_CALL and value is not None}
    if len(rest) == 1 and rest.keys() <= {"action", "operation", "arguments"}:
        return kind, _arguments(*rest.values())
    # What the call does stands on top, where a known tool's reader looks for it.
    inner = [one for one in (rest.get("action"), rest.get("operation")) if isinstance(one, dict)]
    return kind, rest | {key: value for one in inner for key, value in one.items()}


def _arguments(given: object) -> object:
    if isinstance(given, str) and given.strip():
        with suppress(TiergateError):
            return strict_json.parse(given.encode(), _DEPTH)
        return given
    return {} if given is None or isinstance(given, str) else given


def _tool_result(listener: Listener, block: dict[str, Any]) -> None:
    call_id, output = block.get("tool_use_id"), _plain(block.get("content"))
    # Claude Code's shell names only an exit code that is not 0.
    code = 1 if block.get("is_error") else 0 if listener.tool_of(call_id) == "Bash" else None
    if code and isinstance(output, str) and (named := _EXIT.match(output)):
        code, output = int(named[1]), output[named.end() + 1 :]
    listener.answer(call_id, output, code)


def _unwrapped(content: object) -> tuple[object, int | None]:
    """The output and its exit code, without the timings that would make each repeat look new."""
    output = _plain(content)
    if isinstance(output, str) and output.startswith(_CODEX_HEADS):
        head, found, _ = output[:_HEAD].partition("\nOutput:")
        if found:
            named = _EXIT.search(head)
            return output[len(head) + len(found) + 1 :], int(named[1]) if named else None
    match _arguments(output) if isinstance(output, str) and output.startswith('{"output"') else output:
        case {"output": str(text), "metadata": {"exit_code": int(code)}}:
            return text, code
        case [*_, {"stdout": str(), "outcome": dict(outcome)}] as parts:
            streams = (part.get(name) for part in parts if isinstance(part, dict) for name in ("stdout", "stderr"))
            last = outcome.get("exit_code")
            return "\n".join(map(str, filter(None, streams))), last if isinstance(last, int) else None
    return output, None


def _plain(content: object) -> object:
    """A list of text blocks as its text. Anything else stays, since two images are not the same result."""
    if isinstance(content, list) and all(isinstance(block, dict) for block in content):
        texts = _texts(content)
        return "\n".join(texts) if len(texts) == len(content) else content
    return "" if content is None else content


def _blocks(listener: Listener, content: object) -> list[dict[str, Any]]:
    given = content if isinstance(content, list) else [] if content is None else [content]
    blocks = [{"text": block} if isinstance(block, str) else block for block in given]
    if not all(isinstance(block, dict) for block in blocks):
        listener.problems.append("Part of a message is left out: its content should be text, or a list of blocks.")
    return [block for block in blocks if isinstance(block, dict)]


def _texts(blocks: list[dict[str, Any]]) -> list[str]:
    return [block["text"] for block in blocks if isinstance(block.get("text"), str)]
