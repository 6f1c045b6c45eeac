"""The user's answers to an agent's questions, which come back as the result of its question tool."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from msgspec.json import encode

from tiergate.core import strict_json
from tiergate.errors import TiergateError

Pairs = Iterator[tuple[str, str]]

_DEPTH = 16
_HEAD = re.compile(r'(?:User has answered your questions|Your questions have been answered|The user answered): "')
_TAILS = (". You can now continue with", ". Read the answers carefully")
_BETWEEN = '"="'
_NOTES = re.compile(r'" (?:user )?notes: ')
_PREVIEW = '" selected preview:'
_NO_ANSWER = ("", "Unanswered", "[No preference]", "(notes only)")


def answers(tool: str, arguments: dict[str, Any], output: object) -> list[tuple[str, str]]:
    """Each question with its answer. The model writes `arguments`, so they only ever supply a question.

    Names are matched exactly: an MCP server's tool of the same name has a prefix, and its output is anyone's.
    """
    if not (read := _READERS.get(tool)):
        return []
    return [(question, answer) for question, answer in read(arguments, output) if answer.strip() not in _NO_ANSWER]


def _by_question(arguments: dict[str, Any], output: object) -> Pairs:
    """Claude Code and OpenCode."""
    if "answers" in arguments:
        return  # the model has filled them in, and the tool may only have echoed them
    result = _object(output)
    if not result:
        yield from _in_prose(arguments, output)
    elif "afkTimeoutMs" not in result:
        annotations = _object(result.get("annotations"))
        for question, answer in _object(result.get("answers")).items():
            about = _object(annotations.get(question))
            if "unanswered" not in about:
                yield question, _joined([answer, about.get("notes")])
        yield "", _joined([result.get("response")])


def _in_prose(arguments: dict[str, Any], output: object) -> Pairs:
    """`"Question"="Answer", "Question"="Answer" user notes: Notes. You can now continue…`, with nothing escaped."""
    if not isinstance(output, str) or not (head := _HEAD.match(output)):
        return
    # The model's own text would read as an answer.
    if encode(_BETWEEN)[1:-1] in encode(arguments):
        return
    end = max(map(output.rfind, _TAILS))
    question, *parts = output[head.end() : end if end > 0 else None].split(_BETWEEN)
    for number, part in enumerate(parts, 1):
        answer, _, following = part.partition(', "') if number < len(parts) else (part, "", "")
        yield question, _joined([one.removesuffix('"') for one in _NOTES.split(answer.partition(_PREVIEW)[0], 1)])
        question = following


def _by_id(arguments: dict[str, Any], output: object) -> Pairs:
    """Codex."""
    asked = {str(one.get("id")): str(one.get("question", "")) for one in _questions(arguments)}
    for name, answer in _object(_object(output).get("answers")).items():
        if isinstance(given := _object(answer).get("answers"), list):
            yield asked.get(name, ""), _joined([str(one).removeprefix("user_note: ") for one in given])


def _by_position(arguments: dict[str, Any], output: object) -> Pairs:
    """Gemini CLI."""
    given = _object(_object(output).get("answers"))
    for number, one in enumerate(_questions(arguments)):
        yield str(one.get("question", "")), _joined([given.get(str(number))])


def _questions(arguments: dict[str, Any]) -> list[dict[str, Any]]:
    listed = arguments.get("questions")
    return [_object(one) for one in listed] if isinstance(listed, list) else []


def _object(value: object) -> dict[str, Any]:
    if isinstance(value, str) and value.startswith("{"):
        with suppress(TiergateError):
            value = strict_json.parse(value.encode(), _DEPTH)
    return value if isinstance(value, dict) else {}


def _joined(parts: list[Any]) -> str:
    return "\n".join(dict.fromkeys(part for part in parts if isinstance(part, str) and part not in _NO_ANSWER))


_READERS: dict[str, Callable[[dict[str, Any], object], Pairs]] = {
    "AskUserQuestion": _by_question,
    "question": _by_question,
    "request_user_input": _by_id,
    "ask_user": _by_position,
}
