"""Routes that need no key: health, readiness and metrics."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from tiergate.services import upkeep, vitals
from tiergate.services.gateway import Gateway

T = TypeVar("T")


def install(app: FastAPI, gateway: Gateway) -> None:
    find_faults, scrape = _shared(partial(upkeep.faults, gateway)), _shared(partial(vitals.scrape, gateway))

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "alive"}

    @app.get("/readyz", responses={503: {"description": "Not ready; `faults` says why"}})
    async def readiness() -> JSONResponse:
        faults = await find_faults() if gateway.closes_at is None else {"shutdown": "The gateway is shutting down."}
        health = gateway.ledger.redactor.value({"faults": faults, "warnings": upkeep.warnings(gateway)})
        answer = {"ready": not faults, **health, "mode": gateway.config.mode, **gateway.judge.digests._asdict()}
        return JSONResponse(answer, 503 if faults else 200)

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        return Response(await scrape(), media_type=CONTENT_TYPE_LATEST)


def _shared(work: Callable[[], Coroutine[Any, Any, T]]) -> Callable[[], Awaitable[T]]:
    """Anyone may ask and nobody is refused, so those who ask together get one answer, and no queue forms."""
    task: asyncio.Task[T] | None = None

    def join() -> Awaitable[T]:
        nonlocal task
        if task is None or task.done():
            task = asyncio.create_task(work())
        return asyncio.shield(task)

    return join
