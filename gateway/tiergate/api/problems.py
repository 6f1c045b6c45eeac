"""Errors as RFC 9457 problem details."""

import logging
from functools import partial
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from tiergate import errors, metrics
from tiergate.config.backends import MODEL_KINDS
from tiergate.fronts.mcp import messages
from tiergate.fronts.models.errors import shaped
from tiergate.services.gateway import Gateway
from tiergate_classifiers.secrets import Redactor

MEDIA_TYPE = "application/problem+json"
EXPECTED = (errors.TurnedAwayError, errors.TiergateError, RequestValidationError, HTTPException, ClientDisconnect)

_DETAIL_LENGTH = 2000

logger = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str


def turned_away(gateway: Gateway, scope: Scope, refusal: errors.TurnedAwayError) -> Response:
    """In the form that the client of this path can read."""
    error, redactor, headers = refusal.error, gateway.ledger.redactor, {"Retry-After": str(refusal.seconds)}
    if gateway.closes_at is not None:
        headers["Connection"] = "close"  # so that the next try can reach another replica
    path, status = scope["path"], errors.http_status(error)
    if path != "/mcp" and not path.startswith("/proxy/"):
        return _problem(redactor, status, error.code, str(error), headers)
    name, _, rest = path.removeprefix("/proxy/").partition("/")
    backend = gateway.config.backends.get(name)
    if path != "/mcp" and (backend.kind in MODEL_KINDS if backend else rest):
        _, body = shaped(error, backend is not None and backend.kind == "anthropic", redactor.text)
    else:
        # The body is unread, so the request's id is unknown.
        body = messages.error(None, messages.BUSY, redactor.text(str(error)), None)
    return JSONResponse(body, status, headers)


def _problem(
    redactor: Redactor, status: int, code: str, detail: str, headers: dict[str, str] | None = None
) -> Response:
    # A detail can name a key of the body, and a key can be a secret.
    body = Problem(
        type=f"urn:tiergate:{code}",
        title=HTTPStatus(status).phrase,
        status=status,
        detail=redactor.text(detail)[:_DETAIL_LENGTH],
    )
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def answer(gateway: Gateway, scope: Scope, error: Exception) -> Response:
    problem = partial(_problem, gateway.ledger.redactor)
    match error:
        case errors.TurnedAwayError():
            return turned_away(gateway, scope, error)
        case errors.UnavailableError():
            logger.error("%s", error)
            return problem(errors.http_status(error), error.code, error.public)
        case errors.TiergateError():
            status = errors.http_status(error)
            return problem(status, error.code, str(error), {"WWW-Authenticate": "Bearer"} if status == 401 else None)
        case RequestValidationError():
            causes = "; ".join(f"{found['loc'][-1]}: {found['msg']}" for found in error.errors())
            return problem(422, errors.InvalidError.code, f"The query is not valid. {causes}.")
        case HTTPException():
            detail = "No route takes this method and path. /openapi.json lists them."
            return problem(error.status_code, "no-route", detail, dict(error.headers or {}))
        case ClientDisconnect():
            return problem(400, errors.MalformedError.code, "The body was cut short.")
    metrics.INTERNAL_ERRORS.inc()
    return problem(500, "internal", "The gateway failed, and its log says why. Do not go ahead.")


def install(app: FastAPI, gateway: Gateway) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return answer(gateway, request.scope, error)

    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, handle)
