"""The application, around one open gateway."""

from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.telemetry import TelemetryConfig
from starlette.routing import Route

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
from tiergate.api.admission import PROBES, Admission
from tiergate.api.exchange import Exchange
from tiergate.api.shortcut import Shortcut
from tiergate.console import mount
from tiergate.fronts import mount as fronts
from tiergate.services import tracing, vitals
from tiergate.services.callers import Caller
from tiergate.services.gateway import Gateway

_BUSY = ("take_step", "report_result")


def create_app(gateway: Gateway, local: Caller | None = None) -> FastAPI:
    """With `local`, every request is that caller's. Such an application is never put on a socket."""
    if local is None:
        tracing.start(gateway.ledger.redactor.text)
        vitals.watch(gateway)
    app = FastAPI(
        title="Tiergate",
        summary="A policy and risk-tier gateway for AI agent runs",
        version=version("tiergate"),
        # The interactive pages would load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry=_telemetry(),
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
    problems.install(app, gateway)
    app.openapi = cache(lambda: openapi.document(app))  # type: ignore[method-assign]
    layers = app.build_middleware_stack()
    if tracing.provider is None:  # a span gets its route and its errors from those layers
        busy = [route for route in app.routes if isinstance(route, Route) and route.name in _BUSY]
        layers = Shortcut(gateway, busy, layers)
    # Around all the rest, so that a refusal costs next to nothing.
    app.middleware_stack = Admission(gateway, layers)
    return app


def _telemetry() -> TelemetryConfig:
    """FastAPI's own logs would export an exception's text, unredacted."""
    return {
        "tracing": tracing.provider is not None,
        "tracer_provider": tracing.provider,
        "exclude": lambda scope: scope["path"] in PROBES,
        "operation_spans": False,
        "metrics": False,
        "logs": False,
        "auto_configure": False,
    }
