"""Which messages a client may send. What a server could read otherwise than the gateway does is refused."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from starlette.datastructures import Headers

from tiergate.backends.mcp.server import CANCELLED, LISTEN, Message, is_response, member
from tiergate_classifiers.calls.names import fold_key

STATELESS = "2026-07-28"
WITH_SESSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

CALL, READ, LIST = "tools/call", "resources/read", "tools/list"

PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
HEADER_MISMATCH, NO_VERSION = -32020, -32022
# Outside the range that JSON-RPC and MCP keep for themselves. After BUSY nothing was done, so the client may try again.
REFUSED, BUSY = -31403, -31429

VERSION = "io.modelcontextprotocol/protocolVersion"

_REQUESTS = {
    *(CALL, READ, LIST, LISTEN, "initialize", "server/discover", "ping", "completion/complete", "logging/setLevel"),
    *("prompts/list", "prompts/get"),
    *("resources/list", "resources/templates/list", "resources/subscribe", "resources/unsubscribe"),
}
_NOTIFICATIONS = {CANCELLED, "notifications/initialized", "notifications/progress", "notifications/roots/list_changed"}
_READ_PARAMS = {
    fold_key(key): key for key in ("name", "arguments", "uri", "task", "inputResponses", "requestState", "_meta")
}
_NAMED_BY = {CALL: "name", "prompts/get": "name", READ: "uri"}

# How a cancellation or a reply begins. No call can pass for one: the parser refuses a key that is given twice, and
# `checked` a method beside a result or an error.
ENDS_A_CALL = re.compile(
    rb"""\s*\{\s*
    (?: "(?:jsonrpc|id|params)" \s*:\s* (?: TEXT | -?\d+ | null | \{ (?:TEXT|[^"{}])*+ \} ) \s*,\s* )*+
    (?: "result" | "error" | "method" \s*:\s* "notifications\\?/cancelled" )
    """.replace(b"TEXT", rb'"(?:[^"\\]|\\.)*+"'),
    re.VERBOSE,
)


class RefusedError(Exception):
    """Answered as a JSON-RPC error."""

    def __init__(self, code: int, text: str, status: int = 400, data: object = None) -> None:
        super().__init__(text)
        self.code, self.status, self.data = code, status, data


def request_id(value: object) -> str | int | None:
    found = member(value, "id")
    return found if type(found) in (str, int) and member(value, "method") else None


def is_stateless(message: Message, headers: Headers) -> bool:
    enveloped = member(message, "params", "_meta", VERSION) is not None
    return message.get("method") != "initialize" and (enveloped or headers.get("mcp-protocol-version") == STATELESS)


def checked(value: object, headers: Headers) -> Message:
    if not isinstance(value, dict):
        raise RefusedError(INVALID_REQUEST, "Send one JSON-RPC message at a time. Batches are not taken.")
    members = {"jsonrpc", "id", *(("result", "error") if is_response(value) else ("method", "params"))}
    if value.get("jsonrpc") != "2.0" or not value.keys() <= members:
        raise RefusedError(INVALID_REQUEST, "The message is not JSON-RPC 2.0, or has a member that JSON-RPC lacks.")
    if not is_response(value):
        _check_method(value, is_stateless(value, headers))
    _check_headers(value, headers)
    return value


def result(request: Message, content: dict[str, Any], *, stateless: bool) -> Message:
    return {
        "jsonrpc": "2.0",
        "id": request["id"],
        "result": content | ({"resultType": "complete"} if stateless else {}),
    }


def error(request: str | int | None, code: int, text: str, data: object = None) -> Message:
    details = {"code": code, "message": text} | ({"data": data} if data else {})
    return {"jsonrpc": "2.0", "id": request, "error": details}


def said(text: str, *, failed: bool) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def unknown_method(method: str, *, stateless: bool) -> RefusedError:
    # To a client with a session, 404 would say that the session has ended.
    return RefusedError(NO_METHOD, f"Tiergate does not take the method {method}.", 404 if stateless else 200)


def _check_method(message: Message, stateless: bool) -> None:
    method, params = message.get("method"), message.get("params", {})
    if not isinstance(method, str) or not isinstance(params, dict) or ("id" in message and request_id(message) is None):
        raise RefusedError(INVALID_REQUEST, "The method should be text, params an object, and id text or an integer.")
    if "id" not in message and method not in _NOTIFICATIONS:
        raise RefusedError(INVALID_REQUEST, f"Tiergate does not take {method} as a notification.")
    if "id" in message and method not in _REQUESTS:
        raise unknown_method(method, stateless=stateless)
    if method not in (CALL, READ):
        return
    for key in params:
        # Parsers written in C end a key at a NUL.
        if (meant := _READ_PARAMS.get(fold_key(key.partition("\0")[0]), key)) != key:
            raise RefusedError(INVALID_PARAMS, f"params has another spelling of {meant}.")
    if params.get("task") is not None:
        raise RefusedError(INVALID_PARAMS, "A call cannot run as a task, because its result would not be recorded.")
    name = params.get(_NAMED_BY[method])
    if not isinstance(name, str) or "\0" in name or not isinstance(params.get("arguments"), dict | None):
        raise RefusedError(INVALID_PARAMS, f"{_NAMED_BY[method]} should be text, and arguments an object.")


def _check_headers(message: Message, headers: Headers) -> None:
    """A router in front of the server may go by these, so they must say what the body says."""
    method = message.get("method")
    required = request_id(message) is not None and member(message, "params", "_meta", VERSION) is not None
    mirrored = {"mcp-method": method, "mcp-name": member(message, "params", _NAMED_BY.get(method or "", ""))}
    if required and method != "initialize":
        mirrored["mcp-protocol-version"] = member(message, "params", "_meta", VERSION)
    for name, value in mirrored.items():
        given = [_decoded(one) for one in headers.getlist(name)]
        if given != [value] and (given or (required and value is not None and method != "initialize")):
            raise RefusedError(HEADER_MISMATCH, f"The header {name} is missing, or differs from the body.")
    if params := [(name, _decoded(text)) for name, text in headers.items() if name.startswith("mcp-param-")]:
        values = set(_scalars(member(message, "params", "arguments")))
        for name, text in params:
            if text not in values:
                raise RefusedError(HEADER_MISMATCH, f"The header {name} is not among the arguments.")


def _decoded(text: str) -> str | None:
    if not (text.startswith("=?base64?") and text.endswith("?=")):
        return text
    with suppress(ValueError):
        return base64.b64decode(text[9:-2], validate=True).decode()
    return None


def _scalars(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for inner in value.values():
            yield from _scalars(inner)
    elif isinstance(value, str | int | float):
        yield str(value).lower() if isinstance(value, bool) else str(value)
        if isinstance(value, float) and value.is_integer():
            yield str(int(value))
