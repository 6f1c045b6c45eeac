"""The processes that the benchmarks measure, with their CPU clocks and their memory. Linux only."""

import asyncio
import ctypes
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import uvloop
from aiohttp import web
from recordings import Row
from sqlalchemy import create_engine, make_url

from tiergate.config.settings import Config
from tiergate.config.setup import Setup
from tiergate.services import keys
from tiergate.services.callers import operator
from tiergate.services.ledger import Ledger, open_ledger

# Recorded runs loop, and the later steps of a stopped run would be refused cheaply.
NO_STOPS: Row = {
    "progress": dict.fromkeys(("repeats", "failed_repeats", "cycle", "stale", "errors", "attempts", "waits"), 10**6),
    "agents": {"benchmark": {"caps": {"stops": None}}},
}

_ANNOUNCED = re.compile(r"(?:listening|running) on (http://\S+)\s")
_START_SECONDS = 180
_STOP_SECONDS = 30


class Server:
    """A process, with any workers that it has started by the time that it is first measured."""

    def __init__(self, url: str, pid: int, key: str = "") -> None:
        self.url, self.pid, self.key = url, pid, key

    @cached_property
    def _pids(self) -> list[int]:
        found = []
        for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
            with suppress(OSError):
                found += [pid] * (os.getsid(pid) == self.pid)
        return found

    def cpu_seconds(self) -> float:
        """User and system time of all threads. /proc gives the same, but only in ticks of 10 ms."""
        return sum(time.clock_gettime(_clock(pid)) for pid in self._pids)

    def resident_mb(self) -> float:
        statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in self._pids)
        return sum(map(int, re.findall(r"VmRSS:\s+(\d+) kB", statuses))) * 1024 / 10**6


def _clock(pid: int) -> int:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise SystemExit("The server's CPU clock cannot be read.")
    return clock.value


def _launch(command: Sequence[str | Path], log: Path, variables: Mapping[str, str]) -> subprocess.Popen[bytes]:
    log.parent.mkdir(parents=True, exist_ok=True)
    # A file, because a pipe that nobody reads would stall it. A session of its own, so that Ctrl-C does not reach it.
    with log.open("wb") as file:
        return subprocess.Popen(
            command,
            cwd=log.parent,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )


@asynccontextmanager
async def started(
    command: Sequence[str | Path], folder: Path, variables: Mapping[str, str], key: str = ""
) -> AsyncIterator[Server]:
    process = _launch(command, log := folder / "serve.log", variables)
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not (found := _ANNOUNCED.search(said := log.read_text(errors="replace"))):
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"A server did not start. {said.strip()}")
            await asyncio.sleep(0.02)
        yield Server(found[1], process.pid, key)
    finally:
        process.terminate()
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def bare_server(folder: Path) -> AbstractAsyncContextManager[Server]:
    return started([sys.executable, Path(__file__).with_name("bare_route.py")], folder, os.environ)


def setup_in(folder: Path, settings: Row) -> Setup:
    return Setup(Config.model_validate(settings), folder / "data")


async def agent_key(ledger: Ledger, config: Config) -> str:
    return str((await keys.create(ledger, config, operator(), keys.NewKey(name="benchmark", role="agent"))).key)


@asynccontextmanager
async def gateway_server(folder: Path, settings: Row, workers: int | None = None) -> AsyncIterator[Server]:
    """The real `tiergate serve` on a new store, out of reach of the user's own settings, with an agent's key."""
    setup = setup_in(folder, settings)
    async with open_ledger(setup, create=True) as ledger:
        key = await agent_key(ledger, setup.config)
    (folder / "tiergate.yaml").write_text(json.dumps(settings))
    command = [sys.executable, "-m", "tiergate", "serve", "--port", "0", "--data", "data"]
    command += ["--workers", str(workers)] if workers else []
    variables = {name: value for name, value in os.environ.items() if not name.startswith("TIERGATE_")}
    async with started(command, folder, variables, key) as server:
        yield server


@contextmanager
def own_database(server: str | None) -> Iterator[Row]:
    """Settings for an empty store: a database that is made on this PostgreSQL and then dropped, or else SQLite."""
    if server is None:
        yield {}
        return
    name, url = f"tiergate_benchmark_{secrets.token_hex(6)}", make_url(server)
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    try:
        with engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
            try:
                yield {"database": url.set(database=name).render_as_string(hide_password=False)}
            finally:
                connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    finally:
        engine.dispose()


def databases(postgres: str | None) -> dict[str, str | None]:
    return {"SQLite": None, "PostgreSQL": postgres} if postgres else {"SQLite": None}


class Stub(NamedTuple):
    url: str
    outputs: dict[str, object]  # by run, for its next forwarded step

    @property
    def settings(self) -> Row:
        return {"backends": {"stub": {"kind": "http", "url": self.url}}}


@asynccontextmanager
async def stub_backend(*routes: web.RouteDef) -> AsyncIterator[Stub]:
    """It only answers, so no call is ever executed."""
    outputs: dict[str, object] = {}

    async def answer(request: web.Request) -> web.Response:
        return web.json_response({"output": outputs[(await request.json())["run"]], "exit_code": 0})

    app = web.Application(client_max_size=2**24)
    app.add_routes([web.post("/", answer), *routes])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield Stub(f"http://127.0.0.1:{runner.addresses[0][1]}", outputs)
    finally:
        await runner.cleanup()


def run(benchmark: Callable[[Path], Awaitable[None]]) -> None:
    """Gives it a scratch folder. SIGTERM cancels it, so that its servers and databases go too."""
    if sys.platform != "linux":
        raise SystemExit("This benchmark needs Linux.")

    async def until_terminated(scratch: Path) -> None:
        task = asyncio.current_task()
        assert task
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        try:
            await benchmark(scratch)
        finally:
            asyncio.get_running_loop().remove_signal_handler(signal.SIGTERM)

    with TemporaryDirectory() as scratch:
        uvloop.run(until_terminated(Path(scratch)))
