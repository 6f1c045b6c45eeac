"""Back-pressure. A request that finds its lane full is refused at once, which bounds every queue behind it."""

import re
import resource
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tiergate import metrics
from tiergate.api import problems
from tiergate.errors import BusyError, TurnedAwayError
from tiergate.fronts.mcp import messages
from tiergate.services import rates
from tiergate.services.gateway import Gateway
from tiergate.services.load import LaneName, load_of

PROBES = ("/healthz", "/readyz", "/metrics")

# The server buffers this much for any connection, so only the number of such bodies is bounded.
_SMALL = 64 * 2**10
_CHUNKED = -1
_START = 2**10  # of a body, by which a result is told from a call
_POSTS = re.compile(
    r"(?P<results>/v1/runs/[^/]+/steps/[^/]+/result)"
    r"|(?P<calls>/v1/runs(?:/[^/]+/(?:steps|messages))?|/v1/hooks/.*)"
    r"|(?P<urgent>/v1/halts|/console/kill-switch/start|/(?:v1|console)/[a-z]+/[^/]+/(?:stop|votes?|revoke))"
)
# As `tiergate-hook` begins it. The parser refuses a key that is given twice, so no call can pass for a result.
_HOOKS_RESULT = re.compile(rb'\{"moment": "result"')
_BUSY = {
    "requests": ("The gateway has too many requests in hand", "Try again shortly. The setting is limits.in_flight."),
    "bytes": ("The gateway has too many bodies in hand", "Try again shortly. The setting is limits.in_flight_bytes."),
    "closing": ("The gateway is shutting down", "Try again shortly."),
}


class Admission:
    def __init__(self, gateway: Gateway, app: ASGIApp) -> None:
        self._gateway, self._app, self._limits = gateway, app, gateway.config.limits
        self._lanes, self._has_rates = load_of(gateway).lanes, rates.are_set(gateway.config)
        self._largest = max(self._limits.body, self._limits.model_body)
        _allow_files(8 * self._limits.in_flight)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        name, size = _lane(scope), _declared(scope)
        if size > self._largest:
            size = 0  # it is refused unread, with a 413 that says why
        elif name == "calls" and size and (result := self._start_of_a_result(scope)):
            start, receive = await _peek(receive)
            name = "results" if result.match(start) else name
        if self._has_rates:
            rates.UNPAID.set(name)
        if name == "urgent":
            if 0 <= size <= _SMALL:
                # A bound on these could be used up, and then nobody could stop whoever did it.
                return await self._app(scope, receive, send)
            name = "other"
        lane, held = self._lanes[name], size if size > _SMALL else 0
        if reason := self._why_not(name, held):
            return await problems.turned_away(self._gateway, scope, _busy(name, reason))(scope, receive, send)
        lane.requests += 1
        lane.bytes += held
        meter = _Meter(self, name, receive) if size == _CHUNKED else None
        try:
            await self._app(scope, meter or receive, send)
        finally:
            lane.requests -= 1
            lane.bytes -= meter.held if meter else held

    def take(self, name: LaneName, held: int, more: int) -> None:
        if not self._has_room(name, held, more):
            raise _busy(name, "bytes")
        self._lanes[name].bytes += more

    def _start_of_a_result(self, scope: Scope) -> re.Pattern[bytes] | None:
        """Hooks and MCP clients send calls, and what ends them, to one route."""
        path = scope["path"]
        if scope["method"] == "POST" and (path == "/mcp" or path.removeprefix("/proxy/") in self._gateway.mcp):
            return messages.ENDS_A_CALL
        return _HOOKS_RESULT if path.startswith("/v1/hooks/") else None

    def _why_not(self, name: LaneName, size: int) -> str | None:
        if name == "calls" and self._gateway.closes_at is not None:
            return "closing"
        if self._lanes[name].requests >= self._limits.in_flight:
            return "requests"
        return "bytes" if size and not self._has_room(name, 0, size) else None

    def _has_room(self, name: LaneName, held: int, more: int) -> bool:
        """A body that is alone always fits, or it would be told to try again for ever."""
        taken = self._lanes[name].bytes
        return taken == held or taken + more <= self._limits.in_flight_bytes


class _Meter:
    """Counts a body of undeclared length as it arrives."""

    def __init__(self, admission: Admission, lane: LaneName, receive: Receive) -> None:
        self._admission, self._lane, self._receive = admission, lane, receive
        self.held = self._seen = 0

    async def __call__(self) -> Message:
        message = await self._receive()
        self._seen += len(message.get("body", b""))
        if self._seen > max(self.held, _SMALL):
            self._admission.take(self._lane, self.held, self._seen - self.held)
            self.held = self._seen
        return message


def _lane(scope: Scope) -> LaneName:
    path = scope["path"]
    if scope["method"] == "POST" and (found := _POSTS.fullmatch(path)):
        return found.lastgroup  # type: ignore[return-value]
    if path == "/mcp" or path.startswith("/proxy/"):
        return "calls"
    return "urgent" if path in PROBES else "other"


def _declared(scope: Scope) -> int:
    """The server has refused a length that is no number, and a request with both headers."""
    for name, value in scope["headers"]:
        if name == b"content-length":
            return int(value)
        if name == b"transfer-encoding":
            return _CHUNKED
    return 0


async def _peek(receive: Receive) -> tuple[bytes, Receive]:
    """The start of the body, and a way to receive all of it still."""
    message = await receive()
    body = message.get("body", b"")
    while message.get("more_body") and len(body) < _START:
        message = await receive()
        body += message.get("body", b"")
    unread = [{**message, "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return body[:_START], again


def _busy(lane: LaneName, reason: str) -> TurnedAwayError:
    metrics.TURNED_AWAY.labels(lane, reason).inc()
    cause, remedy = _BUSY[reason]
    return TurnedAwayError(BusyError(f"{cause}, so nothing was done.", remedy))


def _allow_files(wanted: int) -> None:
    """With the usual 1024, sockets would run out before a lane was full, and then no vote could connect."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
