"""Routes under /v1/grants and /v1/cases."""

from typing import Annotated

from fastapi import FastAPI, Query, Request, Response

from tiergate.api.exchange import After, Exchange, Limit, reply
from tiergate.api.openapi import described
from tiergate.core.case import CaseState
from tiergate.core.grant import Application, GrantState
from tiergate.services import cases, grants
from tiergate.services.cases import Appeal, Review
from tiergate.services.grants import Revocation
from tiergate.services.views import CaseView, GrantView, Listing
from tiergate.store.queries import Page

CaseStates = Annotated[list[CaseState] | None, Query(description="May be given more than once.")]


def install(app: FastAPI, exchange: Exchange) -> None:
    gateway = exchange.gateway

    @app.post("/v1/grants", **described(GrantView, Application))
    async def apply_for_grant(request: Request) -> Response:
        return await exchange.post(
            request, Application, GrantView, lambda caller, body: grants.apply(gateway, caller, body)
        )

    @app.get("/v1/grants", **described(Listing[GrantView]))
    async def list_grants(
        request: Request, state: GrantState | None = None, limit: Limit = 100, after: After = None
    ) -> Response:
        return reply(await grants.list_grants(gateway, await exchange.caller(request), Page(limit, after), state))

    @app.get("/v1/grants/{grant}", **described(GrantView))
    async def get_grant(request: Request, grant: str) -> Response:
        return reply(await grants.get_grant(gateway, await exchange.caller(request), grant))

    @app.post("/v1/grants/{grant}/revoke", **described(GrantView, Revocation))
    async def revoke_grant(request: Request, grant: str) -> Response:
        return await exchange.post(
            request, Revocation, GrantView, lambda caller, body: grants.revoke(gateway, caller, grant, body)
        )

    @app.get("/v1/cases", **described(Listing[CaseView]))
    async def list_cases(
        request: Request, state: CaseStates = None, limit: Limit = 100, after: After = None
    ) -> Response:
        return reply(await cases.list_cases(gateway, await exchange.caller(request), Page(limit, after), state or []))

    @app.get("/v1/cases/{case}", **described(CaseView))
    async def get_case(request: Request, case: str) -> Response:
        return reply(await cases.get_case(gateway, await exchange.caller(request), case))

    @app.post("/v1/cases/{case}/appeal", **described(CaseView, Appeal))
    async def appeal_case(request: Request, case: str) -> Response:
        return await exchange.post(
            request, Appeal, CaseView, lambda caller, body: cases.appeal(gateway, caller, case, body)
        )

    @app.post("/v1/cases/{case}/reviews", **described(CaseView, Review))
    async def review_case(request: Request, case: str) -> Response:
        return await exchange.post(
            request, Review, CaseView, lambda caller, body: cases.review(gateway, caller, case, body)
        )
