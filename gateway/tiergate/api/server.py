"""Runs the application on a socket, until a signal ends it."""

import asyncio
import errno
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from typing import NamedTuple

import uvicorn
from fastapi.dependencies import models as fastapi_models
from starlette.types import Receive, Scope, Send

from tiergate.api import logs, memory
from tiergate.api.app import create_app
from tiergate.api.connection import Connection
from tiergate.config.setup import Setup
from tiergate.errors import SetupError
from tiergate.policy.rego_folder import Rules
from tiergate.services.gateway import Gateway, open_gateway
from tiergate.services.load import load_of
from tiergate.services.reloading import Reloader, Stamps
from tiergate_classifiers.text import Classifier

_KEEP_ALIVE_SECONDS = 75


class InForce(NamedTuple):
    """What a process needs to serve as another does. The files may by now hold something that was refused."""

    setup: Setup
    rules: Rules | None = None  # if not yet read, those in the folder
    stamps: Stamps | None = None  # by which a file is known to have been cut off


class _Switch:
    """Gives each request, whole, to the generation in force when it comes. Open connections follow a reload too."""

    def __init__(self, gateway: Gateway) -> None:
        self.turn_to(gateway)

    def turn_to(self, gateway: Gateway) -> None:
        # FastAPI caches thousands of route functions, and each would keep its generation in memory.
        for member in vars(fastapi_models).values():
            if hasattr(member, "cache_clear"):
                member.cache_clear()
        self._target = gateway, create_app(gateway)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        gateway, app = self._target
        gateway.requests += 1
        try:
            await app(scope, receive, send)
        finally:
            gateway.requests -= 1


class Server(uvicorn.Server):
    def __init__(self, gateway: Gateway, listener: socket.socket, url: str, stamps: Stamps | None = None) -> None:
        self._switch = _Switch(gateway)
        super().__init__(
            uvicorn.Config(
                self._switch,
                http=Connection,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            )
        )
        self.gateway, self.url, self._listener = gateway, url, listener
        self.reloader = Reloader(gateway, self._adopt, stamps)
        self._owns_log = False

    def take_log(self) -> None:
        self._owns_log = True
        logs.install(self.gateway.config.log, self.gateway.ledger.redactor)

    def _adopt(self, gateway: Gateway) -> None:
        self._switch.turn_to(gateway)
        self.gateway = gateway
        if self._owns_log:
            logs.install(gateway.config.log, gateway.ledger.redactor)

    async def until_closed(self) -> None:
        await self.serve([self._listener])

    def close(self) -> None:
        """Lets requests in flight finish. A second call does not wait for backends."""
        self.gateway.close_within(0 if self.should_exit else self.gateway.config.limits.drain)
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The port stays open while calls drain: /readyz says why, and results and stops still come in."""

        def left() -> float:
            return max((self.gateway.closes_at or 0) - asyncio.get_running_loop().time(), 0)

        while load_of(self.gateway).lanes["calls"].requests and left():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        self.config.timeout_graceful_shutdown = round(left() + self.gateway.config.limits.commit)
        await super().shutdown(sockets)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # Uvicorn would raise the signal again as it returns, ending the process before the last head is signed.
        yield


@asynccontextmanager
async def open_server(
    setup: Setup,
    classifier: Classifier | None = None,
    given: socket.socket | None = None,
    rules: Rules | None = None,
    stamps: Stamps | None = None,
) -> AsyncIterator[Server]:
    with given or listen(setup.host, setup.port) as listener:
        setup = replace(setup, port=listener.getsockname()[1])
        host = f"[{setup.host}]" if ":" in setup.host else setup.host
        async with open_gateway(setup, create=True, classifier=classifier, rules=rules) as gateway:
            server = Server(gateway, listener, f"http://{host}:{setup.port}", stamps)
            async with server.reloader.serving():
                yield server


@asynccontextmanager
async def own_process(
    start: InForce, end: Callable[[Server], None], listener: socket.socket | None = None
) -> AsyncIterator[Server]:
    """Takes the process over: its log, its memory and its signals. `end` hears those that would end it."""
    loop = asyncio.get_running_loop()
    # First of all, since by default this signal would end a gateway that is still starting.
    loop.add_signal_handler(signal.SIGHUP, (asked := asyncio.Event()).set)
    memory.restrain()
    async with (
        open_server(start.setup, given=listener, rules=start.rules, stamps=start.stamps) as server,
        server.reloader.watching(asked),
    ):
        server.take_log()
        for ending in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(ending, end, server)
        memory.settle()
        yield server


async def serve(setup: Setup, greet: Callable[[Gateway, str], Awaitable[None]]) -> None:
    async with own_process(InForce(setup), Server.close) as server:
        await greet(server.gateway, server.url)
        await server.until_closed()


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(f"Port {port} on {host} is already in use.", "Choose another with --port.") from None
        raise SetupError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
