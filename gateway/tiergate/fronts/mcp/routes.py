"""Who may speak MCP here, and errors in its own form."""

import logging
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from tiergate import errors
from tiergate.backends.mcp.server import Head
from tiergate.core import strict_json
from tiergate.fronts.mcp import messages, own_tools
from tiergate.fronts.mcp.messages import RefusedError
from tiergate.fronts.mcp.outlet import Outlet
from tiergate.fronts.mcp.relay import Relay
from tiergate.fronts.mcp.visit import Visit, admit
from tiergate.fronts.requests import bearer, read_body
from tiergate.services.gateway import Gateway

_VERBS = ["GET", "POST", "DELETE"]
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TEXT_LENGTH = 2000
_ERRORS: dict[type[Exception], tuple[int, int]] = {
    errors.MalformedError: (messages.PARSE_ERROR, 400),
    errors.InvalidError: (messages.INVALID_REQUEST, 400),
    errors.TooLargeError: (messages.INVALID_REQUEST, 413),
    errors.UnauthenticatedError: (messages.REFUSED, 401),
    errors.ForbiddenError: (messages.REFUSED, 403),
    errors.NotFoundError: (messages.INVALID_REQUEST, 404),
    errors.ConflictError: (messages.REFUSED, 409),
    errors.BusyError: (messages.BUSY, 503),
}

logger = logging.getLogger(__name__)


class Front:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        gateway, request, outlet, value = self._gateway, Request(scope, receive), Outlet(send), None
        try:
            self._check_origin(request)
            caller, backend = await admit(gateway, bearer(request)), request.path_params.get("backend")
            if backend is not None and backend not in gateway.mcp:
                raise errors.NotFoundError("No MCP backend is at this path.", "Each is at /proxy/NAME.")
            if request.method not in _VERBS or (backend is None and request.method != "POST"):
                raise RefusedError(messages.INVALID_REQUEST, "Send messages with POST.", 405)
            message = None
            if request.method == "POST":
                limits = gateway.config.limits
                value = strict_json.parse(await read_body(request, limits.body), limits.depth)
                message = messages.checked(value, request.headers)
            visit = Visit(gateway, request, caller, message, outlet)
            await (own_tools.answer(visit) if backend is None else Relay(visit, backend).answer())
        except ClientDisconnect:
            return
        except (RefusedError, errors.TiergateError) as error:
            refusal = _as_refusal(error)
            text = gateway.ledger.redactor.text(str(refusal))[:_TEXT_LENGTH]
            headers = {401: [("www-authenticate", "Bearer")], 405: [("allow", "POST")]}.get(refusal.status, [])
            reply = messages.error(messages.request_id(value), refusal.code, text, refusal.data)
            await outlet.finish(reply, Head(refusal.status, headers))

    def _check_origin(self, request: Request) -> None:
        """A page from another site must not reach the gateway through its visitor's browser."""
        if (origin := request.headers.get("origin")) is None:
            return
        try:
            host = urlsplit(origin).hostname
        except ValueError:
            host = None
        if host not in (*_LOOPBACK, urlsplit(self._gateway.url).hostname):
            raise errors.ForbiddenError("Pages of this origin may not use the gateway.")


def _as_refusal(error: RefusedError | errors.TiergateError) -> RefusedError:
    if isinstance(error, RefusedError):
        return error
    code, status = _ERRORS.get(type(error), (messages.INTERNAL_ERROR, 503))
    if isinstance(error, errors.UnavailableError):
        logger.error("%s", error)
        return RefusedError(code, f"{error.rule}: {error.public}", status)
    return RefusedError(code, str(error), status)
