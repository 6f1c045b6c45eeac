"""Routes under /v1/approvals."""

from fastapi import FastAPI, Request, Response

from tiergate.api.exchange import After, Exchange, Limit, reply
from tiergate.api.openapi import described
from tiergate.core.approval import ApprovalState, Ballot
from tiergate.services import approvals
from tiergate.services.views import ApprovalView, Listing
from tiergate.store.queries import Page


def install(app: FastAPI, exchange: Exchange) -> None:
    gateway = exchange.gateway

    @app.get("/v1/approvals", **described(Listing[ApprovalView]))
    async def list_approvals(
        request: Request, state: ApprovalState | None = None, limit: Limit = 100, after: After = None
    ) -> Response:
        return reply(await approvals.list_approvals(gateway, await exchange.caller(request), Page(limit, after), state))

    @app.get("/v1/approvals/{approval}", **described(ApprovalView))
    async def get_approval(request: Request, approval: str) -> Response:
        return reply(await approvals.get_approval(gateway, await exchange.caller(request), approval))

    @app.post("/v1/approvals/{approval}/votes", **described(ApprovalView, Ballot))
    async def vote(request: Request, approval: str) -> Response:
        return await exchange.post(
            request, Ballot, ApprovalView, lambda caller, ballot: approvals.vote(gateway, caller, approval, ballot)
        )
