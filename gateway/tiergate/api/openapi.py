"""The OpenAPI document. Routes parse their own bodies, because FastAPI's parser accepts duplicate keys and NaN."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from tiergate.api.problems import MEDIA_TYPE, Problem
from tiergate.services.views import Decision

_REF = "#/components/schemas/{model}"
_MODELS: set[type[BaseModel]] = {Problem}
_DECISIONS = {202: "Held", 403: "Denied or stopped", 503: "Denied because a part of the gateway failed"}


def described(answer: Any, body: type[BaseModel] | None = None, *, forwards: bool = False) -> dict[str, Any]:
    """The arguments that document a route which needs a key."""
    problem = {"description": "An error", "content": _content(MEDIA_TYPE, Problem)}
    responses: dict[int | str, Any] = {200: {"model": answer}, "default": problem}
    if answer is Decision:
        statuses = _DECISIONS | ({502: "Forwarded, with the outcome failed or unknown"} if forwards else {})
        responses |= {status: {"model": Decision, "description": text} for status, text in statuses.items()}
        responses[403]["content"] = problem["content"]
    extra: dict[str, Any] = {"security": [{"bearer": []}]}
    if body:
        _MODELS.add(body)
        extra["requestBody"] = {"required": True, "content": _content("application/json", body)}
        extra["parameters"] = [{"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}]
    return {"responses": responses, "openapi_extra": extra}


def document(app: FastAPI) -> dict[str, Any]:
    whole = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    schemas = whole["components"]["schemas"]
    for model in _MODELS:
        schema = model.model_json_schema(ref_template=_REF)
        schemas |= schema.pop("$defs", {}) | {model.__name__: schema}
    whole["components"] = {
        "schemas": dict(sorted(schemas.items())),
        "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer", "description": "A key or a run token"}},
    }
    return whole


def _content(media_type: str, model: type[BaseModel]) -> dict[str, Any]:
    return {media_type: {"schema": {"$ref": _REF.format(model=model.__name__)}}}
