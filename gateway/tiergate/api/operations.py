"""Routes that need no key: health, readiness and metrics."""

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tiergate.services import upkeep
from tiergate.services.gateway import Gateway


def install(app: FastAPI, gateway: Gateway) -> None:
    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "alive"}

    @app.get("/readyz", responses={503: {"description": "Not ready; `faults` says why"}})
    async def readiness() -> JSONResponse:
        faults = gateway.ledger.redactor.value(await upkeep.faults(gateway))
        answer = {"ready": not faults, "faults": faults, "mode": gateway.config.mode, **gateway.judge.digests._asdict()}
        return JSONResponse(answer, 503 if faults else 200)

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        await upkeep.count_cases(gateway)
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
