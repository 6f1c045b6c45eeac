"""The application, around one open gateway."""

from functools import cache
from importlib.metadata import version

from fastapi import FastAPI

from tiergate.api import (
    approvals,
    audit,
    exports,
    halts,
    hooks,
    journal,
    keys,
    openapi,
    operations,
    problems,
    reports,
    reviews,
    runs,
)
from tiergate.api.exchange import Exchange
from tiergate.console import mount
from tiergate.fronts import mount as fronts
from tiergate.services.callers import Caller
from tiergate.services.gateway import Gateway


def create_app(gateway: Gateway, local: Caller | None = None) -> FastAPI:
    """With `local`, every request is that caller's. Such an application is never put on a socket."""
    app = FastAPI(
        title="Tiergate",
        summary="A policy and risk-tier gateway for AI agent runs",
        version=version("tiergate"),
        # The interactive pages would load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    exchange = Exchange(gateway, local)
    # Routes are tried in order, so those in the path of every step come first.
    runs.install(app, exchange)
    app.router.routes += fronts.routes(gateway)
    hooks.install(app, exchange)
    journal.install(app, exchange)
    approvals.install(app, exchange)
    reviews.install(app, exchange)
    reports.install(app, exchange)
    exports.install(app, exchange)
    halts.install(app, exchange)
    keys.install(app, exchange)
    audit.install(app, exchange)
    operations.install(app, gateway)
    mount.install(app, gateway)
    problems.install(app, gateway.ledger.redactor)
    app.openapi = cache(lambda: openapi.document(app))  # type: ignore[method-assign]
    return app
