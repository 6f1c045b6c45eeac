"""One request from a model's client."""

from typing import NamedTuple

from starlette.requests import Request

from tiergate.backends.models import Outgoing
from tiergate.config.backends import Backend
from tiergate.fronts.models.outlet import Outlet
from tiergate.services.callers import Caller
from tiergate.services.gateway import Gateway
from tiergate.services.views import Decision


class RefusedError(Exception):
    def __init__(self, decision: Decision) -> None:
        super().__init__(decision.reason)
        self.decision = decision


class Visit(NamedTuple):
    gateway: Gateway
    request: Request
    caller: Caller
    name: str  # the backend's
    backend: Backend
    route: str
    outgoing: Outgoing  # without its body
    outlet: Outlet
