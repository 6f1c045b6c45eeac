"""Routes under /v1/runs."""

from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response

from tiergate.api.exchange import After, Exchange, Limit, reply
from tiergate.api.openapi import described
from tiergate.core.action import Call, Result
from tiergate.core.brief import Brief
from tiergate.core.events import RunState
from tiergate.services import entry, lifecycle, results, runs, steps
from tiergate.services.entry import Message
from tiergate.services.lifecycle import Completion, Resume, Stop
from tiergate.services.views import Decision, Listing, RunView, StateView
from tiergate.store.queries import Page

Wait = Annotated[float, Query(ge=0, allow_inf_nan=False, description="Seconds to wait for a vote on a hold.")]


def install(app: FastAPI, exchange: Exchange) -> None:
    gateway = exchange.gateway

    @app.post("/v1/runs/{run}/steps", **described(Decision, Call, forwards=True))
    async def take_step(request: Request, run: str, wait: Wait = 0) -> Response:
        return await exchange.decide(
            request,
            "step",
            Call,
            lambda caller, call: steps.submit(gateway, caller, run, call, wait, request.is_disconnected),
        )

    @app.post("/v1/runs/{run}/steps/{step}/result", **described(StateView, Result))
    async def report_result(request: Request, run: str, step: str) -> Response:
        return await exchange.post(
            request, Result, StateView, lambda caller, result: results.report(gateway, caller, run, step, result)
        )

    @app.post("/v1/runs", **described(Decision, Brief))
    async def open_run(request: Request) -> Response:
        return await exchange.decide(
            request, "entry", Brief, lambda caller, brief: entry.open_run(gateway, caller, brief)
        )

    @app.post("/v1/runs/{run}/messages", **described(Decision, Message))
    async def add_message(request: Request, run: str) -> Response:
        return await exchange.decide(
            request, "message", Message, lambda caller, message: entry.add_message(gateway, caller, run, message)
        )

    @app.post("/v1/runs/{run}/stop", **described(RunView, Stop))
    async def stop_run(request: Request, run: str) -> Response:
        return await exchange.post(
            request, Stop, RunView, lambda caller, stop: lifecycle.stop(gateway, caller, run, stop)
        )

    @app.post("/v1/runs/{run}/resume", **described(RunView, Resume))
    async def resume_run(request: Request, run: str) -> Response:
        return await exchange.post(
            request, Resume, RunView, lambda caller, resume: lifecycle.resume(gateway, caller, run, resume)
        )

    @app.post("/v1/runs/{run}/complete", **described(RunView, Completion))
    async def complete_run(request: Request, run: str) -> Response:
        return await exchange.post(
            request, Completion, RunView, lambda caller, claim: lifecycle.complete(gateway, caller, run, claim)
        )

    @app.get("/v1/runs", **described(Listing[RunView]))
    async def list_runs(
        request: Request, state: RunState | None = None, limit: Limit = 100, after: After = None
    ) -> Response:
        return reply(await runs.list_runs(gateway, await exchange.caller(request), Page(limit, after), state))

    @app.get("/v1/runs/{run}", **described(RunView))
    async def get_run(request: Request, run: str) -> Response:
        return reply(await runs.get_run(gateway, await exchange.caller(request), run))

    @app.get("/v1/runs/{run}/workers", **described(Listing[RunView]))
    async def list_workers(request: Request, run: str) -> Response:
        return reply(await runs.list_workers(gateway, await exchange.caller(request), run))

    @app.get("/v1/runs/{run}/records", **described(Listing[dict[str, Any]]))
    async def list_records(request: Request, run: str, limit: Limit = 100, after: After = None) -> Response:
        return reply(await runs.list_records(gateway, await exchange.caller(request), run, Page(limit, after)))
