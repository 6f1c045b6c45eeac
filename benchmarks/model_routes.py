"""Each model API as `models.py` needs it: a request, a finished turn of history, and a streamed reply."""

import json
from collections.abc import Callable
from typing import NamedTuple

from recordings import Row

PROSE = "Next, I will look at this part."
SYSTEM = "You are a careful programmer. Use the tools to finish the task, and run the tests before you stop. " * 40

_TOOL = {"name": "bash", "description": "Run a command"}
_SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
_GPT, _CLAUDE = "gpt-4.1", "claude-sonnet-4-5"
_TOKENS = {"input_tokens": 100, "output_tokens": 20}


class Turn(NamedTuple):
    id: str
    arguments: Row
    output: str

    @property
    def text(self) -> str:
        return json.dumps(self.arguments)


class Stream(NamedTuple):
    first: list[Row]  # up to and with the first token
    rest: list[Row | str]


class Route(NamedTuple):
    name: str
    kind: str
    path: str
    request: Callable[[list[Row]], Row]
    history: Callable[[Turn], list[Row]]
    reply: Callable[[Turn], Stream]


def _chat_request(history: list[Row]) -> Row:
    tools = [{"type": "function", "function": _TOOL | {"parameters": _SCHEMA}}]
    return {"model": _GPT, "tools": tools, "messages": [{"role": "system", "content": SYSTEM}, *history]}


def _chat_call(turn: Turn) -> Row:
    return {"id": turn.id, "type": "function", "function": {"name": "bash", "arguments": turn.text}}


def _chat_history(turn: Turn) -> list[Row]:
    return [
        {"role": "assistant", "content": PROSE, "tool_calls": [_chat_call(turn)]},
        {"role": "tool", "tool_call_id": turn.id, "content": turn.output},
    ]


def _chat_reply(turn: Turn) -> Stream:
    head = {"id": f"chatcmpl-{turn.id}", "object": "chat.completion.chunk", "created": 1, "model": _GPT}

    def chunk(finish: str | None = None, **delta: object) -> Row:
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    usage = head | {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}}
    return Stream(
        [chunk(role="assistant", content=""), chunk(content=PROSE)],
        [chunk(tool_calls=[{"index": 0, **_chat_call(turn)}]), chunk("tool_calls"), usage, "[DONE]"],
    )


def _responses_request(history: list[Row]) -> Row:
    tools = [{"type": "function", **_TOOL, "parameters": _SCHEMA}]
    return {"model": _GPT, "instructions": SYSTEM, "tools": tools, "store": False, "input": history}


def _responses_history(turn: Turn) -> list[Row]:
    said = [{"type": "output_text", "text": PROSE, "annotations": []}]
    return [
        {"type": "message", "id": f"msg_{turn.id}", "role": "assistant", "content": said},
        {"type": "function_call", "id": f"fc_{turn.id}", "call_id": turn.id, "name": "bash", "arguments": turn.text},
        {"type": "function_call_output", "call_id": turn.id, "output": turn.output},
    ]


def _responses_reply(turn: Turn) -> Stream:
    said, call, _ = _responses_history(turn)
    head = {"id": f"resp_{turn.id}", "object": "response", "created_at": 1, "model": _GPT}
    text, part = {"item_id": said["id"], "output_index": 0, "content_index": 0}, said["content"][0]
    arguments = {"item_id": call["id"], "output_index": 1}
    events: list[tuple[str, Row]] = [
        ("created", {"response": head | {"status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": said | {"content": []}}),
        ("content_part.added", text | {"part": part | {"text": ""}}),
        ("output_text.delta", text | {"delta": PROSE}),
        ("output_text.done", text | {"text": PROSE}),
        ("content_part.done", text | {"part": part}),
        ("output_item.done", {"output_index": 0, "item": said}),
        ("output_item.added", {"output_index": 1, "item": call | {"arguments": ""}}),
        ("function_call_arguments.delta", arguments | {"delta": turn.text}),
        ("function_call_arguments.done", arguments | {"arguments": turn.text}),
        ("output_item.done", {"output_index": 1, "item": call}),
        ("completed", {"response": head | {"status": "completed", "output": [said, call], "usage": _TOKENS}}),
    ]
    rows = [{"type": f"response.{name}", "sequence_number": n, **fields} for n, (name, fields) in enumerate(events)]
    return Stream(rows[:4], [*rows[4:]])


def _messages_request(history: list[Row]) -> Row:
    tools = [_TOOL | {"input_schema": _SCHEMA}]
    return {"model": _CLAUDE, "max_tokens": 4096, "system": SYSTEM, "tools": tools, "messages": history}


def _messages_call(turn: Turn) -> Row:
    return {"type": "tool_use", "id": turn.id, "name": "bash", "input": turn.arguments}


def _messages_history(turn: Turn) -> list[Row]:
    return [
        {"role": "assistant", "content": [{"type": "text", "text": PROSE}, _messages_call(turn)]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": turn.id, "content": turn.output}]},
    ]


def _messages_reply(turn: Turn) -> Stream:
    head = {"id": f"msg_{turn.id}", "type": "message", "role": "assistant", "model": _CLAUDE}
    arguments = {"type": "input_json_delta", "partial_json": turn.text}
    return Stream(
        [
            {"type": "message_start", "message": head | {"content": [], "usage": _TOKENS | {"output_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": PROSE}},
        ],
        [
            {"type": "content_block_stop", "index": 0},
            {"type": "content_block_start", "index": 1, "content_block": _messages_call(turn) | {"input": {}}},
            {"type": "content_block_delta", "index": 1, "delta": arguments},
            {"type": "content_block_stop", "index": 1},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": _TOKENS},
            {"type": "message_stop"},
        ],
    )


ROUTES = (
    Route("Chat completions", "openai", "/v1/chat/completions", _chat_request, _chat_history, _chat_reply),
    Route("Responses", "openai", "/v1/responses", _responses_request, _responses_history, _responses_reply),
    Route("Messages", "anthropic", "/v1/messages", _messages_request, _messages_history, _messages_reply),
)
