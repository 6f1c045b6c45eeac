"""One process of `serve --workers`, and its line to the supervisor."""

import asyncio
import fcntl
import gc
import os
import pickle
import shutil
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import uvloop
from starlette.types import ASGIApp

from tiergate.api.admission import Admission
from tiergate.api.server import InForce, Server, own_process
from tiergate.config.setup import Setup
from tiergate.errors import SetupError, TiergateError
from tiergate.fronts.mcp.handover import Handover
from tiergate.services.gateway import Gateway
from tiergate.services.reloading import Loaded
from tiergate_classifiers.secrets import Redactor

Greet = Callable[[Gateway, str], Awaitable[None]]

BEAT_SECONDS = 1

_LENGTH = 4
_CLOSING_SECONDS = 30


class Orders(NamedTuple):
    in_force: InForce
    refusal: str | None  # of what the files hold instead
    supervisor: int
    folder: Path  # for the sockets and the metrics
    addresses: list[str]  # of every worker's private socket
    slot: int
    public: int  # an inherited descriptor


class Line:
    """Over a socket pair, which no other process can reach. So it can carry pickles, and ends when either side dies."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def open(cls, end: socket.socket) -> Self:
        return cls(*await asyncio.open_unix_connection(sock=end))

    def send(self, word: str, about: object = None) -> None:
        if not self._writer.is_closing():
            body = pickle.dumps((word, about))
            self._writer.write(len(body).to_bytes(_LENGTH) + body)

    async def receive(self) -> tuple[str, Any] | None:
        try:
            length = int.from_bytes(await self._reader.readexactly(_LENGTH))
            heard: tuple[str, Any] = pickle.loads(await self._reader.readexactly(length))
        except (asyncio.IncompleteReadError, OSError):
            return None
        return heard

    def close(self) -> None:
        self._writer.close()


def seconds_to_end(setup: Setup) -> int:
    """After which a worker that was told to stop is taken to hang."""
    return round(setup.config.limits.drain) + _CLOSING_SECONDS


def main() -> None:
    gc.set_threshold(50_000)
    sys.exit(uvloop.run(_work(_inherited(int(sys.argv[-1])))))


def _inherited(descriptor: int) -> socket.socket:
    # A program that this process starts must not keep the port open.
    os.set_inheritable(descriptor, False)
    return socket.socket(fileno=descriptor)


async def _work(end: socket.socket) -> int:
    line = await Line.open(end)
    if (first := await line.receive()) is None:
        return 1
    orders: Orders = first[1]
    try:
        with _sharing(orders.folder, orders.supervisor):
            await _serve(orders, line)
    except TiergateError as error:
        line.send("failed", Redactor(os.urandom(16), orders.in_force.setup.config.secrets()).text(str(error)))
        return 2
    return 0


async def _serve(orders: Orders, line: Line) -> None:
    loop, public = asyncio.get_running_loop(), _inherited(orders.public)
    async with own_process(orders.in_force, _drain, public) as server:
        server.gateway.lineage.refusal = orders.refusal
        app = cast(ASGIApp, server.config.app)
        server.config.app = Handover(app, lambda: server.gateway, Admission, orders.addresses, orders.slot)
        line.send("loaded")
        # Loading took seconds, and no request may meet the rules of that time.
        await _obey(server, line)
        private = _private(orders.addresses[orders.slot])
        line.send("ready")
        tasks = [loop.create_task(_obey(server, line)), loop.create_task(_beat(server, line, orders.refusal))]
        try:
            await server.serve([public, private])
        finally:
            for task in tasks:
                task.cancel()


def _private(address: str) -> socket.socket:
    """It listens only while this worker serves, so that at other times a handover is refused and does not wait."""
    try:
        Path(address).unlink(missing_ok=True)
        return socket.create_server(address, family=socket.AF_UNIX, backlog=2048)
    except OSError as error:
        raise SetupError(f"Cannot make the socket {address}: {error}.", "Set TMPDIR to another folder.") from None


def _drain(server: Server) -> None:
    """A service manager may signal every process, and hearing it twice must not cut the drain short."""
    if not server.should_exit:
        server.close()


async def _obey(server: Server, line: Line) -> None:
    """Returns once it has caught up, or the line has ended."""
    while heard := await line.receive():
        match heard:
            case ("in force", Loaded() as loaded):
                server.reloader.offer(loaded)
            case ("catch up", bool(owes_reload)):
                await server.reloader.follow()
                if owes_reload:
                    await server.reloader.reload(insisted=True)
                return
            case ("greet", greet):
                with suppress(TiergateError):
                    await greet(server.gateway, server.url)
            case ("missing", int(workers)):
                server.gateway.lineage.missing_workers = workers
            case ("stop", _):
                _drain(server)
            case ("hurry", _):
                server.close()
    # The supervisor was killed. Nobody is left to end this process if it hangs.
    signal.alarm(seconds_to_end(server.gateway.setup))
    _drain(server)


async def _beat(server: Server, line: Line, refusal: str | None) -> None:
    """Tells only of changes, so that a worker which started late does not undo a sibling's news."""
    read_at = None  # the first is news too: only workers stamp the files
    while True:
        if read_at != (read_at := server.reloader.read_at):
            line.send("reloaded", server.reloader.loaded)
        if refusal != (refusal := server.gateway.lineage.refusal):
            line.send("refused", refusal)
        # Last, so that a SIGHUP counts as answered only when its outcome is known.
        line.send("beat", server.reloader.insisted_at)
        # At once, or a worker that ends within the beat would be replaced under the rules of before.
        server.reloader.news.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(BEAT_SECONDS):
                await server.reloader.news.wait()


@contextmanager
def _sharing(folder: Path, supervisor: int) -> Iterator[None]:
    """If the supervisor was killed, the last worker to end removes the folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    try:
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        if os.getppid() != supervisor:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)
