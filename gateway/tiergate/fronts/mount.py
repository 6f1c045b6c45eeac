"""Which front answers a path."""

from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from tiergate.config.backends import MODEL_KINDS
from tiergate.fronts.mcp import routes as mcp
from tiergate.fronts.models import routes as models
from tiergate.services.gateway import Gateway


def routes(gateway: Gateway) -> list[Route]:
    return [Route("/proxy/{backend:path}", _Proxy(gateway)), Route("/mcp", mcp.Front(gateway))]


class _Proxy:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._mcp, self._models = gateway, mcp.Front(gateway), models.Front(gateway)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        name, _, rest = scope["path_params"]["backend"].partition("/")
        backend = self._gateway.config.backends.get(name)
        # Even a mistyped name is answered in a form that its client can show.
        for_a_model = backend.kind in MODEL_KINDS if backend else bool(rest)
        await (self._models if for_a_model else self._mcp)(scope, receive, send)
