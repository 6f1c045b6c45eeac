"""Runs the application on a socket, until a signal ends it."""

import asyncio
import errno
import gc
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

import uvicorn

from tiergate.api import logs
from tiergate.api.app import create_app
from tiergate.config.setup import Setup, note_served
from tiergate.errors import SetupError
from tiergate.services import upkeep
from tiergate.services.gateway import Gateway, open_gateway
from tiergate_classifiers.text import Classifier

_RECORDING_SECONDS = 5
_KEEP_ALIVE_SECONDS = 75


class Server(uvicorn.Server):
    def __init__(self, gateway: Gateway, listener: socket.socket, url: str) -> None:
        super().__init__(
            uvicorn.Config(
                create_app(gateway),
                http="httptools",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=round(gateway.config.limits.drain) + _RECORDING_SECONDS,
            )
        )
        self.gateway, self.url, self._listener = gateway, url, listener

    async def until_closed(self) -> None:
        await self.serve([self._listener])

    def close(self) -> None:
        """Lets requests in flight finish. A second call does not wait for backends."""
        self.gateway.close_within(0 if self.should_exit else self.gateway.config.limits.drain)
        self.should_exit = True

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # Uvicorn would raise the signal again as it returns, ending the process before the last head is signed.
        yield


@asynccontextmanager
async def open_server(
    setup: Setup, classifier: Classifier | None = None, given: socket.socket | None = None
) -> AsyncIterator[Server]:
    with given or listen(setup.host, setup.port) as listener:
        setup = replace(setup, port=listener.getsockname()[1])
        host = f"[{setup.host}]" if ":" in setup.host else setup.host
        async with open_gateway(setup, create=True, classifier=classifier) as gateway, upkeep.serving(gateway):
            with gateway.ledger.folder.locked():
                note_served(setup)
            yield Server(gateway, listener, f"http://{host}:{setup.port}")


async def serve(
    setup: Setup, greet: Callable[[Gateway, str], Awaitable[None]], listener: socket.socket | None = None
) -> None:
    """Takes the process over: its log and its signals."""
    async with open_server(setup, given=listener) as server:
        logs.install(server.gateway)
        for ending in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(ending, server.close)
        # What is loaded by now lives for good, and each full collection would walk it again.
        gc.freeze()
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
