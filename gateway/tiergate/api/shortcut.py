"""Takes the busiest routes past FastAPI's layers, which a request goes through again after each of its waits."""

from collections.abc import Sequence

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from tiergate.api import problems
from tiergate.services.gateway import Gateway


class Shortcut:
    """Only for POSTs without a query, where those layers have nothing to check. They answer all else."""

    def __init__(self, gateway: Gateway, routes: Sequence[Route], layers: ASGIApp) -> None:
        self._gateway, self._routes, self._layers = gateway, routes, layers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._routes if scope["method"] == "POST" and not scope["query_string"] else ():
            if found := route.path_regex.match(scope["path"]):
                scope["path_params"] = named = found.groupdict()
                try:
                    response = await route.endpoint(Request(scope, receive), **named)
                except problems.EXPECTED as error:
                    response = problems.answer(self._gateway, scope, error)
                except Exception as error:
                    await problems.answer(self._gateway, scope, error)(scope, receive, send)
                    raise  # for the server to log
                await response(scope, receive, send)
                return
        await self._layers(scope, receive, send)
