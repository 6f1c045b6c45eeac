"""Errors in each provider's own shape, which its clients know not to retry."""

import logging
from collections.abc import Callable

from tiergate import errors
from tiergate.backends.webhook import NoReplyError
from tiergate.core.decision import is_failure
from tiergate.fronts.models.visit import RefusedError
from tiergate.fronts.models.wire import Json
from tiergate.services.model_calls import no_reply
from tiergate.services.views import Decision

Failure = RefusedError | NoReplyError | errors.TiergateError

_TEXT_LENGTH = 4000
_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
}

logger = logging.getLogger(__name__)


def shaped(error: Failure, anthropic: bool, redact: Callable[[str], str]) -> tuple[int, Json]:
    more: Json = {}
    if isinstance(error, RefusedError):
        decision = error.decision
        status, code, said = 503 if is_failure(decision.rules) else 403, next(iter(decision.rules), ""), _told(decision)
        more["tiergate"] = decision.model_dump(include={"id", "verdict", "rules", "state", "approval", "url"})
    elif isinstance(error, NoReplyError):
        status, code, said = 504 if error.silent else 502, "provider", f"Tiergate: {no_reply(error)}"
    elif isinstance(error, errors.UnavailableError):
        logger.error("%s", error)
        status, code, said = 503, error.rule, f"Tiergate: {error.rule}: {error.public}"
    else:
        status, code, said = errors.http_status(error), error.code, f"Tiergate: {error}"
        status = 400 if status == 422 else status
    body = {"type": _TYPES.get(status, "api_error"), "message": redact(said)[:_TEXT_LENGTH], "code": code, **more}
    return status, {"type": "error", "error": body} if anthropic else {"error": body | {"param": None}}


def _told(decision: Decision) -> str:
    lead = {"hold": "is holding this request", "deny": "denied this request", "stop": "has stopped the run"}
    link = [f"A person can approve it at {decision.url} . Then send it again."] if decision.url else []
    return " ".join([f"Tiergate {lead[decision.verdict]}.", decision.reason, *link])
